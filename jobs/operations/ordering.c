/* Sort, argsort, sort-by-key and top-k. */
#include "operations/ordering.h"

#include <inttypes.h>

#include "operations.h"

static akd_status measure_sort(struct job *job, struct failure *failure) {
    (void)failure;
    operand_describe_like(job->output, job->input->type, job->input);
    return AKD_OK;
}

static akd_status measure_argsort(struct job *job, struct failure *failure) {
    struct operand *indices = &job->output[OUTPUT_INDICES];
    TRY(job_check_index_type(job, job->input->length - 1, failure));
    operand_describe_like(indices, indices->type, job->input);
    return AKD_OK;
}

static akd_status measure_sort_by_key(struct job *job, struct failure *failure) {
    const struct operand *keys = job->input;
    int64_t size = job->input[SORT_PAYLOAD].item_bytes;
    if (size < 1 || size > JOB_MAX_PAYLOAD_SIZE)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "value_size is %" PRId64 ", but must be from 1 to %" PRId64 " bytes", size,
                    JOB_MAX_PAYLOAD_SIZE);
    /* Plain bytes, whatever types a request gave them. */
    job->input[SORT_PAYLOAD].type = job->output[SORTED_PAYLOAD].type = AKD_DEFAULT_TYPE;
    operand_describe_items(&job->input[SORT_PAYLOAD], size, 1, keys->outer, keys->length,
                           keys->inner);
    operand_describe_items(&job->output[SORTED_PAYLOAD], size, 1, keys->outer, keys->length,
                           keys->inner);
    return measure_sort(job, failure);
}

static akd_status measure_topk(struct job *job, struct failure *failure) {
    const struct operand *input = job->input;
    struct operand *indices = &job->output[OUTPUT_INDICES];
    bool ragged = job_has(job, JOB_RAGGED);
    int64_t k = job->topk.k, count;
    if (k < 0)
        return fail(failure, AKD_BAD_ARGUMENT, "k is %" PRId64 ", but must not be negative", k);
    if (!ragged && k > input->length)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "k is %" PRId64 ", but a row has only %" PRId64 " elements", k, input->length);
    if (__builtin_mul_overflow(job_rows(job), k, &count) || count > JOB_MAX_ELEMENTS)
        return fail(failure, AKD_LIMIT,
                    "k is %" PRId64 ", which over %" PRId64
                    " rows passes the limit of 2^40 results",
                    k, job_rows(job));
    TRY(job_check_index_type(job, input->length - 1, failure));
    if (job_has(job, JOB_IDS) && indices->type != AKD_I64)
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but ids come back as i64",
                    type_name(indices->type));
    if (ragged && type_format(indices->type).kind != KIND_SIGNED)
        return fail(failure, AKD_BAD_TYPE,
                    "index_type is %s, but must be signed: short ragged rows are padded with -1",
                    type_name(indices->type));
    if (job_has(job, JOB_IDS))
        operand_describe_like(&job->input[TOPK_IDS], AKD_I64, input);
    operand_describe(job->output, input->type, job_outer_rows(job), k, input->inner);
    operand_describe_like(indices, indices->type, job->output);
    return AKD_OK;
}

enum {
    ORDER_FLAGS = JOB_RAGGED | JOB_GROUPED | JOB_DESCENDING | JOB_NAN_FIRST
};

const struct operation_entry sort_operation = {
    .name = "sort",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("output"),
    .flags = ORDER_FLAGS,
    .is_row_wise = true,
    .measure = measure_sort,
};

const struct operation_entry argsort_operation = {
    .name = "argsort",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS(NULL, "indices"),
    .flags = ORDER_FLAGS,
    .is_row_wise = true,
    .measure = measure_argsort,
};

const struct operation_entry sort_by_key_operation = {
    .name = "sort_by_key",
    .inputs = OPERANDS("input", "values"),
    .outputs = OPERANDS("sorted_keys", NULL, "sorted_values"),
    .flags = ORDER_FLAGS,
    .optional_outputs = 1 << OUTPUT_VALUES,
    .is_row_wise = true,
    .measure = measure_sort_by_key,
};

const struct operation_entry topk_operation = {
    .name = "topk",
    .inputs = OPERANDS("input", "ids"),
    .outputs = OPERANDS("values", "indices"),
    .flags = ORDER_FLAGS | JOB_REVERSE | JOB_UNSORTED | JOB_IDS,
    .optional_outputs = 1 << OUTPUT_VALUES | 1 << OUTPUT_INDICES,
    .one_pass = true,
    .is_row_wise = true,
    .measure = measure_topk,
};
