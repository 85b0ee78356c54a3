/* Exact nearest neighbours. */
#include "operations/nearest.h"

#include <inttypes.h>

#include "counts.h"
#include "operations.h"

static akd_status check_type(akd_type type, const char *name, struct failure *failure) {
    if (type == AKD_F32 || type == AKD_F16 || type == AKD_BF16)
        return AKD_OK;
    return fail(failure, AKD_BAD_TYPE, "the %s are %s, but must be f32, f16 or bf16", name,
                type_is_known(type) ? type_name(type) : "of no known type");
}

static akd_status check_sizes(const struct job *job, struct failure *failure) {
    if (job->inner != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "the vectors must lie along the input's last axis");
    if (job->length < 1 || job->length > NEAREST_MAX_DIMENSIONS)
        return fail(failure, job->length ? AKD_LIMIT : AKD_BAD_ARGUMENT,
                    "the vectors have %" PRId64 " dimensions, but must have from 1 to %d",
                    job->length, NEAREST_MAX_DIMENSIONS);
    if (job->outer > UINT32_MAX)
        return fail(failure, AKD_LIMIT, "there are %" PRId64 " vectors, past the limit of 2^32 - 1",
                    job->outer);
    if (job->k < 0 || job->k > job->outer)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "k is %" PRId64 ", but must be from 0 to the %" PRId64 " vectors", job->k,
                    job->outer);
    int64_t count = nearest_query_count(job);
    int64_t most = JOB_MAX_ELEMENTS / (job->k > job->length ? job->k : job->length);
    if (count < 0 || count > most)
        return fail(failure, count < 0 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                    "query_count is %" PRId64 ", but must be from 0 to %" PRId64, count, most);
    return AKD_OK;
}

static akd_status measure_nearest(struct job *job, struct failure *failure) {
    if (!job->extras || job->extras->count != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "nearest takes one number: the count of queries");
    if (job_has(job, NEAREST_COSINE) && job_has(job, NEAREST_L2))
        return fail(failure, AKD_BAD_ARGUMENT, "the metric is cosine or L2, not both");
    job->payload_type = job->payload_type ? job->payload_type : job->type;
    TRY(check_type(job->type, "vectors", failure));
    TRY(check_type(job->payload_type, "queries", failure));
    TRY(check_sizes(job, failure));
    TRY(job_check_index_type(job, 0, failure));
    if (job->index_type != AKD_I64)
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but nearest gives i64",
                    type_name(job->index_type));
    int64_t count = nearest_query_count(job);
    if (job_has(job, JOB_IDS))
        job_size_slot(job, SLOT_PAYLOAD, AKD_I64, job->outer);
    job_size_slot(job, SLOT_QUERIES, job->payload_type, count * job->length);
    job_size_slot(job, SLOT_RESULT, AKD_F32, count * job->k);
    job_size_slot(job, SLOT_INDICES, AKD_I64, count * job->k);
    return AKD_OK;
}

/* Each query as floats and as codes, its bookkeeping, and its best so far. */
static int64_t nearest_workspace(const struct job *job) {
    return nearest_query_count(job) * (job->length * 5 + 128) + job->bytes[SLOT_INDICES];
}

/* A round's ranks, and the lists of its top-k: k for each of a group of queries, and some more. */
static int64_t nearest_scratch(const struct job *job) {
    const int64_t round = NEAREST_ROUND_PAIRS, bytes_per_pair = 14, bytes_per_best = 128;
    int64_t queries = nearest_query_count(job);
    int64_t pairs = smaller(smaller(queries, round) * job->outer, larger(round, job->k));
    int64_t best = smaller(queries * job->k, round / 16 + job->k);
    return pairs * bytes_per_pair + best * bytes_per_best;
}

/* While a sort gets through a byte, a scan reads 4, or multiplies 128 pairs of elements. A small
 * job scores every pair exactly, which the constant stands for. */
static int64_t nearest_work(const struct job *job) {
    const double most = 0x1p56, constant = 8192;
    double products = (double)job_elements(job) * (double)nearest_query_count(job);
    double work = constant + (double)job->bytes[SLOT_INPUT] / 4 + products / 128 +
                  (double)job->bytes[SLOT_INDICES] * 8;
    return (int64_t)(work < most ? work : most);
}

const struct operation_entry nearest_operation = {
    .name = "nearest",
    .slot_names = {"input", [SLOT_PAYLOAD] = "ids", "queries", [SLOT_RESULT] = "scores", "indices"},
    .flags = JOB_IDS | NEAREST_COSINE | NEAREST_L2,
    .optional_slots = 1 << SLOT_RESULT | 1 << SLOT_INDICES,
    .shares_scans = true,
    .workspace_bytes = nearest_workspace,
    .scratch_bytes = nearest_scratch,
    .work_bytes = nearest_work,
    .measure = measure_nearest,
};
