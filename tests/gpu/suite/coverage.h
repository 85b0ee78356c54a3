/* Runs every kernel in as few small jobs as it takes: for a device that is too slow for the whole
 * suite, and for the tile sizes that only the tuner would choose. */
#ifndef AKD_TEST_COVERAGE_H
#define AKD_TEST_COVERAGE_H

#include "rig.h"

struct coverage {
    bool largest_tiles; /* each tunable has its last candidate, or else its first */
    int64_t min_length, max_length;
    int64_t max_threads; /* in all of a job's launches */
    int runs;            /* of each kernel in each variant; 0 for one run in any variant */
    /* May be NULL. Called after each job, which it may fail. */
    akd_status (*inspect)(struct failure *failure);
};

/* Goes through the suite's random cases, and runs each that launches a kernel which has not had its
 * runs. For a kernel that only larger jobs use, it then raises the limits until that has run once.
 */
void assert_covers(struct gpu_backend *gpu, struct coverage coverage);

#endif
