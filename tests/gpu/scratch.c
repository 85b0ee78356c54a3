/* akd sets device memory aside for a job before any planner has seen it. */
#include <inttypes.h>

#include "operations.h"
#include "rig.h"
#include "variants.h"

enum {
    JOBS = 20000,
    /* What the daemon leaves uncounted. */
    MARGIN_BYTES = 1 << 20
};

TEST_EACH(no_plan_takes_more_scratch_than_is_set_aside, 2) {
    struct gpu_backend *gpu = rig_open(_i ? "sim:2" : "sim");
    struct gpu_traits boundless = gpu->device->info.traits;
    boundless.largest_allocation = INT64_MAX;
    int planned = 0;
    for (int64_t number = 0; number < JOBS; number++) {
        struct job job;
        if (!make_unread_job(number, INT64_C(1) << (20 + number % 11), &job) ||
            job_has(&job, JOB_RAGGED) || job_output_bytes(&job) == 0)
            continue;
        struct workspace workspace;
        workspace_init(&workspace, &gpu->dry_run_pool);
        struct gpu_plan plan;
        struct failure failure;
        planned += gpu_record(&plan, &(struct plan_target){.traits = &boundless}, &job, &workspace,
                              &failure) == AKD_OK;
        int64_t expected = job_workspace_bytes(&job, true);
        ck_assert_msg(plan.scratch_bytes <= expected + MARGIN_BYTES,
                      "job %" PRId64 ", a %s, takes %" PRId64 " bytes and not %" PRId64, number,
                      operations[job.operation]->name, plan.scratch_bytes, expected);
        workspace_release(&workspace);
    }
    ck_assert_int_gt(planned, JOBS / 2);
    rig_close(gpu);
}
