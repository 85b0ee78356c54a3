/* A recorded job's launch resources: its compiled kernels, its device memory, and the mirrors of
 * its resident operands. */
#ifndef AKD_GPU_RESOURCES_H
#define AKD_GPU_RESOURCES_H

#include "gpu/state.h"

/* resources_release must follow, even after a failure. */
akd_status resources_acquire(struct gpu_backend *gpu, struct gpu_plan *recording,
                             struct failure *failure);

enum job_end {
    JOB_NEVER_RAN,
    JOB_CUT_SHORT,
    JOB_COMPLETE
};

/* The device must be done with the job. */
void resources_release(struct gpu_backend *gpu, struct gpu_plan *recording, enum job_end end);

#endif
