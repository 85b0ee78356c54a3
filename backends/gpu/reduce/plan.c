/* A reduction: one launch reads the rows, and if they span several blocks, merges follow. */
#include "device/reduce/layout.h"
#include "device/reduce/ranking.h"
#include "gpu/reduce/row_classes.h"
#include "operations.h"
#include "reduction.h"

enum {
    /* Where order is free, a thread reads this many vectors before a row gets another thread. */
    LEAST_STEPS = 4,
    PRODUCT_LOADS = 2, /* products are bound by arithmetic, and their code is long */
    FEWER_LOADS = 4,   /* where unpacked elements, or a 128-bit sum, need the other registers */
    FEW_BLOCKS = 4,    /* fewer than this leave even the smallest device part idle */
};

static const struct gpu_tunable block_threads = {"reduce.threads", 256, {64, 128, 256}};
/* Vectors that each thread has in flight. With half a multiprocessor's threads, 4 are 64 KB. */
static const struct gpu_tunable loads = {"reduce.loads", 4, {2, 4, 8}};

/* One row's program needs fewer registers, and so has more threads to keep loads in flight. */
static const struct gpu_tunable one_row_loads = {"reduce.one_row_loads", 2, {2, 4, 8}};

static bool can_fault(struct reducer reducer) {
    if (reducer.operator_kind == OPERATOR_EXTREME)
        return reducer_has(reducer, REDUCE_MUST_FIND) && reducer_has(reducer, REDUCE_SKIP_NAN);
    return !reducer_is_ordered(reducer) &&
           !reducer_has(reducer, REDUCE_WRAP | REDUCE_MEAN | REDUCE_COUNT);
}

static struct row_layout lay_rows(const struct row_class *batch, bool ordered, int threads) {
    const struct job *job = &batch->job->job;
    int64_t length = (int64_t)batch->rows.length, size = type_size(job->input->type);
    int64_t vector_length = VECTOR_BYTES / size, vectors = divide_up(length, vector_length);
    int64_t team = ordered ? LEAF_LANES / vector_length : LINE_BYTES / VECTOR_BYTES;
    u32 thread_bits = (u32)__builtin_ctz((u32)threads);

    struct row_layout layout = {0};
    layout.member_bits = capped_bits(ordered ? vectors : divide_up(vectors, LEAST_STEPS),
                                     capped_bits(team, thread_bits));
    layout.column_bits = column_bits_for(job, thread_bits - layout.member_bits);
    return lay_leaves(batch, layout, threads, divide_up(vectors, LEAF_STEPS << layout.member_bits));
}

static struct gpu_pointer output_for(const struct row_class *batch, struct row_layout layout) {
    if (layout.pieces == 1)
        return batch->job->output[0];
    return gpu_scratch(batch->plan, (int64_t)(layout.pieces * batch->rows.count) * VECTOR_BYTES);
}

static int loads_for(struct gpu_plan *plan, struct reducer reducer) {
    if (reducer.operator_kind == OPERATOR_FLOAT_PRODUCT ||
        reducer.operator_kind == OPERATOR_INTEGER_PRODUCT)
        return PRODUCT_LOADS;
    bool sums_128 = reducer.operator_kind == OPERATOR_INTEGER_SUM && reducer.input.bits == 64;
    return reducer.input.bits < 32 || sums_128 ? FEWER_LOADS : gpu_tuned(plan, &loads);
}

/* The commonest reduction, a float sum of a whole array, has programs that know their layout. */
static bool sums_one_row(struct row_set rows, struct reducer reducer, struct row_layout layout) {
    return reducer.operator_kind == OPERATOR_FLOAT_SUM && reducer.input.bits >= 32 &&
           rows.count == 1 && rows.stride == 1 && !rows.is_ragged && layout.pieces > 1;
}

static struct gpu_program leaves_program(struct gpu_plan *plan, struct reducer reducer,
                                         bool one_row) {
    return (struct gpu_program){
        .file = "device/reduce/leaves.c",
        .threads = gpu_tuned(plan, &block_threads),
        .defines = {
            {"OPERATOR", reducer.operator_kind},
            {"ELEMENT_BITS", reducer.input.bits},
            {"FRACTION_BITS", reducer_is_ordered(reducer) ? reducer.input.fraction_bits : 0},
            {"LOADS", one_row ? gpu_tuned(plan, &one_row_loads) : loads_for(plan, reducer)},
            {"ONE_ROW", one_row}}};
}

/* An extreme is the lowest key, and a NaN is one unless it is skipped. */
static struct key_ranking extreme_ranking(struct reducer reducer) {
    struct key_order order = key_order_of(reducer.input, reducer_has(reducer, REDUCE_LARGEST),
                                          !reducer_has(reducer, REDUCE_SKIP_NAN));
    return ranking_of(order, reducer.input.bits, reducer_has(reducer, REDUCE_POSITION));
}

