#include "gpu/workloads.h"

#include "job_check.h"

#define SORT(keys) .operation = OPERATION_SORT, .input[0].type = (keys)
#define ARGSORT(keys, indices)                               \
    .operation = OPERATION_ARGSORT, .input[0].type = (keys), \
    .output[OUTPUT_INDICES].type = (indices)
#define TOPK(keys, count)                                                          \
    .operation = OPERATION_TOPK, .flags = JOB_DESCENDING, .input[0].type = (keys), \
    .output[OUTPUT_INDICES].type = AKD_I64, .topk.k = (count)
#define REDUCE(how, from, to)                                                          \
    .operation = OPERATION_REDUCE, .reduce.reduction = (how), .input[0].type = (from), \
    .output[0].type = (to)

/* Without a length, a job has one row, or `inner` of them. */
static const struct tuning_workload workloads[] = {
    {"sort u32", {SORT(AKD_U32)}, INPUT_UNIFORM},
    {"sort f32", {SORT(AKD_F32)}, INPUT_NORMAL},
    {"sort u64", {SORT(AKD_U64)}, INPUT_UNIFORM},
    {"sort skewed i64", {SORT(AKD_I64)}, INPUT_ZIPF},
    {"sort rows of f32", {SORT(AKD_F32), .input[0].length = 1000}, INPUT_NORMAL},
    {"argsort f32", {ARGSORT(AKD_F32, AKD_I32)}, INPUT_NORMAL},
    {"argsort f64", {ARGSORT(AKD_F64, AKD_I64)}, INPUT_LOG_NORMAL},
    {"top-100 of f32", {TOPK(AKD_F32, 100)}, INPUT_NORMAL},
    {"top-2048 of f64", {TOPK(AKD_F64, 2048)}, INPUT_UNIFORM},
    {"top-50 of long rows of bf16", {TOPK(AKD_BF16, 50), .input[0].length = 128256}, INPUT_NORMAL},
    {"top-2048 of rows of f32", {TOPK(AKD_F32, 2048), .input[0].length = 9295}, INPUT_NORMAL},
    {"top-8 of short rows of f32", {TOPK(AKD_F32, 8), .input[0].length = 256}, INPUT_NORMAL},
    {"sum f32", {REDUCE(AKD_SUM, AKD_F32, AKD_F32)}, INPUT_NORMAL},
    {"sum i32", {REDUCE(AKD_SUM, AKD_I32, AKD_I64)}, INPUT_NORMAL},
    {"sum columns of f32",
     {REDUCE(AKD_SUM, AKD_F32, AKD_F32), .input[0].inner = 768},
     INPUT_NORMAL},
    {"max f64", {REDUCE(AKD_MAX, AKD_F64, AKD_F64)}, INPUT_NORMAL},
    {"argmax rows of f16",
     {REDUCE(AKD_ARGMAX, AKD_F16, AKD_I64), .input[0].length = 4096},
     INPUT_NORMAL},
};

const int workload_count = sizeof workloads / sizeof *workloads;

akd_status workload_make(int number, int64_t elements, struct tuning_workload *workload,
                         struct failure *failure) {
    *workload = workloads[number];
    struct job *job = &workload->job;
    job->input->inner = job->input->inner ? job->input->inner : 1;
    if (!job->input->length || job->input->length > elements)
        job->input->length = elements / job->input->inner;
    job->input->outer = elements / job->input->inner / job->input->length;
    job_pack_strides(job);
    return job_check(job, failure);
}
