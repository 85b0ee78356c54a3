/* What the planner of nearest tells its kernels. */
#ifndef AKD_DEVICE_NEAREST_ARGUMENTS_H
#define AKD_DEVICE_NEAREST_ARGUMENTS_H

#include "common/nearest.h"

/* A round compares a slab of vectors with the best so far, for a group of queries. Each query has a
 * row of ranks: `carried` from the round before, and then one for each vector. */
struct slab {
    struct vectors base, queries; /* the group's */
    i64 first, count;             /* the slab */
    i64 carried;                  /* 0 or k */
    u32 metric;
};

#endif
