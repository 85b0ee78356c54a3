/* Running sums, products, minima and maxima. */
#include "operations/scan.h"

#include "common/scan.h"
#include "operations.h"

/* The element that any other beats. */
static uint64_t worst_element(akd_type type, bool largest) {
    struct element_format format = type_format(type);
    uint64_t sign = format_sign_bit(format);
    if (format.kind == KIND_FLOAT)
        return format_infinity(format) | (largest ? sign : 0);
    if (format.kind == KIND_BOOL || format.kind == KIND_UNSIGNED)
        return largest ? 0 : format.kind == KIND_BOOL ? 1 : sign | (sign - 1);
    return largest ? sign + (format.kind == KIND_TIME) : sign - 1;
}

static bool output_can_be_input(const struct job *job) {
    return job->input->stride == 1 && type_size(job->input->type) == type_size(job->output->type);
}

void scan_note_in_place(struct job *job) {
    if (job->operation == OPERATION_SCAN && job_has(job, JOB_RAGGED) && job->input->data &&
        job->input->data == job->output->data && output_can_be_input(job))
        job->flags |= SCAN_KEEPS_OUTSIDE;
}

static akd_status measure_scan(struct job *job, struct failure *failure) {
    TRY(job_check_reduction(job, failure));
    if (job->reduce.reduction > AKD_MAX)
        return fail(failure, AKD_BAD_ARGUMENT, "a scan takes sum, prod, min or max, and not %s",
                    reduction_names[job->reduce.reduction]);
    if (job->reduce.reduction >= AKD_MIN && job_has(job, SCAN_EXCLUSIVE) &&
        !job_has(job, JOB_INITIAL)) {
        job->flags |= JOB_INITIAL;
        job->reduce.initial = worst_element(job->input->type, job->reduce.reduction == AKD_MAX);
    }
    operand_describe_like(job->output, job->output->type, job->input);
    scan_note_in_place(job);
    if (job_has(job, SCAN_KEEPS_OUTSIDE) && !output_can_be_input(job))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "to keep what lies outside its rows, a scan needs a contiguous input with "
                    "elements as large as the output's");
    if (!job_has(job, SCAN_PIECE))
        return AKD_OK;
    if (job_has(job, JOB_RAGGED) || job_rows(job) != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "a piece of a scan must be one row, and not ragged");
    if (job->input->length % SCAN_TILE == 0 &&
        job->input->length / SCAN_TILE >= SCAN_PIECE_LEAST_TILES)
        operand_describe_vector(&job->output[SCAN_CARRY], AKD_I64, SCAN_CARRY_NUMBERS);
    return AKD_OK;
}

const struct operation_entry scan_operation = {
    .name = "scan",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("output", "carry"),
    .flags = JOB_RAGGED | JOB_GROUPED | JOB_SKIP_NAN | JOB_WRAP | JOB_INITIAL | SCAN_EXCLUSIVE |
             SCAN_PIECE | SCAN_KEEPS_OUTSIDE,
    .is_row_wise = true,
    .one_pass = true,
    .measure = measure_scan,
};

akd_status scan_fail(const struct job *job, int64_t row, struct failure *failure) {
    (void)row;
    return fail(failure, AKD_OVERFLOW,
                "a running %s does not fit %s: ask for `wrap` to keep its low bits",
                reduction_names[job->reduce.reduction], type_name(job->output->type));
}
