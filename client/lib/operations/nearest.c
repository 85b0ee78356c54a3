/* Nearest neighbours: turns its arguments into a job. */
#include "operations/nearest.h"

#include <inttypes.h>

#include "array_check.h"
#include "arrays.h"
#include "call.h"
#include "operations.h"

static bool is_last_axis(const akd_rows *rows) {
    return rows->along_axis && (rows->axis == 1 || rows->axis == -1) && !rows->offsets &&
           !rows->count;
}

static akd_status describe_further(const akd_array *matrix, const char *name,
                                   const akd_array *first, struct operand *operand,
                                   struct failure *failure) {
    TRY(array_check(matrix, name, failure));
    if (matrix->rank != 2 || matrix->shape[1] != first->shape[1])
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`%s` must be a matrix with the input's %" PRId64 " columns", name,
                    first->shape[1]);
    if (matrix->type != first->type)
        return fail(failure, AKD_BAD_TYPE, "`%s` must have the input's type", name);
    struct job alone = {0};
    bool is_misaligned;
    TRY(array_to_job(matrix, (akd_rows[]){akd_axis(1)}, &alone, &is_misaligned, failure));
    if (is_misaligned)
        return fail(failure, AKD_BAD_ARGUMENT, "`%s` is not aligned to its elements", name);
    *operand = *alone.input;
    return AKD_OK;
}

static akd_status add_further(const akd_nearest_args *args, struct job *job,
                              struct failure *failure) {
    if (args->more_count < 0 || args->more_count > NEAREST_MAX_MORE)
        return fail(failure, args->more_count < 0 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                    "more_count is %" PRId64 ", but must be from 0 to %d", args->more_count,
                    NEAREST_MAX_MORE);
    if (args->more_count > 0 && !args->more)
        return fail(failure, AKD_BAD_ARGUMENT, "more_count is %" PRId64 ", but `more` is NULL",
                    args->more_count);
    job->input_count = NEAREST_MORE + (int)args->more_count;
    for (int at = NEAREST_MORE; at < job->input_count; at++)
        TRY(describe_further(&args->more[at - NEAREST_MORE],
                             job_operand_name(job, (enum slot)(SLOT_INPUT + at)), &args->input,
                             &job->input[at], failure));
    return AKD_OK;
}

static akd_status build_nearest(const void *given, struct call *call, struct failure *failure) {
    const akd_nearest_args *args = given;
    if (args->input.rank != 2)
        return fail(failure, AKD_BAD_ARGUMENT, "the input has rank %d, but must be a matrix",
                    args->input.rank);
    if (rows_are_set(&args->rows) && !is_last_axis(&args->rows))
        return fail(failure, AKD_BAD_ARGUMENT, "the vectors must lie along the input's last axis");
    if ((unsigned)args->metric > AKD_L2)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "metric is %d, but must be AKD_INNER_PRODUCT, AKD_COSINE or AKD_L2",
                    (int)args->metric);
    struct job_fields fields = *(const struct job_fields *)given;
    fields.rows = (akd_rows){.along_axis = true, .axis = 1};
    TRY(call_begin(call, &fields, OPERATION_NEAREST, failure));
    call->fields = given;

    struct job *job = &call->job;
    job->flags |= flag_if(args->metric == AKD_COSINE, NEAREST_COSINE) |
                  flag_if(args->metric == AKD_L2, NEAREST_L2) | flag_if(args->ids, JOB_IDS) |
                  flag_if(args->mask, NEAREST_MASKED);
    job->topk.k = args->k;
    job->input[NEAREST_QUERIES].type = args->query_type;
    job->input[NEAREST_QUERIES].outer = args->query_count;
    job->input[NEAREST_IDS].data = (void *)args->ids;
    job->input[NEAREST_QUERIES].data = (void *)args->queries;
    job->input[NEAREST_MASK].data = (void *)args->mask;
    job->output->data = args->scores;
    job->output[OUTPUT_INDICES].data = args->indices;
    return add_further(args, job, failure);
}

PUBLIC_OPERATION(nearest)
