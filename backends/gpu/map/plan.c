/* Map and mapreduce: one program for each expression, generated from its steps. */
#include "device/map/sizes.h"
#include "gpu/map/generate.h"
#include "gpu/planner.h"
#include "operations.h"
#include "operations/map.h"
#include "reduction.h"

#define ARRAY(job, number) GPU_BUFFER((job)->input[number])
#define ARRAYS(constants, job)                                                         \
    GPU_BUFFER(constants), ARRAY(job, 0), ARRAY(job, 1), ARRAY(job, 2), ARRAY(job, 3), \
        ARRAY(job, 4), ARRAY(job, 5), ARRAY(job, 6), ARRAY(job, 7)

static akd_status fail_to_reduce(const struct job *job, int64_t row, struct failure *failure) {
    struct expression expression;
    TRY(map_parse(job, &expression, failure));
    struct job reduction = map_reduction(job, expression.type);
    return reduction_fail(&reduction, row, failure);
}

static void plan_reduction(struct gpu_plan *plan, const struct gpu_job *job,
                           const struct gpu_program *program, akd_type type,
                           struct gpu_pointer constants) {
    struct job reduction = map_reduction(&job->job, type);
    struct reducer reducer = reduction_reducer(&reduction);
    struct gpu_pointer fault = gpu_fault_word(plan, fail_to_reduce), partials = {0};
    int64_t count = 0,
            blocks = job->job.input->length ? divide_up(job->job.input->length, MAPREDUCE_TILE) : 1;
    for (; count != 1; count = blocks, blocks = divide_up(count, MAP_THREADS)) {
        struct gpu_pointer output =
            blocks == 1 ? job->output[0] : gpu_scratch(plan, blocks * JOB_PARTIAL_BYTES);
#define FOLD_ARGUMENTS                                                               \
    GPU_VALUE(struct reducer, reducer), GPU_VALUE(u64, (u64)job->job.input->length), \
        GPU_BUFFER(output), GPU_BUFFER(fault)
        if (count == 0)
            gpu_launch(plan, program, "reduce_elements", blocks, FOLD_ARGUMENTS,
                       ARRAYS(constants, job));
        else
            gpu_launch(plan, program, "reduce_partials", blocks, FOLD_ARGUMENTS,
                       GPU_BUFFER(partials), GPU_VALUE(u64, (u64)count));
        partials = output;
    }
}

void gpu_plan_map(struct gpu_plan *plan, const struct gpu_job *job) {
    struct gpu_program program = {.file = "an expression", .threads = MAP_THREADS};
    struct expression expression;
    struct failure failure;
    if (map_parse(&job->job, &expression, &failure) != AKD_OK) {
        gpu_refuse(plan, failure.status, "%s", failure.message);
        return;
    }
    program.text = generate_source(plan, &expression);
    u64 table[EXPRESSION_MAX_STEPS];
    for (int at = 0; at < expression.count; at++) {
        table[at] = expression.steps[at].bits;
        if (expression.steps[at].result == LANE_f32 && gpu_traits(plan)->flushes_f32)
            gpu_refuse(plan, STATUS_NOT_OFFERED,
                       "an expression on f32 needs subnormals, which this device lacks: use f64");
    }
    if (!gpu_traits(plan)->has_f64)
        gpu_refuse(plan, STATUS_NOT_OFFERED, "expressions need f64, which this device lacks");
    struct gpu_pointer constants =
        gpu_upload(plan, table, expression.count * (int64_t)sizeof *table);
    if (job->job.operation == OPERATION_MAPREDUCE)
        plan_reduction(plan, job, &program, expression.type, constants);
    else
        gpu_launch(plan, &program, "map_elements",
                   divide_up(job->job.input->length, MAP_THREADS * MAP_ITEMS),
                   GPU_VALUE(u64, (u64)job->job.input->length), GPU_BUFFER(job->output[0]),
                   ARRAYS(constants, job));
}
