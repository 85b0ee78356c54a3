/* Searchsorted, the takes, runs and lexsort: each turns its arguments into a job. */
#include "operations/search.h"

#include "call.h"
#include "operations/ordering.h"

static akd_status build_searchsorted(const void *given, struct call *call,
                                     struct failure *failure) {
    const akd_searchsorted_args *args = given;
    TRY(call_begin(call, args, OPERATION_SEARCHSORTED, failure));
    struct job *job = &call->job;
    job->flags |= flag_if(args->right, SEARCH_RIGHT);
    job->input[SEARCH_QUERIES].length = args->query_count;
    job->input[SEARCH_QUERIES].type = args->query_type;
    job->output[OUTPUT_INDICES].type = args->index_type;
    job->input[SEARCH_QUERIES].data = (void *)args->queries;
    job->output[OUTPUT_INDICES].data = args->indices;
    return AKD_OK;
}

static akd_status build_take(const void *given, struct call *call, struct failure *failure) {
    const akd_take_args *args = given;
    TRY(call_begin(call, args, OPERATION_TAKE, failure));
    call->job.input[TAKE_INDICES] = operand_vector(args->index_type, args->indices, args->count);
    call->job.output->data = args->output;
    return AKD_OK;
}

static akd_status build_take_along(const void *given, struct call *call, struct failure *failure) {
    const akd_take_along_args *args = given;
    TRY(call_begin(call, args, OPERATION_TAKE_ALONG, failure));
    call->job.input[TAKE_INDICES] = operand_vector(args->index_type, args->indices, args->count);
    call->job.output->data = args->output;
    return AKD_OK;
}

static akd_status build_runs(const void *given, struct call *call, struct failure *failure) {
    const akd_runs_args *args = given;
    TRY(call_begin(call, args, OPERATION_RUNS, failure));
    struct job *job = &call->job;
    job->flags |= flag_if(args->unpadded, JOB_UNPADDED);
    job->output->length = args->capacity;
    job->output->data = args->keys;
    job->output[OUTPUT_INDICES].data = args->offsets;
    job->output[RUNS_COUNT].data = args->count;
    return AKD_OK;
}

static akd_status build_lexsort(const void *given, struct call *call, struct failure *failure) {
    const akd_lexsort_args *args = given;
    TRY(call_begin(call, args, OPERATION_LEXSORT, failure));
    struct job *job = &call->job;
    job->flags |=
        flag_if(args->descending, JOB_DESCENDING) | flag_if(args->nan_first, JOB_NAN_FIRST);
    job->output[OUTPUT_INDICES].type = args->index_type;
    job->output[OUTPUT_INDICES].data = args->indices;
    job->flags |= flag_if(args->input_is_order, LEXSORT_CONTINUES) |
                  flag_if(args->reverse_input, LEXSORT_REVERSES(0));
    job->input_count = 1;
    for (int at = 0; at < AKD_LEXSORT_KEYS; at++) {
        if (!args->keys[at].type && !args->keys[at].data && !args->reverse_keys[at])
            continue;
        if (at >= job->input_count)
            return fail(failure, AKD_BAD_ARGUMENT, "keys[%d] is set, but keys[%d] is not", at,
                        at - 1);
        job->flags |= flag_if(args->reverse_keys[at], LEXSORT_REVERSES(job->input_count));
        job->input[job->input_count++] =
            operand_vector(args->keys[at].type, args->keys[at].data, 0);
    }
    return AKD_OK;
}

PUBLIC_OPERATION(searchsorted)
PUBLIC_OPERATION(take)
PUBLIC_OPERATION(take_along)
PUBLIC_OPERATION(runs)
PUBLIC_OPERATION(lexsort)
