/* Exact nearest neighbours. */
#include "operations/nearest.h"

#include <inttypes.h>

#include "counts.h"
#include "operations.h"

static akd_status check_type(akd_type type, const char *name, struct failure *failure) {
    if (type_is_known(type) && (type_is_float(type) || type == AKD_I8 || type == AKD_U8))
        return AKD_OK;
    return fail(failure, AKD_BAD_TYPE, "the %s are %s, but must be floats, i8 or u8", name,
                type_is_known(type) ? type_name(type) : "of no known type");
}

static akd_status measure_matrices(struct job *job, struct failure *failure) {
    if (job->input->inner != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "the vectors must lie along the input's last axis");
    if (job->input->length < 1 || job->input->length > NEAREST_MAX_DIMENSIONS)
        return fail(failure, job->input->length ? AKD_LIMIT : AKD_BAD_ARGUMENT,
                    "the vectors have %" PRId64 " dimensions, but must have from 1 to %d",
                    job->input->length, NEAREST_MAX_DIMENSIONS);
    job->input_count = (int)larger(job->input_count, NEAREST_MORE);
    for (int at = NEAREST_MORE; at < job->input_count; at++) {
        struct operand *matrix = &job->input[at];
        const char *name = job_operand_name(job, (enum slot)(SLOT_INPUT + at));
        if (matrix->outer < 0 || matrix->outer > JOB_MAX_ELEMENTS / job->input->length)
            return fail(failure, matrix->outer < 0 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                        "`%s` has %" PRId64 " rows, but may have from 0 to 2^40 elements", name,
                        matrix->outer);
        matrix->type = job->input->type;
        matrix->length = job->input->length;
        matrix->inner = 1;
        TRY(operand_measure_strided(matrix, name, failure));
    }
    return AKD_OK;
}

static akd_status check_counts(const struct job *job, struct failure *failure) {
    int64_t vectors = nearest_vector_count(job);
    if (vectors > UINT32_MAX)
        return fail(failure, AKD_LIMIT, "there are %" PRId64 " vectors, past the limit of 2^32 - 1",
                    vectors);
    if (job_has(job, NEAREST_MASKED))
        TRY(job_check_count("k", job->topk.k, 1, failure));
    else if (job->topk.k < 0 || job->topk.k > vectors)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "k is %" PRId64 ", but must be from 0 to the %" PRId64 " vectors", job->topk.k,
                    vectors);
    int64_t count = nearest_query_count(job);
    int64_t most = JOB_MAX_ELEMENTS / larger(job->topk.k, job->input->length);
    if (count < 0 || count > most)
        return fail(failure, count < 0 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                    "query_count is %" PRId64 ", but must be from 0 to %" PRId64, count, most);
    return AKD_OK;
}

static akd_status measure_nearest(struct job *job, struct failure *failure) {
    struct operand *queries = &job->input[NEAREST_QUERIES];
    if (job_has(job, NEAREST_COSINE) && job_has(job, NEAREST_L2))
        return fail(failure, AKD_BAD_ARGUMENT, "the metric is cosine or L2, not both");
    queries->type = queries->type ? queries->type : job->input->type;
    TRY(check_type(job->input->type, "vectors", failure));
    TRY(check_type(queries->type, "queries", failure));
    TRY(measure_matrices(job, failure));
    TRY(check_counts(job, failure));
    TRY(job_check_index_type(job, 0, failure));
    if (job->output[OUTPUT_INDICES].type != AKD_I64)
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but nearest gives i64",
                    type_name(job->output[OUTPUT_INDICES].type));
    if (job_has(job, JOB_IDS))
        operand_describe_vector(&job->input[NEAREST_IDS], AKD_I64, nearest_vector_count(job));
    if (job_has(job, NEAREST_MASKED))
        operand_describe_vector(&job->input[NEAREST_MASK], AKD_BOOL, nearest_vector_count(job));
    operand_describe(queries, queries->type, queries->outer, job->input->length, 1);
    operand_describe(job->output, AKD_F32, queries->outer, job->topk.k, 1);
    operand_describe_like(&job->output[OUTPUT_INDICES], AKD_I64, job->output);
    return AKD_OK;
}

/* While a sort gets through a byte, a scan reads 4, or multiplies 128 pairs of elements. A small
 * job scores every pair exactly, which the constant stands for. */
static int64_t nearest_work(const struct job *job) {
    const double most = 0x1p56, constant = 8192;
    double bytes = 0, elements = (double)(nearest_vector_count(job) * job->input->length);
    for (int matrix = 0; matrix < nearest_matrix_count(job); matrix++)
        bytes += (double)job->input[nearest_matrix_input(matrix)].bytes;
    double work = constant + bytes / 4 + elements * (double)nearest_query_count(job) / 128 +
                  (double)job->output[OUTPUT_INDICES].bytes * 8;
    return (int64_t)(work < most ? work : most);
}

/* With more queries than these, a scan no longer waits for memory. */
static const struct shared_scan shared_scan = {
    .common_inputs = 1 | 1 << NEAREST_IDS | ((1 << NEAREST_MAX_MORE) - 1) << NEAREST_MORE,
    .query_input = NEAREST_QUERIES,
    .mask_input = NEAREST_MASK,
    .mask_flag = NEAREST_MASKED,
    .most_job_queries = 16,
    .most_batch_queries = 64};

const struct operation_entry nearest_operation = {
    .name = "nearest",
    .inputs =
        OPERANDS("input", "ids", "queries", "mask", "more[0]", "more[1]", "more[2]", "more[3]"),
    .outputs = OPERANDS("scores", "indices"),
    .takes_input_list = true,
    .flags = JOB_IDS | NEAREST_COSINE | NEAREST_L2 | NEAREST_MASKED,
    .optional_outputs = 1 << OUTPUT_VALUES | 1 << OUTPUT_INDICES,
    .shared_scan = &shared_scan,
    .work_bytes = nearest_work,
    .measure = measure_nearest,
};
