/* The state of one sort, argsort or sort-by-key, which the files of this folder share.
 * docs/cpu-sort.md has the algorithm. */
#ifndef AKD_CPU_SORTING_H
#define AKD_CPU_SORTING_H

#include <stdatomic.h>

#include "counts.h"
#include "cpu/cpu.h"
#include "pages.h"
#include "simd/sort/deal.h"
#include "simd/sort/leaf.h"

enum {
    /* Items that take this much will have left the caches before they are read. */
    STREAMED_BYTES = 4 << 20
};

/* A tag is what travels with an element. */
enum tag_kind {
    TAG_NONE,
    TAG_INDEX,
    TAG_PAYLOAD
};

/* Elements and their tags, in the job's operands. A column with no data is not wanted or, in an
 * input of indices, stands for the elements' own. */
struct columns {
    struct column elements, tags;
};

/* Items to be sorted among themselves, and where they go. They come from the job's input or, if
 * there are `runs`, from those, none of which has over 2^run_levels items. */
struct stretch {
    struct columns from, to;
    i64 count, first_index;
    bool backward; /* the indices count down */
    const struct item_run *runs;
    unsigned run_levels;
    /* If the runs are in no cache, those that will be read after them. Otherwise NULL. */
    const struct item_run *upcoming;
};

/* Workspace that a later phase uses again if it is large enough. */
struct region {
    char *memory;
    size_t bytes;
};

/* Divides memory into aligned parts or, while `memory` is NULL, only adds up their sizes. */
struct layout {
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
    const struct column_kernels *columns;
    const struct key_kernels *elements, *keys; /* for each of the two sizes */

    struct key_order order;
    /* NULL unless the elements are taken for whole floats. Once set, the job starts again. */
    atomic_bool *fraction_seen;
    /* Set by find_ties(). Pairs of 32-bit keys and indices may order as 64-bit keys do. */
    struct ties ties;
    bool pairs_are_keys;
    enum tag_kind tag_kind;
    /* A pair's key may be wider than its element. */
    size_t element_size, key_size, item_size;
    struct columns input, output; /* the whole job's, with the strides of a row */
    bool streamed;                /* outputs and blocks are written past the caches */
    i64 batch_items, step_items;

    const struct phase *phase;
    struct region scratch;
    size_t scratch_stride;
    bool scratch_by_step;

    i64 longest_bucket; /* that may be a leaf */
    _Atomic i64 longest_leaf;
    struct round *round; /* NULL until there is a long row */
};

/* rows.c: the job's own rows. Short ones are sorted, and long ones listed for the first round. */
phase_start start_survey, start_short_rows;
phase_step survey_rows, sort_short_rows;
/* payloads.c: payloads that cannot travel as tags. */
phase_start start_payloads;
phase_step move_payloads;

static inline void *layout_take(struct layout *layout, size_t bytes) {
    size_t start = layout->bytes;
    layout->bytes += round_up(bytes, WORKSPACE_ALIGNMENT);
    return layout->memory ? layout->memory + start : NULL;
}

static inline struct columns columns_from(struct columns columns, i64 start) {
    return (struct columns){column_from(columns.elements, start), column_from(columns.tags, start)};
}

static inline bool has_pairs(const struct sorting *sorting) {
    return sorting->tag_kind != TAG_NONE;
}

static inline struct region step_scratch(const struct sorting *sorting, i64 index, int thread) {
    size_t slot = (size_t)(sorting->scratch_by_step ? index : thread);
    return (struct region){sorting->scratch.memory + slot * sorting->scratch_stride,
                           sorting->scratch_stride};
}

/* The rest are in plan.c. */

/* What the region held is lost. False for want of memory. */
bool region_fit(struct sorting *sorting, struct region *region, size_t bytes);
/* Gives each of `steps` steps that much scratch memory, and returns as a phase's start does. */
i64 steps_with_scratch(struct sorting *sorting, i64 steps, size_t bytes);
void note_leaf(struct sorting *sorting, i64 count);
/* Call it in a phase's start, before any pair is compared. */
void find_ties(struct sorting *sorting);

#endif
