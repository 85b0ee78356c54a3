/* A reduction on the CPU: one phase, whose steps walk along rows (along.c) or, where rows lie side
 * by side in memory, across them (across.c). */
#ifndef AKD_CPU_REDUCING_H
#define AKD_CPU_REDUCING_H

#include "cpu/cpu.h"
#include "cpu/reduce/source.h"
#include "cpu/tree.h"
#include "simd/reduce/reduce.h"

enum {
    /* From L2's reach up to about 100 µs of reading. Each new step restarts the prefetcher. */
    LEAST_STEP_BYTES = 256 << 10,
    MOST_STEP_BYTES = 4 << 20,
    /* A result takes about as long as reading this much, or more if no kernel finishes it. */
    ROW_COST_BYTES = 64,
    FINISHED_ROW_COST_BYTES = 512,
};

/* Rows as the columns of matrices, each cut into tiles of some columns and pieces of some lines. */
struct matrices {
    int64_t width, column_stride;
    bool folded;
    bool gathers_lines;    /* each line is first gathered, or computed, in scratch */
    int64_t window_length; /* 0, or the room in scratch for a source to compute whole units in */
    size_t window_start;
    bool joins_totals; /* or else partials, which any length fits */
    int64_t tile_width, tiles;
    int64_t piece_length, pieces;
    int64_t units, units_per_step; /* a unit is one piece of one tile */
    size_t array_bytes;            /* of one array of totals */
    size_t node_array_bytes;       /* the same in the tree, where they are not folded */
    int64_t levels;                /* how many pairs of those a thread has */
};

struct reduce_plan {
    struct plan plan;
    const struct job *job;
    const struct element_source *source; /* or NULL */
    struct reducer reducer;
    const struct reduce_kernel *kernel;
    enum isa isa;
    int threads;
    bool started, usual_results;
    int64_t element_bytes, steps;
    const char *input_end;
    char *scratch;
    size_t scratch_bytes; /* for each thread */
    _Atomic int64_t faulty_row;
    _Atomic int64_t deciding_piece; /* after which the rest of its row need not be read */
    union {
        struct shares shares;
        struct matrices matrices;
    };
    struct tree tree;
};

/* Each sets the plan's `step`, `steps` and `scratch_bytes`, and its tree if it needs one. */
akd_status plan_along(struct reduce_plan *plan, struct workspace *workspace,
                      struct failure *failure);
akd_status plan_across(struct reduce_plan *plan, struct workspace *workspace,
                       struct failure *failure);
bool suits_across(const struct reduce_plan *plan);

/* Elements in a step. */
int64_t reduce_step_length(const struct reduce_plan *plan);

/* A running step's own memory, and the thread that it runs on. */
struct step_scratch {
    char *memory;
    int thread;
};

struct step_scratch reduce_scratch(const struct reduce_plan *plan, int64_t step, int thread);

/* Writes the results of whole rows. */
void store_partial(struct reduce_plan *plan, int64_t row, struct partial partial);
void store_totals(struct reduce_plan *plan, int64_t first_row, const struct row_batch *rows,
                  struct totals totals);

#endif
