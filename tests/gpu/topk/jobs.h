/* What the top-k's tests share. */
#ifndef AKD_TEST_GPU_TOPK_JOBS_H
#define AKD_TEST_GPU_TOPK_JOBS_H

#include "gpu/topk/selection.h"
#include "rig.h"

enum {
    SAMPLE_SEED = 1
};

static inline void plan_repeatably(struct gpu_plan *plan, const struct gpu_job *job) {
    plan_topk_with_seed(plan, job, SAMPLE_SEED);
}

/* A device that takes the same samples on every run. */
static inline struct gpu_backend *open_repeatable(const char *device) {
    struct gpu_backend *gpu = rig_open(device);
    gpu->target.planner = plan_repeatably;
    return gpu;
}

struct topk_shape {
    akd_type type;
    int64_t outer, length, inner, k;
};

static inline struct job topk_job(struct topk_shape shape, uint32_t flags) {
    struct job job = rig_job(OPERATION_TOPK, shape.type, shape.outer, shape.length);
    job.input->inner = shape.inner;
    job_pack_strides(&job);
    job.topk.k = shape.k;
    job.flags = flags;
    job.output[OUTPUT_INDICES].type = AKD_I64;
    return job;
}

#endif
