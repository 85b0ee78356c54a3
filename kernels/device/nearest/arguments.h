/* What the planner of nearest tells its kernels. */
#ifndef AKD_DEVICE_NEAREST_ARGUMENTS_H
#define AKD_DEVICE_NEAREST_ARGUMENTS_H

#include "common/nearest.h"

/* A round compares a slab of vectors with the best so far, for a group of queries. Each query has a
 * row of ranks: `carried` from the round before, and then one for each vector. */
struct slab {
    struct vectors base, queries; /* one matrix, and the group */
    i64 first_index;              /* the rows of the matrices before that one */
    i64 first, count;             /* the slab's rows */
    i64 carried;                  /* 0 or k */
    i64 mask_stride;              /* from one query's mask to the next; 0 if they share one */
    u32 metric, has_mask;
};

/* What is known of a query beforehand. `largest` is as for best_possible_rank(). */
struct query_facts {
    u64 square, length; /* the bits of an f64 each */
    u64 largest;
};

#endif
