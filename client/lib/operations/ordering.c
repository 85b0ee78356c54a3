/* Sort, argsort, sort-by-key, top-k and merge: each turns its arguments into a job. */
#include "operations/ordering.h"
#include "call.h"

static uint32_t order_flags(bool descending, bool nan_first) {
    return flag_if(descending, JOB_DESCENDING) | flag_if(nan_first, JOB_NAN_FIRST);
}

static akd_status build_sort(const void *given, struct call *call, struct failure *failure) {
    const akd_sort_args *args = given;
    TRY(call_begin(call, args, OPERATION_SORT, failure));
    call_by_groups(call, args->by);
    call->job.flags |= order_flags(args->descending, args->nan_first);
    call->job.output->data = args->output;
    return AKD_OK;
}

static akd_status build_argsort(const void *given, struct call *call, struct failure *failure) {
    const akd_argsort_args *args = given;
    TRY(call_begin(call, args, OPERATION_ARGSORT, failure));
    call_by_groups(call, args->by);
    call->job.flags |= order_flags(args->descending, args->nan_first);
    call->job.output[OUTPUT_INDICES].type = args->index_type;
    call->job.output[OUTPUT_INDICES].data = args->indices;
    return AKD_OK;
}

static akd_status build_sort_by_key(const void *given, struct call *call, struct failure *failure) {
    const akd_sort_by_key_args *args = given;
    TRY(call_begin(call, args, OPERATION_SORT_BY_KEY, failure));
    call_by_groups(call, args->by);
    struct job *job = &call->job;
    job->flags |= order_flags(args->descending, args->nan_first);
    job->input[SORT_PAYLOAD].item_bytes = (int64_t)args->value_size;
    job->input[SORT_PAYLOAD].data = (void *)args->values;
    job->output->data = args->sorted_keys;
    job->output[SORTED_PAYLOAD].data = args->sorted_values;
    return AKD_OK;
}

static akd_status build_topk(const void *given, struct call *call, struct failure *failure) {
    const akd_topk_args *args = given;
    TRY(call_begin(call, args, OPERATION_TOPK, failure));
    call_by_groups(call, args->by);
    struct job *job = &call->job;
    job->flags |= order_flags(!args->smallest, args->nan_first) |
                  flag_if(args->reverse, JOB_REVERSE) | flag_if(args->unsorted, JOB_UNSORTED) |
                  flag_if(args->ids, JOB_IDS);
    job->topk.k = args->k;
    job->output[OUTPUT_INDICES].type = args->index_type;
    job->input[TOPK_IDS].data = (void *)args->ids;
    job->output->data = args->values;
    job->output[OUTPUT_INDICES].data = args->indices;
    return AKD_OK;
}

static akd_status build_merge(const void *given, struct call *call, struct failure *failure) {
    const akd_merge_args *args = given;
    TRY(call_begin(call, args, OPERATION_MERGE, failure));
    struct job *job = &call->job;
    job->flags |= order_flags(args->descending, args->nan_first);
    job->output->data = args->output;
    call->scattered |= job->input->stride != 1;
    job_pack_strides(job);
    for (int at = 0; at < AKD_MERGE_OTHERS; at++) {
        job->input[at + 1] = operand_vector(0, args->others[at].data, args->others[at].length);
        job->input_count = args->others[at].length ? at + 2 : job->input_count;
    }
    return AKD_OK;
}

/* These define akd_sort and akd_submit_sort, and so on. */
PUBLIC_OPERATION(sort)
PUBLIC_OPERATION(argsort)
PUBLIC_OPERATION(sort_by_key)
PUBLIC_OPERATION(topk)
PUBLIC_OPERATION(merge)
