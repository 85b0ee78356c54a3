/* The state of one sort, and the helpers that all its phases share. plan.c has the outline. */
#ifndef AKD_CPU_SORTING_H
#define AKD_CPU_SORTING_H

#include <stdatomic.h>

#include "counts.h"
#include "cpu/cpu.h"
#include "pages.h"
#include "simd/sort/leaf.h"
#include "simd/sort/scatter.h"

enum {
    /* Items that take this much will have left the caches before they are read. */
    STREAMED_SORT_BYTES = 4 << 20
};

/* A tag travels with its key: the element's index, or a small payload. */
enum tag_kind {
    TAG_NONE,
    TAG_INDEX,
    TAG_PAYLOAD
};

/* Elements and their tags, in the job's operands. An output with no data is not wanted. Input
 * tags with no data are the elements' indices. */
struct item_arrays {
    struct strided elements, tags;
};

/* A subproblem: a row or a bucket, and where its sorted items go. A row's items come from the
 * job's input. A bucket's come from its `runs`, each of up to 2^run_levels items. */
struct stretch {
    struct item_arrays from, to;
    i64 count, first_index;
    bool backward; /* the indices count down */
    const struct item_run *runs;
    unsigned run_levels;
    /* The next bucket's runs, to prefetch. NULL if the runs are still in the cache. */
    const struct item_run *upcoming;
};

/* Workspace that a later phase uses again if it is large enough. */
struct region {
    char *memory;
    size_t bytes;
};

/* Divides memory into aligned parts or, while `memory` is NULL, only adds up their sizes. */
struct memory_layout {
    char *memory;
    size_t bytes;
};

struct sorting;
struct round;

/* Readies a phase and returns its step count, which may be 0, or -1 for want of memory. */
typedef i64 phase_start(struct sorting *sorting);
typedef void phase_step(struct sorting *sorting, i64 index, int thread);

struct phase {
    phase_start *start;
    phase_step *step;
};

struct sorting {
    struct plan plan;
    const struct job *job;
    struct workspace *workspace;
    struct failure *failure; /* during a phase's start */
    int threads;
    enum isa isa;
    const struct move_kernels *moves;
    const struct key_kernels *elements, *keys; /* for each of the two sizes */

    struct key_order order;
    /* NULL unless floats are encoded as whole numbers (simd/sort/wholes.h). A step that meets a
     * fraction sets the flag, and the job then starts again with the usual keys. */
    atomic_bool *fraction_seen;
    /* Set by find_ties(). */
    struct ties ties;
    bool pairs_are_keys; /* a 32-bit key and its index can be sorted as one 64-bit key */
    enum tag_kind tag_kind;
    /* A pair's key may be wider than its element. */
    size_t element_size, key_size, item_size;
    struct item_arrays input, output; /* the whole job's, with the strides of a row */
    bool streamed;                    /* outputs and blocks are written past the caches */
    i64 batch_items, step_items;
    i64 longest_row; /* items in the longest of the job's rows that is sorted as a leaf */

    const struct phase *phase;
    struct region scratch;
    size_t scratch_stride;
    bool scratch_by_step;

    i64 longest_bucket;       /* items in the longest bucket that is sorted as a leaf */
    _Atomic i64 longest_leaf; /* items in the longest one found, which sizes the scratch memory */
    struct round *round;      /* NULL until there is a long row */
};

/* rows.c: the job's own rows. Short ones are sorted, and long ones queued for a round. For ragged
 * rows, the survey first reads their lengths. */
phase_start start_survey, start_short_rows;
phase_step survey_rows, sort_short_rows;
/* payloads.c: payloads that cannot travel as tags. */
phase_start start_payloads;
phase_step move_payloads;

static inline void *layout_take(struct memory_layout *layout, size_t bytes) {
    size_t start = layout->bytes;
    layout->bytes += round_up(bytes, WORKSPACE_ALIGNMENT);
    return layout->memory ? layout->memory + start : NULL;
}

static inline struct item_arrays arrays_from(struct item_arrays arrays, i64 start) {
    return (struct item_arrays){strided_from(arrays.elements, start),
                                strided_from(arrays.tags, start)};
}

static inline bool has_pairs(const struct sorting *sorting) {
    return sorting->tag_kind != TAG_NONE;
}

static inline struct region step_scratch(const struct sorting *sorting, i64 index, int thread) {
    size_t slot = (size_t)(sorting->scratch_by_step ? index : thread);
    return (struct region){sorting->scratch.memory + slot * sorting->scratch_stride,
                           sorting->scratch_stride};
}

/* What the region held is lost. False for want of memory. */
bool region_fit(struct sorting *sorting, struct region *region, size_t bytes);
/* Gives each of `steps` steps that much scratch memory, and returns as a phase's start does. */
i64 steps_with_scratch(struct sorting *sorting, i64 steps, size_t bytes);
/* Raises `longest_leaf` to `count`. Safe in a step. */
void note_leaf(struct sorting *sorting, i64 count);
/* Finds which different keys must compare as equal: the zeros, NaNs, and true bools. Call it in a
 * phase's start, before any pair is compared. */
void find_ties(struct sorting *sorting);

#endif
