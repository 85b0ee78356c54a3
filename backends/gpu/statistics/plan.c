/* Quantiles, variances and histograms. */
#include "device/statistics/arguments.h"
#include "gpu/reduce/row_classes.h"
#include "job_check.h"
#include "operations/statistics.h"

enum {
    THREAD_BITS = __builtin_ctz(GPU_LEAST_THREADS)
};

static const struct gpu_program program = {.file = "device/statistics/statistics.c",
                                           .threads = GPU_LEAST_THREADS};

/* For a thread each. */
static int64_t blocks_for(int64_t count) {
    return divide_up(count, program.threads);
}

static void need_f64(struct gpu_plan *plan, const struct job *job) {
    if (!gpu_traits(plan)->has_f64)
        gpu_refuse(plan, STATUS_NOT_OFFERED, "a %s is computed in f64, which this device lacks",
                   operations[job->operation]->name);
}

/* ---- Quantiles: a sort, and then one launch for each class of rows ---- */

static void read_quantiles(const struct row_class *batch, void *context) {
    (void)context;
    const struct gpu_job *job = batch->job;
    int64_t levels = job->job.input[QUANTILE_LEVELS].length;
    struct gpu_pointer fault = {0};
    if (quantile_may_fail(&job->job))
        fault = gpu_fault_word(batch->plan, quantile_fail);
    gpu_launch(batch->plan, &program, "read_quantiles",
               blocks_for((int64_t)batch->rows.count * levels), ROW_ARGUMENTS(batch),
               GPU_VALUE(struct quantile_rule, quantile_rule_of(&job->job)),
               GPU_BUFFER(job->input[0]), GPU_BUFFER(job->input[QUANTILE_LEVELS]),
               GPU_VALUE(i64, levels), GPU_BUFFER(job->output[0]), GPU_BUFFER(fault));
}

void gpu_plan_quantile(struct gpu_plan *plan, const struct gpu_job *job) {
    need_f64(plan, &job->job);
    if (job_has(&job->job, QUANTILE_SORTED))
        plan_row_classes(plan, job, read_quantiles, NULL);
    else
        gpu_plan_composite(plan, job);
}

/* ---- Variances: one launch reads the rows, and if they span several blocks, merges follow ---- */

static struct gpu_pointer output_for(const struct row_class *batch, struct row_layout layout) {
    if (layout.pieces == 1)
        return batch->job->output[0];
    return gpu_scratch(batch->plan,
                       (int64_t)(layout.pieces * batch->rows.count * sizeof(struct moments)));
}

static void plan_variances(const struct row_class *batch, void *context) {
    (void)context;
    const struct variance_rule rule = variance_rule_of(&batch->job->job);
    const int64_t length = (int64_t)batch->rows.length;
    struct row_layout layout = {.member_bits = capped_bits(length, __builtin_ctz(LEAF_LANES))};
    layout.column_bits = column_bits_for(&batch->job->job, THREAD_BITS - layout.member_bits);
    layout = lay_leaves(batch, layout, program.threads, divide_up(length, LEAF_LENGTH));
    struct gpu_pointer output = output_for(batch, layout);
    gpu_launch(batch->plan, &program, "measure_leaves", (int64_t)layout.groups * layout.pieces,
               ROW_ARGUMENTS(batch), GPU_VALUE(struct row_layout, layout),
               GPU_VALUE(struct variance_rule, rule), GPU_BUFFER(batch->job->input[0]),
               GPU_BUFFER(output));
    while (layout.pieces > 1) {
        struct gpu_pointer pieces = output;
        u32 piece_count = layout.pieces;
        layout = lay_leaves(batch, (struct row_layout){0}, program.threads, piece_count);
        output = output_for(batch, layout);
        gpu_launch(batch->plan, &program, "combine_moments", (int64_t)layout.groups * layout.pieces,
                   ROW_ARGUMENTS(batch), GPU_VALUE(struct row_layout, layout),
                   GPU_VALUE(struct variance_rule, rule), GPU_BUFFER(pieces),
                   GPU_VALUE(u32, piece_count), GPU_BUFFER(output));
    }
}

void gpu_plan_variance(struct gpu_plan *plan, const struct gpu_job *job) {
    need_f64(plan, &job->job);
    plan_row_classes(plan, job, plan_variances, NULL);
}

/* ---- Histograms: the range, the edges, and then the counts ---- */

/* It is null for an input of no elements. */
static struct gpu_pointer find_extreme(struct gpu_plan *plan, const struct gpu_job *job,
                                       akd_reduction reduction) {
    struct gpu_job extreme = {.job = {.operation = OPERATION_REDUCE,
                                      .flags = JOB_SKIP_NAN,
                                      .reduce.reduction = reduction,
                                      .input = {*job->job.input}},
                              .input = {job->input[0]}};
    if (job_check(&extreme.job, &(struct failure){0}) == AKD_OK) {
        extreme.output[0] = gpu_scratch(plan, extreme.job.output->bytes);
        gpu_plan_job(plan, &extreme);
    }
    return extreme.output[0];
}

void gpu_plan_histogram(struct gpu_plan *plan, const struct gpu_job *job) {
    need_f64(plan, &job->job);
    const struct operand *input = job->job.input;
    const struct histogram_shape shape = {input->length, input->stride, job->job.histogram.bins,
                                          type_format(input->type)};
    struct gpu_pointer bounds = job->input[HISTOGRAM_BOUNDS], edges = bounds;
    if (job_has(&job->job, HISTOGRAM_BY_EDGES)) {
        struct gpu_pointer fault = gpu_fault_word(plan, histogram_fail);
        gpu_launch(plan, &program, "check_edges", blocks_for(shape.bins + 1),
                   GPU_VALUE(i64, shape.bins), GPU_BUFFER(edges), GPU_BUFFER(fault));
    } else {
        bool is_found = !job_has(&job->job, HISTOGRAM_BY_RANGE);
        struct gpu_pointer first = is_found ? find_extreme(plan, job, AKD_MIN) : bounds;
        struct gpu_pointer last =
            is_found ? find_extreme(plan, job, AKD_MAX) : gpu_offset(bounds, sizeof(double));
        struct gpu_pointer fault = gpu_fault_word(plan, histogram_fail);
        edges = job->output[HISTOGRAM_EDGES];
        gpu_launch(plan, &program, "make_edges", blocks_for(shape.bins + 1),
                   GPU_VALUE(struct histogram_shape, shape), GPU_VALUE(u32, is_found),
                   GPU_BUFFER(first), GPU_BUFFER(last), GPU_BUFFER(edges), GPU_BUFFER(fault));
    }
    gpu_fill(plan, job->output[0], 0, job->job.output->bytes);
    gpu_launch(plan, &program, "count_in_bins",
               blocks_for(divide_up(shape.length, HISTOGRAM_ITEMS)),
               GPU_VALUE(struct histogram_shape, shape), GPU_BUFFER(job->input[0]),
               GPU_BUFFER(edges), GPU_BUFFER(job->output[0]));
}
