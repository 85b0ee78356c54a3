/* Sort, argsort, sort-by-key and top-k: each turns its arguments into a job. */
#include "call.h"

static uint32_t order_flags(bool descending, bool nan_first) {
    return flag_if(descending, JOB_DESCENDING) | flag_if(nan_first, JOB_NAN_FIRST);
}

static akd_status build_sort(const void *given, struct call *call, struct failure *failure) {
    const akd_sort_args *args = given;
    TRY(call_begin(call, args, OPERATION_SORT, failure));
    call->job.flags |= order_flags(args->descending, args->nan_first);
    call->job.data[SLOT_RESULT] = args->output;
    return AKD_OK;
}

static akd_status build_argsort(const void *given, struct call *call, struct failure *failure) {
    const akd_argsort_args *args = given;
    TRY(call_begin(call, args, OPERATION_ARGSORT, failure));
    call->job.flags |= order_flags(args->descending, args->nan_first);
    call->job.index_type = args->index_type;
    call->job.data[SLOT_INDICES] = args->indices;
    return AKD_OK;
}

static akd_status build_sort_by_key(const void *given, struct call *call, struct failure *failure) {
    const akd_sort_by_key_args *args = given;
    TRY(call_begin(call, args, OPERATION_SORT_BY_KEY, failure));
    struct job *job = &call->job;
    job->flags |= order_flags(args->descending, args->nan_first);
    job->payload_size = (int64_t)args->value_size;
    job->data[SLOT_PAYLOAD] = (void *)args->values;
    job->data[SLOT_RESULT] = args->sorted_keys;
    job->data[SLOT_SORTED_PAYLOAD] = args->sorted_values;
    return AKD_OK;
}

static akd_status build_topk(const void *given, struct call *call, struct failure *failure) {
    const akd_topk_args *args = given;
    TRY(call_begin(call, args, OPERATION_TOPK, failure));
    struct job *job = &call->job;
    job->flags |= order_flags(!args->smallest, args->nan_first) |
                  flag_if(args->reverse, JOB_REVERSE) | flag_if(args->unsorted, JOB_UNSORTED) |
                  flag_if(args->ids, JOB_IDS);
    job->k = args->k;
    job->index_type = args->index_type;
    job->data[SLOT_PAYLOAD] = (void *)args->ids;
    job->data[SLOT_RESULT] = args->values;
    job->data[SLOT_INDICES] = args->indices;
    return AKD_OK;
}

PUBLIC_OPERATION(sort)
PUBLIC_OPERATION(argsort)
PUBLIC_OPERATION(sort_by_key)
PUBLIC_OPERATION(topk)
