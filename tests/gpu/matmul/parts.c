/* Matrix products that take several launches. */
#include "gpu/matmul/plan.h"
#include "operations/matmul.h"
#include "rig.h"
#include "suite/case.h"

enum {
    BATCH = 3,
    DEPTH = 5,
    COLUMNS = 7,
    TILE = 128
};

static void plan_two_tiles_at_a_time(struct gpu_plan *plan, const struct gpu_job *job) {
    plan_matmul_in_parts(plan, job, 2 * TILE * TILE * DEPTH);
}

struct profiled_run {
    struct gpu_backend *gpu;
    struct profile profile;
};

static akd_status run_job(void *context, const struct job *job, struct failure *failure) {
    struct profiled_run *run = context;
    return rig_run(run->gpu, *job, &run->profile, failure);
}

/* B's matrices lie backwards. */
static void describe(struct test_case *test, int64_t rows, int64_t depth) {
    *test = (struct test_case){.job = {.operation = OPERATION_MATMUL,
                                       .matmul = {1, 2},
                                       .input[0].type = AKD_F16,
                                       .output[0].type = AKD_F32},
                               .kind = INPUT_FEW_DISTINCT};
    operand_pack(test->job.input, BATCH, rows, depth);
    operand_pack(&test->job.input[MATMUL_RIGHT], BATCH, depth, COLUMNS);
    test->job.input[MATMUL_RIGHT].outer_stride *= -1;
}

TEST_EACH(a_product_is_cut_between_matrices_or_between_rows, 2) {
    struct profiled_run run = {.gpu = rig_open("sim")};
    run.gpu->target.planner = plan_two_tiles_at_a_time;
    struct test_case test;
    describe(&test, _i ? 2 * TILE + 9 : TILE - 9, DEPTH);
    struct failure failure;
    assert_ok(trial_run(&(struct suite_subject){.run = run_job, .context = &run}, &test,
                        &run.gpu->dry_run_pool, &failure),
              &failure);
    ck_assert_uint_eq(run.profile.launches, _i ? 2 * BATCH : 2);
    rig_close(run.gpu);
}

TEST(a_product_too_deep_for_one_block_is_refused) {
    struct gpu_backend *gpu = rig_open("sim");
    struct test_case test;
    describe(&test, 1, (1 << 26) + 1);
    struct failure failure;
    ck_assert_int_eq(rig_run(gpu, test.job, &(struct profile){0}, &failure), STATUS_NOT_OFFERED);
    assert_contains(failure.message, "a depth of 2^26");
    rig_close(gpu);
}
