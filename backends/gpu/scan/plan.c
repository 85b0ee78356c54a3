/* A scan: for each class of rows, a thread to a row, or tiles that pass their totals on. */
#include "device/scan/arguments.h"
#include "gpu/reduce/row_classes.h"
#include "operations.h"
#include "operations/scan.h"
#include "reduction.h"

enum {
    /* A team would leave most of its threads idle on a row this short. */
    SHORT_ROW = 64,
    /* Rows side by side that keep a multiprocessor busy, at a thread each. */
    ROWS_PER_MULTIPROCESSOR = 128
};

static struct gpu_program program_for(int input_bits, bool floats) {
    return (struct gpu_program){.file = "device/scan/scan.c",
                                .threads = SCAN_THREADS,
                                .defines = {{"INPUT_BITS", input_bits}, {"FLOATS", floats}}};
}

/* Whether a program knows its formats. */
static bool is_common_sum(struct reducer reducer) {
    bool floats = reducer.operator_kind == OPERATOR_FLOAT_SUM;
    return reducer.input.bits >= 32 && reducer.result.bits == (floats ? reducer.input.bits : 64) &&
           (floats || reducer.operator_kind == OPERATOR_INTEGER_SUM);
}

static struct scan_total start_of(const struct job *job, struct reducer reducer) {
    const struct job_extras *carry = job_has(job, SCAN_PIECE) ? job->extras : NULL;
    if (carry && carry->count == SCAN_CARRY_NUMBERS)
        return (struct scan_total){(u64)carry->numbers[0], (u64)carry->numbers[1]};
    return pack(reducer, scan_start(reducer));
}

static void plan_class(const struct row_class *batch, void *context) {
    (void)context;
    struct gpu_plan *plan = batch->plan;
    const struct job *job = &batch->job->job;
    struct reducer reducer = reduction_reducer(job);
    bool is_common = is_common_sum(reducer);
    bool floats = is_common && reducer.operator_kind == OPERATOR_FLOAT_SUM;
    struct gpu_program general = program_for(0, false);
    struct gpu_program program = is_common ? program_for((int)reducer.input.bits, floats) : general;
    struct gpu_pointer input = batch->job->input[0], output = batch->job->output[0];
    struct gpu_pointer fault = {0}, statuses = {0}, totals = {0};
    if (!type_has_nan(job->input->type) && job->reduce.reduction <= AKD_PROD &&
        !job_has(job, JOB_WRAP))
        fault = gpu_fault_word(plan, scan_fail);

    int64_t rows = (int64_t)batch->rows.count, length = (int64_t)batch->rows.length;
    struct scan_layout layout = {.start = start_of(job, reducer),
                                 .shift = job_has(job, SCAN_EXCLUSIVE)};
#define SCAN_ARGUMENTS \
    ROW_ARGUMENTS(batch), GPU_VALUE(struct reducer, reducer), GPU_VALUE(struct scan_layout, layout)
    if (length <= SHORT_ROW ||
        (job->input->inner > 1 &&
         rows >= ROWS_PER_MULTIPROCESSOR * gpu_traits(plan)->multiprocessors)) {
        gpu_launch(plan, &program, "scan_rows", divide_up(rows, SCAN_THREADS), SCAN_ARGUMENTS,
                   GPU_BUFFER(input), GPU_BUFFER(output), GPU_BUFFER(fault));
        return;
    }

    layout.team_bits =
        capped_bits(divide_up(length, SCAN_SEGMENT) * SCAN_RUN, __builtin_ctz(SCAN_THREADS));
    layout.tiles = (u32)divide_up(length, SCAN_TILE);
    layout.carry = layout.tiles == 1             ? CARRY_NONE
                   : gpu_traits(plan)->look_back ? CARRY_LOOK_BACK
                                                 : CARRY_LEAVE;
    int64_t blocks = divide_up(rows << layout.team_bits, SCAN_THREADS) * layout.tiles;
    if (layout.carry != CARRY_NONE)
        totals = gpu_scratch(plan, (blocks + 1) * (int64_t)sizeof(struct scan_total));
    if (layout.carry == CARRY_LOOK_BACK) {
        int64_t bytes = (blocks * SCAN_STATUS_WORDS(floats) + 1) * (int64_t)sizeof(u64);
        statuses = gpu_scratch(plan, bytes);
        gpu_fill(plan, statuses, 0, bytes);
    }
    for (;; layout.carry = CARRY_TAKE) {
        gpu_launch(plan, &program, "scan_tiles", blocks, SCAN_ARGUMENTS, GPU_BUFFER(input),
                   GPU_BUFFER(output), GPU_BUFFER(statuses), GPU_BUFFER(totals), GPU_BUFFER(fault));
        if (layout.carry != CARRY_LEAVE)
            break;
        gpu_launch(plan, &general, "chain_tiles", divide_up(rows, SCAN_THREADS), SCAN_ARGUMENTS,
                   GPU_BUFFER(totals));
    }
    gpu_copy(plan, batch->job->output[SCAN_CARRY],
             gpu_offset(totals, blocks * (int64_t)sizeof(struct scan_total)),
             job->output[SCAN_CARRY].bytes);
}

static void fill_outside(struct gpu_plan *plan, const struct gpu_job *job, int64_t first,
                         int64_t end) {
    int64_t size = type_size(job->job.output->type), bytes = (end - first) * size;
    struct gpu_pointer output = gpu_offset(job->output[0], first * size);
    if (job_has(&job->job, SCAN_KEEPS_OUTSIDE))
        gpu_copy(plan, output, gpu_offset(job->input[0], first * size), bytes);
    else
        gpu_fill(plan, output, 0, bytes);
}

void gpu_plan_scan(struct gpu_plan *plan, const struct gpu_job *job) {
    const struct job *shape = &job->job;
    if (reduction_needs_f64(shape) && !gpu_traits(plan)->has_f64)
        gpu_refuse(plan, STATUS_NOT_OFFERED,
                   "a running %s of %s is computed in f64, which this device lacks",
                   reduction_names[shape->reduce.reduction], type_name(shape->input->type));
    if (job_has(shape, JOB_RAGGED)) {
        fill_outside(plan, job, 0, job_offsets(shape)[0]);
        fill_outside(plan, job, job_offsets(shape)[shape->ragged_rows], shape->input->length);
    }
    plan_row_classes(plan, job, plan_class, NULL);
}
