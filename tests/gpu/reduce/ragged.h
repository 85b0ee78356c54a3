/* A check for every job that parts its ragged rows into classes. */
#ifndef AKD_TEST_GPU_RAGGED_H
#define AKD_TEST_GPU_RAGGED_H

#include "rig.h"

/* Runs the job on rows of 1 to 2,048 elements, and then on twenty times as many such rows. */
static inline void assert_launches_do_not_grow(struct job job) {
    enum {
        CYCLE = 12,
        MOST_ROWS = 20 * CYCLE
    };
    static int64_t offsets[MOST_ROWS + 1];
    for (int row = 0; row < MOST_ROWS; row++)
        offsets[row + 1] = offsets[row] + (1 << row % CYCLE);
    job.flags |= JOB_RAGGED;
    job.input->length = offsets[MOST_ROWS];
    job.offsets.data = offsets;
    struct gpu_backend *sim = rig_open("sim");
    job.ragged_rows = CYCLE;
    uint64_t launches = rig_measure(sim, job, INPUT_NORMAL).launches;
    job.ragged_rows = MOST_ROWS;
    ck_assert_uint_eq(rig_measure(sim, job, INPUT_NORMAL).launches, launches);
    rig_close(sim);
}

#endif
