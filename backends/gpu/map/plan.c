/* Map and mapreduce: one program for each expression, generated from its steps. */
#include "device/map/sizes.h"
#include "gpu/map/generate.h"
#include "gpu/reduce/row_classes.h"
#include "operations.h"
#include "operations/map.h"
#include "reduction.h"

_Static_assert(MAP_ARRAYS == JOB_MAX_INPUTS, "a kernel takes every input");

enum {
    /* An index of this many bits, times an axis's multiplier, fits a word. */
    MULTIPLIED_INDEX_BITS = 31,
    MOST_TABLE_WORDS = EXPRESSION_MAX_STEPS + MAP_MAX_RANK * AXIS_WORDS + 1
};

/* What each launch for one job is given. */
struct map_launches {
    const struct gpu_job *job;
    struct gpu_program program;
    struct gpu_pointer constants;
};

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

static void plan_class(const struct row_class *batch, void *context) {
    const struct map_launches *launches = context;
    const struct job *reduction = &batch->job->job;
    struct gpu_plan *plan = batch->plan;
    struct reducer reducer = reduction_reducer(reduction);
    struct gpu_pointer fault = gpu_fault_word(plan, fail_to_reduce), partials = {0};
    int64_t length = (int64_t)batch->rows.length, leaves = divide_up(length, LEAF_LENGTH);
    struct row_layout layout = {.member_bits = capped_bits(length, __builtin_ctz(LEAF_LANES))};
    layout.column_bits =
        column_bits_for(reduction, __builtin_ctz(MAP_THREADS) - layout.member_bits);
    for (u32 count = 0; count != 1;
         leaves = count = layout.pieces, layout = (struct row_layout){0}) {
        layout = lay_leaves(batch, layout, MAP_THREADS, leaves);
        int64_t blocks = (int64_t)layout.groups * layout.pieces;
        struct gpu_pointer output =
            layout.pieces == 1
                ? launches->job->output[0]
                : gpu_scratch(plan, (int64_t)batch->rows.count * layout.pieces * JOB_PARTIAL_BYTES);
#define FOLD_ARGUMENTS                                        \
    ROW_ARGUMENTS(batch), GPU_VALUE(struct reducer, reducer), \
        GPU_VALUE(struct row_layout, layout), GPU_BUFFER(output), GPU_BUFFER(fault)
        if (count == 0)
            gpu_launch(plan, &launches->program, "reduce_elements", blocks, FOLD_ARGUMENTS,
                       ARRAYS(launches->constants, launches->job));
        else
            gpu_launch(plan, &launches->program, "reduce_partials", blocks, FOLD_ARGUMENTS,
                       GPU_BUFFER(partials), GPU_VALUE(u32, count));
        partials = output;
    }
}

/* Gives the number of words. The multipliers are Granlund and Montgomery's, from "Division by
 * invariant integers using multiplication". */
static int write_layout(const struct map_layout *layout, int64_t elements, u64 *table) {
    u64 *words = table;
    for (int axis = layout->rank; axis-- > 0; words += AXIS_WORDS) {
        u64 extent = words[AXIS_EXTENT] = (u64)layout->shape[axis];
        u32 shift = MULTIPLIED_INDEX_BITS + capped_bits((int64_t)extent, MULTIPLIED_INDEX_BITS);
        words[AXIS_SHIFT] = shift;
        words[AXIS_MULTIPLIER] =
            elements >> MULTIPLIED_INDEX_BITS ? 0 : (UINT64_C(1) << shift) / extent + 1;
        for (int array = 0; array < MAP_ARRAYS; array++)
            words[AXIS_STRIDES + array] =
                array < layout->array_count ? (u64)layout->strides[array][axis] : 0;
    }
    words[AXIS_EXTENT] = 0;
    return layout->rank ? (int)(words - table) + 1 : 0;
}

static void check_device(struct gpu_plan *plan, const struct expression *expression) {
    for (int at = 0; at < expression->count; at++)
        if (expression->steps[at].result == LANE_f32 && gpu_traits(plan)->flushes_f32)
            gpu_refuse(plan, STATUS_NOT_OFFERED,
                       "an expression on f32 needs subnormals, which this device lacks: use f64");
    if (!gpu_traits(plan)->has_f64)
        gpu_refuse(plan, STATUS_NOT_OFFERED, "expressions need f64, which this device lacks");
}

void gpu_plan_map(struct gpu_plan *plan, const struct gpu_job *job) {
    struct expression expression;
    struct failure failure;
    if (map_parse(&job->job, &expression, &failure) != AKD_OK) {
        gpu_refuse(plan, failure.status, "%s", failure.message);
        return;
    }
    check_device(plan, &expression);
    struct map_layout layout;
    map_read_layout(&job->job, &layout);
    u64 table[MOST_TABLE_WORDS];
    for (int at = 0; at < expression.count; at++)
        table[at] = expression.steps[at].bits;
    int64_t elements = job_elements(&job->job);
    int words = expression.count + write_layout(&layout, elements, table + expression.count);
    struct map_launches launches = {job,
                                    {.file = "an expression",
                                     .threads = MAP_THREADS,
                                     .text = generate_source(plan, &expression, layout.rank > 0)},
                                    gpu_upload(plan, table, words * (int64_t)sizeof *table)};
    if (job->job.operation == OPERATION_MAP) {
        gpu_launch(plan, &launches.program, "map_elements",
                   divide_up(elements, MAP_THREADS * MAP_ITEMS), GPU_VALUE(u64, (u64)elements),
                   GPU_BUFFER(job->output[0]), ARRAYS(launches.constants, job));
        return;
    }
    struct gpu_job reduction = {map_reduction(&job->job, expression.type), .offsets = job->offsets};
    plan_row_classes(plan, &reduction, plan_class, &launches);
}
