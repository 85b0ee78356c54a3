/* Planning a job without running it: to learn which kernels it needs, and how much scratch. No
 * operand is read, so ragged rows are made up. */
#include "gpu/pool.h"
#include "gpu/recording.h"
#include "job_check.h"
#include "operations.h"

enum {
    /* Enough for a planner to see several rows, and few enough to plan in no time. */
    MODEL_ROWS = 4,
    /* A planner that records more is repeating itself, mostly in scratch that it already has.
     * Recording this many takes some tens of microseconds. */
    MEASURED_LAUNCHES = 128,
    /* Equal rows are tried at lengths this many times apart. */
    LENGTH_STEP = 4,
    /* The tables that planners upload about each ragged row, which the made-up rows leave out. */
    BYTES_PER_RAGGED_ROW = 32
};

/* Makes `job` the same job on a few ragged rows of that length. */
static void make_up_rows(struct job *job, int64_t length, int64_t offsets[MODEL_ROWS + 1]) {
    job->ragged_rows = smaller(job->ragged_rows, MODEL_ROWS);
    job->offsets.data = offsets;
    for (int row = 0; row <= MODEL_ROWS; row++)
        offsets[row] = smaller(row * length, job->input->length);
}

static akd_status visit_launches(const struct plan_target *target, const struct job *job,
                                 struct block_pool *pool, launch_visitor *visit, void *context,
                                 struct failure *failure) {
    struct workspace workspace;
    workspace_init(&workspace, pool);
    struct gpu_plan plan;
    akd_status status = gpu_record(&plan, target, job, &workspace, failure);
    for (struct command *command = plan.commands; command && status == AKD_OK;
         command = command->next)
        if (visit && command->launch)
            status = visit(context, command, failure);
    workspace_release(&workspace);
    return status;
}

akd_status gpu_dry_run(const struct plan_target *target, const struct job *job,
                       struct block_pool *pool, launch_visitor *visit, void *context,
                       struct failure *failure) {
    if (job_output_bytes(job) == 0)
        return AKD_OK;
    if (!job_has(job, JOB_RAGGED))
        return visit_launches(target, job, pool, visit, context, failure);
    int64_t offsets[MODEL_ROWS + 1];
    struct job model = *job;
    for (int64_t length = 1; length == 1 || length / 2 < job->input->length; length *= 2) {
        make_up_rows(&model, length, offsets);
        TRY(visit_launches(target, &model, pool, visit, context, failure));
    }
    return AKD_OK;
}

/* A planner keeps all its state in the plan and the workspace, so it can be left at any launch. */
static void record_first_launches(struct gpu_plan *plan, const struct gpu_traits *traits,
                                  const struct job *job, struct workspace *workspace) {
    struct launch_limit limit = {.left = MEASURED_LAUNCHES};
    if (setjmp(limit.reached) == 0)
        gpu_record(plan, &(struct plan_target){.traits = traits, .limit = &limit}, job, workspace,
                   &(struct failure){0});
}

static int64_t measure(const struct gpu_traits *traits, const struct job *job,
                       struct block_pool *pool) {
    struct workspace workspace;
    struct gpu_plan plan = {0};
    workspace_init(&workspace, pool);
    record_first_launches(&plan, traits, job, &workspace);
    workspace_release(&workspace);
    return plan.scratch_bytes;
}

/* The ragged job's elements in so many equal rows. 0 if the operation needs its rows longer. */
static int64_t measure_equal_rows(const struct gpu_traits *traits, struct job job, int64_t rows,
                                  struct block_pool *pool) {
    job.flags &= ~(uint32_t)(JOB_RAGGED | JOB_GROUPED);
    job.ragged_rows = 0;
    job.input->outer = rows;
    job.input->length = divide_up(job.input->length, rows);
    job_pack_strides(&job);
    return job_check(&job, &(struct failure){0}) == AKD_OK ? measure(traits, &job, pool) : 0;
}

/* The real rows are some mix of one row that has every element, and of equal rows of any length. */
static int64_t measure_ragged(const struct gpu_traits *traits, struct job job,
                              struct block_pool *pool) {
    int64_t offsets[MODEL_ROWS + 1], bytes = job.ragged_rows * BYTES_PER_RAGGED_ROW, most = 0;
    struct job one_row = job;
    make_up_rows(&one_row, job.input->length, offsets);
    bytes += measure(traits, &one_row, pool);
    for (int64_t rows = smaller(job.ragged_rows, job.input->length); rows > 0; rows /= LENGTH_STEP)
        most = larger(most, measure_equal_rows(traits, job, rows, pool));
    if (job.operation != OPERATION_TOPK)
        return bytes + most;
    /* A top-k gives each row of a class the room that the longest needs. By groups, it also has
     * temporaries like its outputs, whose padding neither model has. */
    return bytes + 2 * (most + (job_has(&job, JOB_GROUPED) ? job_output_bytes(&job) : 0));
}

int64_t gpu_scratch_bytes(const struct gpu_traits *traits, const struct job *job,
                          struct block_pool *pool) {
    if (job->operation == OPERATION_FETCH || job_output_bytes(job) == 0 ||
        traits->multiprocessors < 1)
        return 0;
    /* A plan that passes the limit on one allocation would stop there, and seem small. */
    struct gpu_traits unlimited = *traits;
    unlimited.largest_allocation = INT64_MAX;
    struct job model = *job;
    FOR_EACH_OPERAND (slot, job)
        model.operands[slot].is_resident = false;
    int64_t bytes = job_has(job, JOB_RAGGED) ? measure_ragged(&unlimited, model, pool)
                                             : measure(&unlimited, &model, pool);
    return bytes + bytes / POOL_CLASSES_PER_DOUBLING;
}
