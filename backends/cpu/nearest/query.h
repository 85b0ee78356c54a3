/* One query of a job: its best vectors so far, which all threads share, and the filter that keeps
 * out those that cannot join them. */
#ifndef AKD_CPU_NEAREST_QUERY_H
#define AKD_CPU_NEAREST_QUERY_H

#include <pthread.h>
#include <stdatomic.h>

#include "cpu/nearest/codes.h"

struct query {
    struct probe probe;
    const u8 *mask;    /* or NULL */
    u64 best_possible; /* see best_possible_rank(); 0 for an ordinary query */
    bool only_zeros_score;
    i64 unwritten; /* its results, and any padding */
    /* Or NULL. A score is at best offset + slope × what the filter bounds. */
    struct query_filter *filter;
    double offset, slope;

    pthread_mutex_t lock;
    u64 *heap; /* of ranks, with the worst first */
    i64 count, k;
    _Atomic u64 threshold; /* the worst rank, once there are k */
};

enum {
    MOST_HELD_RANKS = 128
};

/* One thread's ranks on their way into a query's heap. A large heap takes several at a time, or its
 * cache lines would move between threads for each. It starts as zeros. */
struct held_ranks {
    struct query *query;
    i64 count;
    i64 total; /* all that it has ever held */
    u64 ranks[MOST_HELD_RANKS];
};

void held_ranks_flush(struct held_ranks *held);

/* For a query whose probe is set. `origin` is a vector of zeros. */
void query_make_filter(struct query *query, const struct base *base, const float *origin,
                       const struct nearest_scratch *scratch, i8 *codes,
                       struct query_filter *filter);

/* A bit for each vector of a panel that would be kept, were their ranks to rise from `first`. */
static inline u64 query_would_keep(const struct query *query, u64 first) {
    u64 threshold = atomic_load_explicit(&query->threshold, memory_order_relaxed);
    u64 count = threshold > first ? threshold - first : 0;
    return count < PANEL_VECTORS ? ((u64)1 << count) - 1 : UINT64_MAX;
}

/* Each of these scores vectors exactly, and holds those that are among the best.
 * `allowed` has a bit for each vector that may be kept. */

void query_offer(struct query *query, struct held_ranks *held, const struct base *base,
                 const void *vector, i64 row);
/* Up to a panel of the base's own vectors, which are adjacent reals. */
void query_offer_in_place(struct query *query, struct held_ranks *held, const struct base *base,
                          i64 first, i64 count, u64 allowed);
/* A whole panel, across it. */
void query_offer_panel(struct query *query, struct held_ranks *held, const struct base *base,
                       i64 index, u64 allowed);

/* Once all offers have been made. */
u64 query_take_worst(struct query *query);

#endif
