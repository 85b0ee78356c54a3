/* A reduction's or a scan's arguments, as a job. */
#include <string.h>

#include "call.h"
#include "operations/scan.h"

void reduce_args_to_job(const akd_reduce_args *args, struct job *job) {
    job->flags |= flag_if(args->skip_nan, JOB_SKIP_NAN) | flag_if(args->wrap, JOB_WRAP) |
                  flag_if(args->initial, JOB_INITIAL);
    job->reduce.reduction = args->reduction;
    job->output->type = args->result_type
                            ? args->result_type
                            : akd_result_type(job->reduce.reduction, job->input->type);
    if (args->initial)
        memcpy(&job->reduce.initial, args->initial, akd_type_size(job_initial_type(job)));
}

static akd_status build_reduce(const void *given, struct call *call, struct failure *failure) {
    const akd_reduce_args *args = given;
    TRY(call_begin(call, args, OPERATION_REDUCE, failure));
    call_by_groups(call, args->by);
    reduce_args_to_job(args, &call->job);
    call->job.output->data = args->output;
    return AKD_OK;
}

static akd_status build_scan(const void *given, struct call *call, struct failure *failure) {
    const akd_scan_args *args = given;
    TRY(call_begin(call, args, OPERATION_SCAN, failure));
    call_by_groups(call, args->by);
    reduce_args_to_job(&(akd_reduce_args){.reduction = args->reduction,
                                          .skip_nan = args->skip_nan,
                                          .wrap = args->wrap,
                                          .result_type = args->result_type,
                                          .initial = args->initial},
                       &call->job);
    call->job.flags |= flag_if(args->exclusive, SCAN_EXCLUSIVE);
    call->job.output->data = args->output;
    return AKD_OK;
}

PUBLIC_OPERATION(reduce)
PUBLIC_OPERATION(scan)
