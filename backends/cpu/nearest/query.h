/* One query of a job: its best vectors so far, which all threads share, and the filter that keeps
 * out those that cannot join them. */
#ifndef AKD_CPU_NEAREST_QUERY_H
#define AKD_CPU_NEAREST_QUERY_H

#include <pthread.h>

#include "cpu/nearest/codes.h"

struct query {
    struct probe probe;
    /* Or NULL. A score is at best offset + slope × what the filter bounds. */
    struct query_filter *filter;
    double offset, slope;

    pthread_mutex_t lock;
    u64 *heap; /* of ranks, with the worst first */
    i64 count, k;
    _Atomic u64 threshold; /* the worst rank, once there are k */
};

/* For a query whose probe is set. `origin` is a vector of zeros. */
void query_make_filter(struct query *query, const struct base *base, const float *origin,
                       const struct nearest_scratch *scratch, i8 *codes,
                       struct query_filter *filter);
/* Scores a vector exactly, and keeps it if it is among the best. */
void query_offer(struct query *query, const struct base *base, const float *vector, i64 index);
/* The same for up to a panel of the base's own vectors, which are adjacent f32 elements. */
void query_offer_in_place(struct query *query, const struct base *base, i64 first, i64 count);
/* The same for a whole panel, across it. */
void query_offer_panel(struct query *query, const struct base *base, i64 index);
/* Once all offers have been made. */
u64 query_take_worst(struct query *query);

#endif
