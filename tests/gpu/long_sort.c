/* No test without a GPU can run a sort long enough for a third level, so the GPU check does. */
#include <string.h>

#include "job_check.h"
#include "rig.h"

/* LONG_SORT, of bench/akd_bench/gpu/extra_tests.py. */
#define LONG_SORT (INT64_C(1) << 29)

static akd_status count_levels(void *context, const struct command *command,
                               struct failure *failure) {
    (void)failure;
    *(int *)context += strcmp(command->launch->entry, "split_tiles") == 0;
    return AKD_OK;
}

TEST_EACH(the_gpu_checks_long_sorts_reach_a_third_level, 2) {
    struct gpu_backend *gpu = rig_open("sim");
    gpu->device->info.traits.largest_allocation = INT64_MAX;
    struct job job = rig_job(_i ? OPERATION_ARGSORT : OPERATION_SORT, AKD_U32, 1, LONG_SORT);
    if (_i)
        job.output[OUTPUT_INDICES].type = AKD_I32;
    struct failure failure;
    assert_ok(job_check(&job, &failure), &failure);
    int levels = 0;
    assert_ok(gpu_dry_run(&gpu->target, &job, &gpu->dry_run_pool, count_levels, &levels, &failure),
              &failure);
    ck_assert_int_eq(levels, 3);
    rig_close(gpu);
}
