/* akd sets device memory aside for a job by a short dry run, which sees no offsets. */
#include <inttypes.h>

#include "job_check.h"
#include "operations.h"
#include "rig.h"
#include "suite/case.h"

enum {
    JOBS = 20000,
    MOST_RAGGED_ROWS = 1 << 14,
    /* What the daemon leaves uncounted. */
    MARGIN_BYTES = 1 << 20
};

/* The scratch of the whole plan, for the case's real offsets. -1 if the device refuses it. */
static int64_t planned_bytes(struct gpu_backend *gpu, const struct test_case *test) {
    struct gpu_traits unlimited = gpu->device->info.traits;
    unlimited.largest_allocation = INT64_MAX;
    struct job job = test->job;
    static int64_t offsets[MOST_RAGGED_ROWS + 1];
    if (job_has(&job, JOB_RAGGED))
        random_offsets(test, job.offsets.data = offsets);
    struct workspace workspace;
    workspace_init(&workspace, &gpu->dry_run_pool);
    struct gpu_plan plan;
    akd_status status = gpu_record(&plan, &(struct plan_target){.traits = &unlimited}, &job,
                                   &workspace, &(struct failure){0});
    workspace_release(&workspace);
    return status == AKD_OK ? plan.scratch_bytes : -1;
}

TEST_EACH(a_dry_run_finds_the_scratch_that_the_whole_plan_takes, 2) {
    struct gpu_backend *gpu = rig_open(_i ? "sim:2" : "sim");
    int compared = 0;
    for (int64_t number = 0; number < JOBS; number++) {
        struct test_case test;
        random_case(number, &(struct suite_options){.max_length = INT64_C(1) << (20 + number % 11)},
                    &test);
        const struct job *job = &test.job;
        if (job_check(&test.job, &(struct failure){0}) != AKD_OK || job_output_bytes(job) == 0 ||
            job->ragged_rows > MOST_RAGGED_ROWS)
            continue;
        int64_t planned = planned_bytes(gpu, &test);
        int64_t said = gpu_scratch_bytes(&gpu->device->info.traits, job, &gpu->dry_run_pool);
        int64_t margin = MARGIN_BYTES + (job_has(job, JOB_RAGGED) ? job_traffic(job) : planned) / 8;
        bool is_enough = planned <= (job_is_tiny(job) ? 0 : said) + margin;
        bool is_close = job_has(job, JOB_RAGGED) || planned < 0 || said <= planned + planned / 8;
        ck_assert_msg(is_enough && is_close,
                      "job %" PRId64 ", a %s, takes %" PRId64 " bytes and not %" PRId64, number,
                      operations[job->operation]->name, planned, said);
        compared += planned >= 0;
    }
    ck_assert_int_gt(compared, JOBS / 2);
    rig_close(gpu);
}
