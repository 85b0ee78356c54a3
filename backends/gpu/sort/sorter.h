/* What the parts of the sort's planner share. docs/internals/gpu-sort.md has the algorithm. */
#ifndef AKD_GPU_SORT_SORTER_H
#define AKD_GPU_SORT_SORTER_H

#include "device/sort/arguments.h"
#include "gpu/planner.h"

/* Items in device memory: one for each element of the job. */
struct sort_planes {
    struct gpu_pointer keys, tags;
};

struct sort_block {
    int threads, items; /* of each thread */
};

/* One job, as its kernels see it. */
struct gpu_sorter {
    struct gpu_plan *plan;
    struct sort_job job;
    int64_t elements, key_bytes;
    bool tagged;
    bool carries; /* in long rows, values move with their keys in place of tags */
    struct sort_block row_block, tile_block; /* for short rows, and for the tiles of long ones */
    struct gpu_pointer input, payload, result, values;
    /* Each level reads one of these and writes the other, and the last level writes planes[0].
     * planes[1] may be the job's outputs. Those that are null are allocated when first needed. */
    struct sort_planes planes[2];
};

/* Rows that are sorted by the same launches. */
struct row_group {
    int64_t rows, longest;
    struct gpu_pointer list; /* for a ragged job: a struct sort_listed_row for each, in order */
};

/* The most items that a block sorts. */
static inline int64_t capacity_of(struct sort_block block) {
    return (int64_t)block.threads * block.items;
}

struct sort_block short_row_block(const struct gpu_sorter *sorter);
/* Whether the device and its tiles allow stable splits, and the job's values can be carried. */
bool can_carry_values(const struct gpu_sorter *sorter);
struct sort_block tile_block(const struct gpu_sorter *sorter);
/* A block of the same capacity that has more threads, if the device allows. */
struct sort_block widened_block(const struct gpu_sorter *sorter, struct sort_block block);

enum {
    SORTER_DEFINES = 3 /* item.h's parameters, which sorter_program sets */
};

struct gpu_program sorter_program(const struct gpu_sorter *sorter, struct sort_block block,
                                  const char *file);

/* The logarithm of the least power of two that is not below `count`. */
static inline uint32_t bits_for(int64_t count) {
    return count > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)count - 1) : 0;
}

static inline uint32_t span_bits_for(int64_t length) {
    return length > 1 << SORT_LEAST_SPAN_BITS ? bits_for(length) : SORT_LEAST_SPAN_BITS;
}

static inline uint32_t fewer_bits(uint32_t one, uint32_t other) {
    return one < other ? one : other;
}

static inline struct sort_shape sort_shape_of(int64_t rows, int64_t length, int64_t inner) {
    return (struct sort_shape){(u64)rows, (u64)length, (u64)inner, UINT64_MAX / (u64)inner};
}

/* How many consecutive rows lie closer to each other than to their own next elements. */
int64_t interleaved_rows(struct sort_shape shape, struct sort_strides strides);
/* Whether rows interleave along the outer axis, and so are not consecutive. */
bool interleaves_outer(struct sort_shape shape, struct sort_strides strides);

/* Copies an array of elements of 1, 2, 4 or 8 bytes from one layout to another. */
void plan_transpose(struct gpu_plan *plan, struct sort_shape shape, int64_t bytes,
                    struct gpu_pointer from, struct sort_strides from_strides,
                    struct gpu_pointer to, struct sort_strides to_strides);

/* The largest of 1, 2, 4 and 8 bytes in which the job's payload can be moved. */
int64_t payload_unit(const struct gpu_job *job);
void plan_gather_payload(struct gpu_plan *plan, const struct gpu_job *job,
                         struct gpu_pointer places, uint32_t place_bytes);

/* Where `interleaves` is false, the outputs' rows are written one after another. */
void plan_short_rows(const struct gpu_sorter *sorter, struct row_group group, bool interleaves);
/* Those elements of a ragged job, which are in no row, go to the outputs as they are. */
void plan_copy_outside_rows(const struct gpu_sorter *sorter, int64_t begin, int64_t end);

/* Whether a row that is longer than a block's capacity is best sorted by counting its keys. */
bool suits_counting_sort(const struct gpu_sorter *sorter, int64_t length);
/* The outputs' rows are written one after another. */
void plan_counting_sort(const struct gpu_sorter *sorter, struct row_group group);

/* The levels of splitting that a row needs, if it is longer than a block's capacity. */
int sorter_levels(const struct gpu_sorter *sorter, int64_t length);
/* The outputs' rows are written one after another. */
void plan_long_rows(struct gpu_sorter *sorter, struct row_group group);

#endif