/* One class's launches. Each leaves `output` as the results, or as pieces for the next. */
struct reduction_launches {
    const struct row_class *batch;
    struct reducer reducer;
    struct gpu_program program;
    struct row_layout layout;
    struct gpu_pointer output, fault;
    u32 gives_partial;
};

static void plan_leaves(struct reduction_launches *launches) {
    const struct row_class *batch = launches->batch;
    struct gpu_plan *plan = batch->plan;
    struct row_layout layout = launches->layout;
    launches->output = output_for(batch, layout);
    u32 stops_early = reducer_has(launches->reducer, REDUCE_TRUTH) && batch->rows.count == 1 &&
                      layout.pieces > 1 && !launches->gives_partial;
    struct gpu_pointer verdict = gpu_scratch(plan, stops_early ? 4 : 0);
    gpu_fill(plan, verdict, 0, stops_early ? 4 : 0);
    gpu_launch(plan, &launches->program, "reduce_leaves", (int64_t)layout.groups * layout.pieces,
               ROW_ARGUMENTS(batch), GPU_VALUE(struct reducer, launches->reducer),
               GPU_VALUE(struct row_layout, layout), GPU_BUFFER(batch->job->input[0]),
               GPU_VALUE(struct key_ranking, extreme_ranking(launches->reducer)),
               GPU_VALUE(u32, launches->gives_partial), GPU_BUFFER(launches->output),
               GPU_BUFFER(launches->fault), GPU_VALUE(u32, stops_early), GPU_BUFFER(verdict));
}

static void plan_wide_teams(struct reduction_launches *launches) {
    const struct row_class *batch = launches->batch;
    struct row_layout teams = {.member_bits = __builtin_ctz(LEAF_LANES)};
    launches->layout = lay_leaves(batch, teams, launches->program.threads,
                                  divide_up((int64_t)batch->rows.length, LEAF_LENGTH));
    launches->output = output_for(batch, launches->layout);
    gpu_launch(batch->plan, &launches->program, "sum_in_wide_teams", launches->layout.pieces,
               GPU_VALUE(struct row_set, batch->rows), GPU_VALUE(struct reducer, launches->reducer),
               GPU_VALUE(struct row_layout, launches->layout), GPU_BUFFER(batch->job->input[0]),
               GPU_BUFFER(launches->output));
}

static void plan_merge(struct reduction_launches *launches) {
    const struct row_class *batch = launches->batch;
    /* The same piece of adjacent rows is adjacent. */
    struct row_layout columns = {
        .column_bits =
            capped_bits((int64_t)batch->rows.count, __builtin_ctz(LINE_BYTES / VECTOR_BYTES))};
    struct gpu_pointer pieces = launches->output;
    u32 piece_count = launches->layout.pieces;
    struct row_layout layout = launches->layout =
        lay_leaves(batch, columns, launches->program.threads, divide_up(piece_count, MERGE_RUN));
    launches->output = output_for(batch, layout);
    gpu_launch(batch->plan, &launches->program, "merge_pieces",
               (int64_t)layout.groups * layout.pieces, ROW_ARGUMENTS(batch),
               GPU_VALUE(struct reducer, launches->reducer), GPU_VALUE(struct row_layout, layout),
               GPU_BUFFER(pieces), GPU_VALUE(u32, piece_count),
               GPU_VALUE(u32, launches->gives_partial), GPU_BUFFER(launches->output),
               GPU_BUFFER(launches->fault));
}

static void plan_class(const struct row_class *batch, void *context) {
    (void)context;
    struct gpu_plan *plan = batch->plan;
    struct reducer reducer = reduction_reducer(&batch->job->job);
    struct reduction_launches launches = {
        .batch = batch,
        .reducer = reducer,
        .layout = lay_rows(batch, reducer_is_ordered(reducer), gpu_tuned(plan, &block_threads)),
        .gives_partial = job_has(&batch->job->job, JOB_PARTIAL)};
    if (can_fault(reducer))
        launches.fault = gpu_fault_word(plan, reduction_fail);
    bool one_row = sums_one_row(batch->rows, reducer, launches.layout);
    launches.program = leaves_program(plan, reducer, one_row);

    if (one_row && launches.layout.pieces < larger(gpu_traits(plan)->multiprocessors, FEW_BLOCKS))
        plan_wide_teams(&launches);
    else
        plan_leaves(&launches);
    while (launches.layout.pieces > 1)
        plan_merge(&launches);
}

void gpu_plan_reduce(struct gpu_plan *plan, const struct gpu_job *job) {
    if (reduction_needs_f64(&job->job) && !gpu_traits(plan)->has_f64)
        gpu_refuse(plan, STATUS_NOT_OFFERED,
                   "the %s of %s is computed in f64, which this device lacks",
                   reduction_names[job->job.reduce.reduction], type_name(job->job.input->type));
    plan_row_classes(plan, job, plan_class, NULL);
}
