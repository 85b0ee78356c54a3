/* Sort, argsort, sort-by-key and top-k. */
#include <inttypes.h>

#include "counts.h"
#include "operations.h"

static akd_status measure_sort(struct job *job, struct failure *failure) {
    (void)failure;
    job_size_slot(job, SLOT_RESULT, job->type, job_elements(job));
    return AKD_OK;
}

static akd_status measure_argsort(struct job *job, struct failure *failure) {
    TRY(job_check_index_type(job, job->length - 1, failure));
    job_size_slot(job, SLOT_INDICES, job->index_type, job_elements(job));
    return AKD_OK;
}

static akd_status measure_sort_by_key(struct job *job, struct failure *failure) {
    if (job->payload_size < 1 || job->payload_size > JOB_MAX_PAYLOAD_SIZE)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "value_size is %" PRId64 ", but must be from 1 to %" PRId64 " bytes",
                    job->payload_size, JOB_MAX_PAYLOAD_SIZE);
    job->bytes[SLOT_PAYLOAD] = job_elements(job) * job->payload_size;
    job->bytes[SLOT_SORTED_PAYLOAD] = job->bytes[SLOT_PAYLOAD];
    return measure_sort(job, failure);
}

static akd_status measure_topk(struct job *job, struct failure *failure) {
    bool ragged = job_has(job, JOB_RAGGED);
    if (job->k < 0)
        return fail(failure, AKD_BAD_ARGUMENT, "k is %" PRId64 ", but must not be negative",
                    job->k);
    if (!ragged && job->k > job->length)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "k is %" PRId64 ", but a row has only %" PRId64 " elements", job->k,
                    job->length);
    int64_t count;
    if (__builtin_mul_overflow(job_rows(job), job->k, &count) || count > JOB_MAX_ELEMENTS)
        return fail(failure, AKD_LIMIT,
                    "k is %" PRId64 ", which over %" PRId64
                    " rows passes the limit of 2^40 results",
                    job->k, job_rows(job));
    TRY(job_check_index_type(job, job->length - 1, failure));
    if (job_has(job, JOB_IDS) && job->index_type != AKD_I64)
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but ids come back as i64",
                    type_name(job->index_type));
    if (ragged && type_format(job->index_type).kind != KIND_SIGNED)
        return fail(failure, AKD_BAD_TYPE,
                    "index_type is %s, but must be signed: short ragged rows are padded with -1",
                    type_name(job->index_type));
    if (job_has(job, JOB_IDS))
        job_size_slot(job, SLOT_PAYLOAD, AKD_I64, job_elements(job));
    job_size_slot(job, SLOT_RESULT, job->type, count);
    job_size_slot(job, SLOT_INDICES, job->index_type, count);
    return AKD_OK;
}

/* A pair of key and tag has halves of 4 or 8 bytes, which can be more than the operands have. */
static int64_t stable_sort_workspace(const struct job *job) {
    int64_t value_size = job->operation == OPERATION_SORT_BY_KEY ? job->payload_size : 0;
    bool is_wide = type_size(job->type) > 4 || value_size == 8 || job->length > UINT32_MAX;
    int64_t places = value_size & (value_size - 1) ? 4 : 0;
    return larger(job_traffic(job), job_elements(job) * ((is_wide ? 16 : 8) + places));
}

/* Two planes of keys and their tags, the places of values that follow later, and copies of rows
 * that must be transposed. */
static int64_t sort_scratch(const struct job *job) {
    int64_t key = type_size(job->type), tag = job->operation == OPERATION_SORT ? 0 : 4;
    int64_t places = job->operation == OPERATION_SORT_BY_KEY ? tag : 0;
    int64_t planes = job->stride == 1 && job->inner == 1 ? 2 : 4;
    return job_elements(job) * (planes * (key + tag) + places + 2);
}

/* A long or interleaved row has a list of the elements that pass a sampled threshold, and sorts
 * that. */
static int64_t topk_scratch(const struct job *job) {
    const int64_t block_length = 1024, bytes_per_survivor = type_size(job->type) == 8 ? 68 : 38;
    int64_t survivors = job_rows(job) * (2 * job->k + 256) + job_elements(job) / 16;
    if (job->length <= block_length && job->stride == 1)
        return 0;
    return smaller(survivors, job_elements(job)) * bytes_per_survivor;
}

enum {
    ORDER_FLAGS = JOB_RAGGED | JOB_DESCENDING | JOB_NAN_FIRST
};

const struct operation_entry sort_operation = {
    .name = "sort",
    .slot_names = {"input", "offsets", [SLOT_RESULT] = "output"},
    .flags = ORDER_FLAGS,
    .is_row_wise = true,
    .scratch_bytes = sort_scratch,
    .measure = measure_sort,
};

const struct operation_entry argsort_operation = {
    .name = "argsort",
    .slot_names = {"input", "offsets", [SLOT_INDICES] = "indices"},
    .flags = ORDER_FLAGS,
    .is_row_wise = true,
    .workspace_bytes = stable_sort_workspace,
    .scratch_bytes = sort_scratch,
    .measure = measure_argsort,
};

const struct operation_entry sort_by_key_operation = {
    .name = "sort_by_key",
    .slot_names =
        {"input", "offsets",
         "values", [SLOT_RESULT] = "sorted_keys", [SLOT_SORTED_PAYLOAD] = "sorted_values"},
    .flags = ORDER_FLAGS,
    .optional_slots = 1 << SLOT_RESULT,
    .is_row_wise = true,
    .workspace_bytes = stable_sort_workspace,
    .scratch_bytes = sort_scratch,
    .measure = measure_sort_by_key,
};

const struct operation_entry topk_operation = {
    .name = "topk",
    .slot_names = {"input", "offsets", "ids", [SLOT_RESULT] = "values", "indices"},
    .flags = ORDER_FLAGS | JOB_REVERSE | JOB_UNSORTED | JOB_IDS,
    .optional_slots = 1 << SLOT_RESULT | 1 << SLOT_INDICES,
    .one_pass = true,
    .is_row_wise = true,
    .scratch_bytes = topk_scratch,
    .measure = measure_topk,
};
