/* What the back ends need to know of searchsorted, take and runs. */
#ifndef AKD_OPERATIONS_SEARCH_H
#define AKD_OPERATIONS_SEARCH_H

#include "failure.h"
#include "job.h"

#define SEARCH_RIGHT JOB_OWN_FLAG

enum {
    SEARCH_QUERIES = 1, /* an input: a vector */
    TAKE_INDICES = 1,   /* likewise; for take_along, it has the output's shape */
    /* The outputs of runs are the keys, whose length is the capacity, the offsets, and: */
    RUNS_COUNT = 2
};

/* The failure for the first index that is out of range. */
akd_status take_fail(const struct job *job, int64_t position, struct failure *failure);

#endif
