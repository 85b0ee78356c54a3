/* Take: each step makes a stretch of the output. An index is read once, and checked. For rows that
 * are far from the caches, a batch of them goes into a private list, to prefetch through. */
#include <stdatomic.h>
#include <stdlib.h>

#include "common/partial.h"
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "operations/search.h"

enum {
    BATCH = 512,
    /* About the misses that a core can have under way. */
    PREFETCH_DISTANCE = 64,
    /* A shorter row is in the caches, where prefetching only adds work. */
    PREFETCHED_ROW_BYTES = 16 << 20,
    /* With no more indices than this, the inner loop goes down this many rows, which stay in L1. */
    MOST_PICKED = 8,
    PICKED_ROWS = 64,
    ELEMENTS_PER_STEP = 1 << 16
};

#define NO_FAULT INT64_MAX

struct take {
    struct plan plan;
    const struct job *job;
    int64_t elements; /* of the output */
    bool has_run;
    _Atomic int64_t first_fault;
};

/* What every index is checked with. */
struct checker {
    const void *indices;
    u64 sign, length;
};

INLINE struct checker checker_of(i64 size, const struct job *job) {
    bool is_signed = format_is_signed(type_format(job->payload_type));
    return (struct checker){job->data[SLOT_PAYLOAD], is_signed ? (u64)1 << (8 * size - 1) : 0,
                            (u64)job->length};
}

/* Counts from the row's start. False if it is out of range. */
INLINE bool read_index(i64 size, struct checker checker, int64_t position, int64_t *index) {
    u64 bits = load_element(checker.indices, position, size);
    u64 plain = checker.sign && checker.sign < checker.length ? checker.sign : checker.length;
    *index = (int64_t)bits;
    if (__builtin_expect(bits < plain, true))
        return true;
    *index = (int64_t)((bits ^ checker.sign) - checker.sign +
                       (bits & checker.sign ? checker.length : 0));
    return (u64)*index < checker.length;
}

/* Gives the place in the input of each index's element. Returns how many were in range. */
INLINE int read_places(i64 size, const struct job *job, int64_t first, int count, int64_t *places) {
    const struct checker checker = checker_of(size, job);
    const int64_t stride = job->stride;
    for (int at = 0; at < count; at++) {
        int64_t index;
        if (!read_index(size, checker, first + at, &index))
            return at;
        places[at] = index * stride;
    }
    return count;
}

/* The output's elements from `next` to `end`. Gives the position of a bad index, or NO_FAULT. */
INLINE int64_t take_near(i64 size, i64 index_size, const struct job *job, int64_t next,
                         int64_t end) {
    const struct checker checker = checker_of(index_size, job);
    const int64_t count = job->k, stride = job->stride, row_stride = job->outer_stride;
    const void *input = job->data[SLOT_INPUT];
    void *output = job->data[SLOT_RESULT];
    for (int64_t row = next / count, position = next % count; next < end; row++, position = 0) {
        for (int64_t stop = smaller(count, position + end - next), index; position < stop;
             position++, next++) {
            if (!read_index(index_size, checker, position, &index))
                return position;
            store_element(output, next, size,
                          load_element(input, row * row_stride + index * stride, size));
        }
    }
    return NO_FAULT;
}

INLINE int64_t take_near_by(i64 index_size, const struct job *job, int64_t next, int64_t end) {
    return FOR_SIZE(type_size(job->type), take_near, index_size, job, next, end);
}

INLINE void gather(i64 size, const char *row, const int64_t *places, int count, char *output) {
    for (int at = 0; at < count && at < PREFETCH_DISTANCE; at++)
        __builtin_prefetch(row + places[at] * size, 0, 2);
    for (int at = 0; at < count; at++) {
        if (at + PREFETCH_DISTANCE < count)
            __builtin_prefetch(row + places[at + PREFETCH_DISTANCE] * size, 0, 2);
        store_element(output, at, size, load_element(row, places[at], size));
    }
}

INLINE void copy_strided(i64 size, const char *from, int64_t stride, int64_t count, char *to) {
    for (int64_t at = 0; at < count; at++)
        store_element(to, at, size, load_element(from, at * stride, size));
}

/* Copies from `move` to twice as many bytes, as two moves that may overlap. */
INLINE void copy_short_slices(size_t move, const char *row, const int64_t *places, int64_t count,
                              int64_t size, size_t bytes, char *output) {
    for (int64_t at = 0; at < count; at++, output += bytes) {
        const char *from = row + places[at] * size;
        memcpy(output, from, move);
        memcpy(output + bytes - move, from + bytes - move, move);
    }
}

