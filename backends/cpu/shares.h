/* Cuts a job's rows into steps of about equal work, for reductions and top-k.
 *
 * The rows lie end to end, each taking its length plus a fixed cost, and a step owns what starts
 * in its stretch of that line. A row that is longer than a stretch is cut into pieces of exactly
 * that length, so a step has at most one piece, some whole rows, and one more piece. */
#ifndef AKD_CPU_SHARES_H
#define AKD_CPU_SHARES_H

#include "partition.h"

struct shares {
    const struct job *job;
    int64_t piece_length;       /* a power of two */
    struct row_weights weights; /* in elements; a row weighs more than 0 */
    int64_t origin;             /* where the first row starts */
    int64_t steps;
    int64_t most_pieces; /* that any row has; 1 if none is cut */
};

/* Piece `index` of a row's `count`, which is 0 if there is no such piece. */
struct piece {
    int64_t row, index, count;
    int64_t start, length;
};

struct step_share {
    struct piece before, after;
    int64_t first_row, end_row;
};

/* A power of two from `least` to `most`, which are too, that gives each thread several steps. */
int64_t step_length(int64_t total, int threads, int64_t least, int64_t most);

struct shares shares_of(const struct job *job, int64_t piece_length, int64_t row_cost);
struct step_share share_of_step(const struct shares *shares, int64_t step);

/* Scratch memory is for each thread or for each step, whichever are fewer. */
static inline int64_t scratch_count(int64_t steps, int threads) {
    return smaller(steps, threads);
}

static inline int64_t scratch_index(int64_t steps, int threads, int64_t step, int thread) {
    return steps < threads ? step : thread;
}

#endif
