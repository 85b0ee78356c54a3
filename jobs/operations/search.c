/* Searchsorted, the takes and runs. */
#include "operations/search.h"

#include <inttypes.h>

#include "job_check.h"

static akd_status measure_searchsorted(struct job *job, struct failure *failure) {
    struct operand *queries = &job->input[SEARCH_QUERIES], *indices = &job->output[OUTPUT_INDICES];
    TRY(job_check_flat(job, failure));
    TRY(job_check_count("query_count", queries->length, 1, failure));
    TRY(job_check_index_type(job, job->input->length, failure));
    akd_type type = queries->type ? queries->type : job->input->type;
    if (!type_is_known(type))
        return fail(failure, AKD_BAD_TYPE, "query_type %u is not a type", type);
    if ((type == AKD_TIME) != (job->input->type == AKD_TIME))
        return fail(failure, AKD_BAD_TYPE, "queries of type %s cannot be compared with %s",
                    type_name(type), type_name(job->input->type));
    operand_describe_vector(queries, type, queries->length);
    operand_describe_like(indices, indices->type, queries);
    return AKD_OK;
}

/* A query costs about a third of what sorting an element does. */
static int64_t search_work(const struct job *job) {
    return job->input[SEARCH_QUERIES].bytes;
}

const struct operation_entry searchsorted_operation = {
    .name = "searchsorted",
    .inputs = OPERANDS("input", "queries"),
    .outputs = OPERANDS(NULL, "indices"),
    .flags = SEARCH_RIGHT,
    .one_pass = true,
    .work_bytes = search_work,
    .measure = measure_searchsorted,
};

static akd_status measure_take(struct job *job, struct failure *failure) {
    const struct operand *input = job->input;
    struct operand *indices = &job->input[TAKE_INDICES];
    TRY(job_check_count("count", indices->length, job_rows(job), failure));
    akd_type type = indices->type ? indices->type : AKD_I64;
    if (!type_is_known(type) || !type_is_integer(type))
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but must be a type of integer",
                    type_is_known(type) ? type_name(type) : "unknown");
    operand_describe(job->output, input->type, input->outer, indices->length, input->inner);
    if (job->operation == OPERATION_TAKE_ALONG)
        operand_describe_like(indices, type, job->output);
    else
        operand_describe_vector(indices, type, indices->length);
    return AKD_OK;
}

static int64_t take_work(const struct job *job) {
    return job->input[TAKE_INDICES].bytes + 2 * job->output->bytes;
}

const struct operation_entry take_operation = {
    .name = "take",
    .inputs = OPERANDS("input", "indices"),
    .outputs = OPERANDS("output"),
    .one_pass = true,
    .work_bytes = take_work,
    .measure = measure_take,
};

const struct operation_entry take_along_operation = {
    .name = "take_along",
    .inputs = OPERANDS("input", "indices"),
    .outputs = OPERANDS("output"),
    .one_pass = true,
    .work_bytes = take_work,
    .measure = measure_take,
};

akd_status take_fail(const struct job *job, int64_t position, struct failure *failure) {
    return fail(failure, AKD_BAD_ARGUMENT,
                "indices[%" PRId64 "] is out of range: a row has %" PRId64 " elements", position,
                job->input->length);
}

static akd_status measure_runs(struct job *job, struct failure *failure) {
    int64_t capacity = job->output->length;
    TRY(job_check_flat(job, failure));
    TRY(job_check_count("capacity", capacity, 1, failure));
    operand_describe_vector(job->output, job->input->type, capacity);
    operand_describe_vector(&job->output[OUTPUT_INDICES], AKD_I64, capacity + 1);
    operand_describe_vector(&job->output[RUNS_COUNT], AKD_I64, 1);
    return AKD_OK;
}

/* Most inputs have few runs, whatever room there is for them. */
static int64_t runs_work(const struct job *job) {
    return job_has(job, JOB_UNPADDED) ? job->input->bytes : job_traffic(job);
}

const struct operation_entry runs_operation = {
    .name = "runs",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("keys", "offsets", "count"),
    .optional_outputs = 1 << OUTPUT_VALUES,
    .one_pass = true,
    .count_output = RUNS_COUNT,
    .flags = JOB_UNPADDED,
    .work_bytes = runs_work,
    .measure = measure_runs,
};
