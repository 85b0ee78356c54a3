/* Nearest neighbours: turns its arguments into a job. */
#include "operations/nearest.h"

#include "array_check.h"
#include "call.h"

static bool is_last_axis(const akd_rows *rows) {
    return rows->along_axis && (rows->axis == 1 || rows->axis == -1) && !rows->offsets &&
           !rows->count;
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
                  flag_if(args->metric == AKD_L2, NEAREST_L2) | flag_if(args->ids, JOB_IDS);
    job->topk.k = args->k;
    job->input[NEAREST_QUERIES].type = args->query_type;
    job->input[NEAREST_QUERIES].outer = args->query_count;
    job->input[NEAREST_IDS].data = (void *)args->ids;
    job->input[NEAREST_QUERIES].data = (void *)args->queries;
    job->output->data = args->scores;
    job->output[OUTPUT_INDICES].data = args->indices;
    return AKD_OK;
}

PUBLIC_OPERATION(nearest)
