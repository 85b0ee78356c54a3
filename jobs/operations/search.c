/* Searchsorted, take, runs and lexsort. */
#include "operations/search.h"

#include <inttypes.h>

#include "job_check.h"

static akd_status check_flat(const struct job *job, struct failure *failure) {
    if (job->outer != 1 || job->inner != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "%s takes the flat array, and no axis",
                    operations[job->operation]->name);
    return AKD_OK;
}

/* `k` is their number, in each of `rows` results. */
static akd_status check_count(const struct job *job, const char *name, int64_t rows,
                              struct failure *failure) {
    int64_t total;
    if (job->k < 0 || __builtin_mul_overflow(job->k, rows ? rows : 1, &total) ||
        total > JOB_MAX_ELEMENTS)
        return fail(failure, job->k < 0 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                    "%s is %" PRId64 ", but there may be from 0 to 2^40 results", name, job->k);
    return AKD_OK;
}

static akd_status measure_searchsorted(struct job *job, struct failure *failure) {
    TRY(check_flat(job, failure));
    TRY(check_count(job, "query_count", 1, failure));
    TRY(job_check_index_type(job, job->length, failure));
    akd_type queries = job->payload_type = job->payload_type ? job->payload_type : job->type;
    if (!type_is_known(queries))
        return fail(failure, AKD_BAD_TYPE, "query_type %u is not a type", queries);
    if ((queries == AKD_TIME) != (job->type == AKD_TIME))
        return fail(failure, AKD_BAD_TYPE, "queries of type %s cannot be compared with %s",
                    type_name(queries), type_name(job->type));
    job_size_slot(job, SLOT_PAYLOAD, queries, job->k);
    job_size_slot(job, SLOT_INDICES, job->index_type, job->k);
    return AKD_OK;
}

/* A query costs about a third of what sorting an element does. */
static int64_t search_work(const struct job *job) {
    return job->bytes[SLOT_PAYLOAD];
}

static int64_t search_workspace(const struct job *job) {
    return job->bytes[SLOT_INPUT] / 4 < 64 * job->bytes[SLOT_PAYLOAD] ? job->bytes[SLOT_INPUT] / 4
                                                                      : 0;
}

const struct operation_entry searchsorted_operation = {
    .name = "searchsorted",
    .slot_names = {"input", [SLOT_PAYLOAD] = "queries", [SLOT_INDICES] = "indices"},
    .flags = SEARCH_RIGHT,
    .one_pass = true,
    .workspace_bytes = search_workspace,
    .work_bytes = search_work,
    .measure = measure_searchsorted,
};

static akd_status measure_take(struct job *job, struct failure *failure) {
    TRY(check_count(job, "count", job_rows(job), failure));
    akd_type indices = job->payload_type = job->payload_type ? job->payload_type : AKD_I64;
    if (!type_is_known(indices) || !type_is_integer(indices))
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but must be a type of integer",
                    type_is_known(indices) ? type_name(indices) : "unknown");
    job_size_slot(job, SLOT_PAYLOAD, indices, job->k);
    job_size_slot(job, SLOT_RESULT, job->type, job_rows(job) * job->k);
    return AKD_OK;
}

static int64_t take_work(const struct job *job) {
    return job->bytes[SLOT_PAYLOAD] + 2 * job->bytes[SLOT_RESULT];
}

int64_t take_packed_bytes(const struct job *job) {
    /* A row that spans less stays in the second cache as it is. */
    const int64_t least_span_bytes = 1 << 20;
    bool repays = job_rows(job) == 1 && (job->stride > 1 || job->stride < -1) &&
                  job->bytes[SLOT_INPUT] >= least_span_bytes && 2 * job->k >= job->length;
    return repays ? job->length * type_size(job->type) : 0;
}

const struct operation_entry take_operation = {
    .name = "take",
    .slot_names = {"input", [SLOT_PAYLOAD] = "indices", [SLOT_RESULT] = "output"},
    .one_pass = true,
    .workspace_bytes = take_packed_bytes,
    .work_bytes = take_work,
    .measure = measure_take,
};

akd_status take_fail(const struct job *job, int64_t position, struct failure *failure) {
    return fail(failure, AKD_BAD_ARGUMENT,
                "indices[%" PRId64 "] is out of range: a row has %" PRId64 " elements", position,
                job->length);
}

static akd_status measure_runs(struct job *job, struct failure *failure) {
    TRY(check_flat(job, failure));
    TRY(check_count(job, "capacity", 1, failure));
    job_size_slot(job, SLOT_RESULT, job->type, job->k);
    job_size_slot(job, SLOT_INDICES, AKD_I64, job->k + 1);
    job_size_slot(job, SLOT_RUN_COUNT, AKD_I64, 1);
    return AKD_OK;
}

static int64_t runs_workspace(const struct job *job) {
    return job->length / 8;
}

const struct operation_entry runs_operation = {
    .name = "runs",
    .slot_names = {"input", [SLOT_RESULT] = "keys", "offsets", "count"},
    .optional_slots = 1 << SLOT_RESULT,
    .one_pass = true,
    .workspace_bytes = runs_workspace,
    .measure = measure_runs,
};

static akd_status measure_lexsort(struct job *job, struct failure *failure) {
    TRY(check_flat(job, failure));
    TRY(job_check_index_type(job, job->length - 1, failure));
    if (lexsort_key_count(job) > JOB_MAX_ARRAYS)
        return fail(failure, AKD_LIMIT, "lexsort takes %d keys, and no more", JOB_MAX_ARRAYS);
    for (int key = 1; key < lexsort_key_count(job); key++) {
        int64_t type = job->extras->numbers[key - 1];
        if (type < TYPE_FIRST || type >= TYPE_END)
            return fail(failure, AKD_BAD_TYPE, "key %d has the type %" PRId64 ", which is unknown",
                        key, type);
        job_size_slot(job, job_array_slot(key), (akd_type)type, job->length);
    }
    job_size_slot(job, SLOT_INDICES, job->index_type, job->length);
    return AKD_OK;
}

/* Two orders and a key, beside a sort's own keys and values. */
static int64_t lexsort_workspace(const struct job *job) {
    return job->length * 7 * type_size(AKD_I64);
}

const struct operation_entry lexsort_operation = {
    .name = "lexsort",
    .slot_names = {"input", "offsets", "keys[0]", "keys[1]", "keys[2]", "keys[3]", "keys[4]",
                   "keys[5]", "keys[6]", [SLOT_INDICES] = "indices"},
    .flags = JOB_RAGGED | JOB_DESCENDING | JOB_NAN_FIRST,
    .workspace_bytes = lexsort_workspace,
    .measure = measure_lexsort,
};

struct job lexsort_stage(const struct job *job, int stage) {
    int key = (stage + 1) / 2;
    struct job part = {.operation = stage == 0  ? OPERATION_ARGSORT
                                    : stage % 2 ? OPERATION_TAKE
                                                : OPERATION_SORT_BY_KEY,
                       .flags = stage % 2 ? 0 : job->flags,
                       .type = job_slot_type(job, job_array_slot(key)),
                       .index_type = job->index_type,
                       .payload_type = job->index_type,
                       .outer = 1,
                       .length = job->length,
                       .inner = 1,
                       .stride = stage == 0 ? job->stride : 1,
                       .ragged_rows = job->ragged_rows,
                       .k = stage % 2 ? job->length : 0,
                       .payload_size = type_size(job->index_type),
                       .data[SLOT_OFFSETS] = job->data[SLOT_OFFSETS]};
    job_check(&part, &(struct failure){0});
    return part;
}
