/* Unique, rank and isin: the operations that ask which elements are equal. */
#include "operations/distinct.h"

#include <inttypes.h>

#include "common/distinct.h"
#include "counts.h"
#include "job_check.h"
#include "operations/groups.h"

static akd_status measure_inverse(struct job *job, struct failure *failure) {
    struct operand *inverse = &job->output[UNIQUE_INVERSE];
    int64_t most = smaller(job->output->length, job->input->length);
    akd_type type = job_has(job, UNIQUE_MAKES_GROUPS) ? label_type(job->output->length)
                    : inverse->type                   ? inverse->type
                                                      : AKD_I64;
    if (!type_is_known(type) || !type_is_integer(type))
        return fail(failure, AKD_BAD_TYPE, "inverse_type is %s, but must be a type of integer",
                    type_is_known(type) ? type_name(type) : "unknown");
    uint32_t bits = type_format(type).bits - (type_format(type).kind == KIND_SIGNED);
    if (bits < 63 && most > INT64_C(1) << bits)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "inverse_type %s cannot number %" PRId64 " values: lower the capacity",
                    type_name(type), most);
    operand_describe_vector(inverse, type, job->input->length);
    return AKD_OK;
}

static akd_status measure_unique(struct job *job, struct failure *failure) {
    int64_t capacity = job->output->length;
    TRY(job_check_flat(job, failure));
    TRY(job_check_count("capacity", capacity, 1, failure));
    job->flags |= JOB_UNPADDED;
    operand_describe_vector(job->output, job->input->type, capacity);
    if (job_has(job, UNIQUE_GIVES(UNIQUE_COUNTS)))
        operand_describe_vector(&job->output[UNIQUE_COUNTS], AKD_I64,
                                capacity + job_has(job, UNIQUE_MAKES_GROUPS));
    if (job_has(job, UNIQUE_GIVES(UNIQUE_FIRSTS)))
        operand_describe_vector(&job->output[UNIQUE_FIRSTS], AKD_I64, capacity);
    operand_describe_vector(&job->output[UNIQUE_COUNT], AKD_I64, 1);
    return job_has(job, UNIQUE_GIVES(UNIQUE_INVERSE)) ? measure_inverse(job, failure) : AKD_OK;
}

int64_t unique_inverse_size(const struct job *job, int64_t count) {
    return job_has(job, UNIQUE_MAKES_GROUPS) ? label_bits(smaller(count, job->output->length)) / 8
                                             : job->output[UNIQUE_INVERSE].item_bytes;
}

static int64_t unique_written_bytes(const struct job *job, enum slot slot, int64_t count) {
    const struct operand *output = &job->operands[slot];
    if (slot == SLOT_OUTPUT + UNIQUE_INVERSE)
        return output->length * unique_inverse_size(job, count);
    return job_bytes_of_results(job, slot, count);
}

/* Most inputs have few values, whatever room there is for them. */
static int64_t unique_work(const struct job *job) {
    return job->input->length *
           (job->input->item_bytes + job->output[UNIQUE_INVERSE].item_bytes + 4);
}

const struct operation_entry unique_operation = {
    .name = "unique",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("values", "inverse", "counts", "indices", "count"),
    .optional_outputs = 1 << OUTPUT_VALUES,
    .count_output = UNIQUE_COUNT,
    .written_bytes = unique_written_bytes,
    .flags = JOB_UNPADDED | UNIQUE_GIVES(UNIQUE_INVERSE) | UNIQUE_GIVES(UNIQUE_COUNTS) |
             UNIQUE_GIVES(UNIQUE_FIRSTS) | UNIQUE_MAKES_GROUPS,
    .work_bytes = unique_work,
    .measure = measure_unique,
};

akd_type rank_result_type(akd_rank_method method, akd_type input) {
    return method == AKD_RANK_AVERAGE || type_has_nan(input) ? AKD_F64 : AKD_I64;
}

static akd_status measure_rank(struct job *job, struct failure *failure) {
    if ((unsigned)job->rank.method > AKD_RANK_ORDINAL)
        return fail(failure, AKD_BAD_ARGUMENT, "method %u is unknown: the last is %d",
                    job->rank.method, AKD_RANK_ORDINAL);
    operand_describe_like(job->output, rank_result_type(job->rank.method, job->input->type),
                          job->input);
    return AKD_OK;
}

const struct operation_entry rank_operation = {
    .name = "rank",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("output"),
    .flags = JOB_RAGGED | JOB_GROUPED | JOB_DESCENDING | JOB_SKIP_NAN,
    .is_row_wise = true,
    .measure = measure_rank,
};

struct job distinct_sort(const struct job *job, enum operation operation) {
    struct job sort = {.operation = operation,
                       .flags = job->flags & (JOB_RAGGED | JOB_DESCENDING),
                       .ragged_rows = job->ragged_rows,
                       .offsets = job->offsets,
                       .input = {*job->input}};
    sort.output[OUTPUT_INDICES].type = job->input->length <= UINT32_MAX ? AKD_U32 : AKD_U64;
    job_check(&sort, &(struct failure){0}); /* the job has passed the same checks */
    return sort;
}

static akd_status measure_isin(struct job *job, struct failure *failure) {
    struct operand *values = &job->input[ISIN_VALUES];
    TRY(job_check_flat(job, failure));
    TRY(job_check_count("value_count", values->length, 1, failure));
    akd_type type = values->type ? values->type : job->input->type;
    if (!type_is_known(type))
        return fail(failure, AKD_BAD_TYPE, "value_type %u is not a type", type);
    if ((type == AKD_TIME) != (job->input->type == AKD_TIME))
        return fail(failure, AKD_BAD_TYPE, "values of type %s cannot be compared with %s",
                    type_name(type), type_name(job->input->type));
    operand_describe_vector(values, type, values->length);
    operand_describe_like(job->output, AKD_BOOL, job->input);
    return AKD_OK;
}

/* A look-up takes as long as reading 16 bytes, and entering a value several times that. */
static int64_t isin_work(const struct job *job) {
    return 16 * job->input->length + 128 * job->input[ISIN_VALUES].length;
}

const struct operation_entry isin_operation = {
    .name = "isin",
    .inputs = OPERANDS("input", "values"),
    .outputs = OPERANDS("output"),
    .one_pass = true,
    .work_bytes = isin_work,
    .measure = measure_isin,
};
