#include "operations.h"

#include <inttypes.h>

#include "operations/user.h"

akd_status job_check_index_type(struct job *job, int64_t highest, struct failure *failure) {
    if (job->index_type == AKD_DEFAULT_TYPE)
        job->index_type = AKD_I64;
    akd_type type = job->index_type;
    if (!type_is_known(type))
        return fail(failure, AKD_BAD_TYPE, "index_type %u is not a type", type);
    if (!type_is_integer(type) || type_size(type) < 4)
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but must be i64, u64, i32 or u32",
                    type_name(type));
    int64_t largest = type == AKD_I32 ? INT32_MAX : type == AKD_U32 ? UINT32_MAX : INT64_MAX;
    if (highest > largest)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "index_type %s cannot hold the indices of %" PRId64 " elements",
                    type_name(type), job->length);
    return AKD_OK;
}

/* The CPU is done with less before a GPU has had its copies and launches. */
#define GPU_WORTHY_BYTES (INT64_C(1) << 20)

const char *operation_reason_to_stay(const struct job *job) {
    if (operations[job->operation]->is_inexact)
        return "its bits would depend on the device";
    if (operations[job->operation]->one_pass)
        return "reading it costs less than sending it to a GPU";
    return job_work(job) < GPU_WORTHY_BYTES ? "too small for a GPU" : NULL;
}

int64_t job_output_bytes(const struct job *job) {
    int64_t bytes = 0;
    for (enum slot slot = SLOT_FIRST_OUTPUT; slot < SLOT_COUNT; slot++)
        bytes += job->bytes[slot];
    return bytes;
}

int64_t job_workspace_bytes(const struct job *job, bool on_gpu) {
    const struct operation_entry *operation = operations[job->operation];
    if (on_gpu && operation->scratch_bytes)
        return operation->scratch_bytes(job);
    if (operation->workspace_bytes)
        return operation->workspace_bytes(job);
    return operation->one_pass ? 2 * job_output_bytes(job) : job_traffic(job);
}

static akd_status measure_fetch(struct job *job, struct failure *failure) {
    if (job->resident_slots != 1 << SLOT_INPUT || job->outer != 1 || job->inner != 1 ||
        job->stride != 1)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "a fetch copies one contiguous, resident row to the host");
    job_size_slot(job, SLOT_RESULT, job->type, job->length);
    return AKD_OK;
}

static const struct operation_entry fetch_operation = {
    .name = "fetch",
    .slot_names = {"input", [SLOT_RESULT] = "output"},
    .one_pass = true,
    .measure = measure_fetch,
};

#define COUNT_ROW(constant, name, family) 0,
_Static_assert(sizeof((char[]){OPERATION_LIST(COUNT_ROW)}) <= OPERATION_USER_KERNEL,
               "the list has run into the numbers of users' code");

#define TABLE_ROW(constant, name, family) [OPERATION_##constant] = &name##_operation,

const struct operation_entry *const operations[OPERATION_END] = {
    [OPERATION_FETCH] = &fetch_operation,
    [OPERATION_USER_KERNEL] = &user_kernel_operation,
    [OPERATION_USER_REDUCE] = &user_reduce_operation,
    [OPERATION_USER_SCAN] = &user_scan_operation,
    [OPERATION_USER_SORT] = &user_sort_operation,
    OPERATION_LIST(TABLE_ROW)};
