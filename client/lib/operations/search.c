/* Searchsorted, take, runs and lexsort: each turns its arguments into a job. */
#include "operations/search.h"

#include "call.h"

static akd_status build_searchsorted(const void *given, struct call *call,
                                     struct failure *failure) {
    const akd_searchsorted_args *args = given;
    TRY(call_begin(call, args, OPERATION_SEARCHSORTED, failure));
    struct job *job = &call->job;
    job->flags |= flag_if(args->right, SEARCH_RIGHT);
    job->k = args->query_count;
    job->payload_type = args->query_type;
    job->index_type = args->index_type;
    job->data[SLOT_PAYLOAD] = (void *)args->queries;
    job->data[SLOT_INDICES] = args->indices;
    return AKD_OK;
}

static akd_status build_take(const void *given, struct call *call, struct failure *failure) {
    const akd_take_args *args = given;
    TRY(call_begin(call, args, OPERATION_TAKE, failure));
    struct job *job = &call->job;
    job->k = args->count;
    job->payload_type = args->index_type;
    job->data[SLOT_PAYLOAD] = (void *)args->indices;
    job->data[SLOT_RESULT] = args->output;
    return AKD_OK;
}

static akd_status build_runs(const void *given, struct call *call, struct failure *failure) {
    const akd_runs_args *args = given;
    TRY(call_begin(call, args, OPERATION_RUNS, failure));
    struct job *job = &call->job;
    job->k = args->capacity;
    job->data[SLOT_RESULT] = args->keys;
    job->data[SLOT_INDICES] = args->offsets;
    job->data[SLOT_RUN_COUNT] = args->count;
    return AKD_OK;
}

static akd_status build_lexsort(const void *given, struct call *call, struct failure *failure) {
    const akd_lexsort_args *args = given;
    TRY(call_begin(call, args, OPERATION_LEXSORT, failure));
    struct job *job = &call->job;
    job->flags |=
        flag_if(args->descending, JOB_DESCENDING) | flag_if(args->nan_first, JOB_NAN_FIRST);
    job->index_type = args->index_type;
    job->data[SLOT_INDICES] = args->indices;
    job->extras = &call->extras;
    call->extras.text[0] = '\0';
    call->extras.count = 0;
    for (int at = 0; at < AKD_LEXSORT_KEYS; at++) {
        if (!args->keys[at].type && !args->keys[at].data)
            continue;
        if (at > call->extras.count)
            return fail(failure, AKD_BAD_ARGUMENT, "keys[%d] is set, but keys[%d] is not", at,
                        at - 1);
        call->extras.numbers[call->extras.count++] = args->keys[at].type;
        job->data[job_array_slot(at + 1)] = (void *)args->keys[at].data;
    }
    return AKD_OK;
}

PUBLIC_OPERATION(searchsorted)
PUBLIC_OPERATION(take)
PUBLIC_OPERATION(runs)
PUBLIC_OPERATION(lexsort)