/* Copies `length` elements of each slice, which are not empty. */
static void copy_slices(const struct job *job, const char *row, const int64_t *places,
                        int64_t count, int64_t length, char *output) {
    const int64_t size = type_size(job->type), stride = job->inner_stride;
    const size_t bytes = (size_t)(length * size);
#define COPY_IF_UP_TO(move)                         \
    if (stride == 1 && bytes <= (size_t)2 * (move)) \
    return copy_short_slices(move, row, places, count, size, bytes, output)
    COPY_IF_UP_TO(1);
    COPY_IF_UP_TO(2);
    COPY_IF_UP_TO(4);
    COPY_IF_UP_TO(8);
    COPY_IF_UP_TO(16);
    COPY_IF_UP_TO(32);
    COPY_IF_UP_TO(64);
    for (int64_t at = 0; at < count; at++, output += bytes) {
        if (at + PREFETCH_DISTANCE / 4 < count)
            __builtin_prefetch(row + places[at + PREFETCH_DISTANCE / 4] * size);
        if (stride == 1)
            memcpy(output, row + places[at] * size, bytes);
        else
            FOR_SIZE(size, copy_strided, row + places[at] * size, stride, length, output);
    }
}

/* The same few places in each of many rows. */
INLINE void pick_from_rows(i64 size, const char *row, int64_t row_stride, int64_t rows,
                           const int64_t *places, int64_t count, char *output) {
    for (int64_t first = 0; first < rows; first += PICKED_ROWS) {
        const int64_t end = smaller(first + PICKED_ROWS, rows);
        for (int64_t at = 0; at < count; at++) {
            const char *from = row + places[at] * size;
#pragma GCC unroll 4
            for (int64_t each = first; each < end; each++)
                store_element(output, each * count + at, size,
                              load_element(from, each * row_stride, size));
        }
    }
}

static void note_fault(struct take *take, int64_t position) {
    int64_t seen = take->first_fault;
    while (position < seen && !atomic_compare_exchange_weak(&take->first_fault, &seen, position))
        continue;
}

/* Makes the output from element `next`, for one batch of indices or until `end`. If the batch is
 * all of the indices, it serves every whole row that is left. Gives how many elements it has made,
 * or 0 for a bad index. */
static int64_t take_batch(struct take *take, int64_t next, int64_t end) {
    const struct job *job = take->job;
    const int64_t size = type_size(job->type), inner = job->inner;
    const int64_t slice = next / inner, skipped = next % inner, position = slice % job->k;
    /* A slice that the step has only part of goes alone. */
    const int64_t length = smaller(inner - skipped, end - next);
    const int64_t slices = length < inner ? 1 : (end - next) / inner;
    const int count = (int)smaller(smaller(slices, job->k - position), BATCH);
    int64_t places[BATCH];
    int valid = FOR_SIZE(type_size(job->payload_type), read_places, job, position, count, places);
    if (valid < count) {
        note_fault(take, position + valid);
        return 0;
    }
    const int64_t rows = count == job->k ? slices / count : 1, row_stride = job->outer_stride;
    const char *row = (const char *)job->data[SLOT_INPUT] +
                      (slice / job->k * row_stride + skipped * job->inner_stride) * size;
    char *output = (char *)job->data[SLOT_RESULT] + next * size;
    if (inner == 1 && count <= MOST_PICKED) {
        FOR_SIZE(size, pick_from_rows, row, row_stride, rows, places, count, output);
        return rows * count;
    }
    for (int64_t each = 0; each < rows; each++, output += count * length * size) {
        if (inner == 1)
            FOR_SIZE(size, gather, row + each * row_stride * size, places, count, output);
        else
            copy_slices(job, row + each * row_stride * size, places, count, length, output);
    }
    return rows * count * length;
}

static void step(struct plan *plan, int64_t index, int lane) {
    (void)lane;
    struct take *take = (struct take *)plan;
    const struct job *job = take->job;
    int64_t next = index * ELEMENTS_PER_STEP;
    int64_t end = step_end(index, take->elements, ELEMENTS_PER_STEP);
    if (job->inner == 1 && job->k > MOST_PICKED &&
        llabs(job->stride) * job->length * type_size(job->type) < PREFETCHED_ROW_BYTES) {
        note_fault(take, FOR_SIZE(type_size(job->payload_type), take_near_by, job, next, end));
        return;
    }
    for (int64_t made = 1; next < end && made > 0; next += made)
        made = take_batch(take, next, end);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct take *take = (struct take *)plan;
    *steps = take->has_run ? 0 : divide_up(take->elements, ELEMENTS_PER_STEP);
    take->has_run = true;
    return take->first_fault == NO_FAULT ? AKD_OK
                                         : take_fail(take->job, take->first_fault, failure);
}

akd_status cpu_plan_take(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    (void)cpu;
    struct take *take = workspace_take(workspace, sizeof *take, failure);
    if (!take)
        return AKD_NO_MEMORY;
    *take = (struct take){{advance, step, NULL}, job, job_rows(job) * job->k, false, NO_FAULT};
    *plan = &take->plan;
    return AKD_OK;
}
