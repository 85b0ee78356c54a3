#include "operations.h"

#include <inttypes.h>

#include "operations/user.h"

/* No address space is wider, and sums of such spans cannot overflow. */
#define MAX_SPAN_ELEMENTS (INT64_C(1) << 56)

akd_status operand_measure_strided(struct operand *operand, const char *name,
                                   struct failure *failure) {
    bool empty = operand_items(operand) == 0;
    if (empty || operand->inner == 1)
        operand->inner_stride = 1;
    if (empty || operand->length == 1)
        operand->stride = operand->inner;
    if (empty || operand->outer == 1)
        operand->outer_stride = operand->length * operand->inner;

    const int64_t extents[] = {operand->outer, operand->length, operand->inner};
    const int64_t strides[] = {operand->outer_stride, operand->stride, operand->inner_stride};
    int64_t lowest = 0, highest = 0;
    for (int axis = 0; !empty && axis < 3; axis++) {
        int64_t reach;
        if (__builtin_mul_overflow(extents[axis] - 1, strides[axis], &reach) ||
            reach > MAX_SPAN_ELEMENTS || reach < -MAX_SPAN_ELEMENTS)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "in `%s`, a stride of %" PRId64 " over %" PRId64
                        " elements leaves all memory",
                        name, strides[axis], extents[axis]);
        lowest += reach < 0 ? reach : 0;
        highest += reach > 0 ? reach : 0;
    }
    operand->item_bytes = type_size(operand->type);
    operand->alignment = (uint8_t)operand->item_bytes;
    operand->lead = -lowest * operand->item_bytes;
    operand->bytes = empty ? 0 : (highest - lowest + 1) * operand->item_bytes;
    return AKD_OK;
}

akd_status job_check_flat(const struct job *job, struct failure *failure) {
    if (job->input->outer != 1 || job->input->inner != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "%s takes the flat array, and no axis",
                    operations[job->operation]->name);
    return AKD_OK;
}

akd_status job_check_count(const char *name, int64_t count, int64_t rows, struct failure *failure) {
    int64_t total;
    if (count < 0 || __builtin_mul_overflow(count, rows ? rows : 1, &total) ||
        total > JOB_MAX_ELEMENTS)
        return fail(failure, count < 0 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                    "%s is %" PRId64 ", but there may be from 0 to 2^40 results", name, count);
    return AKD_OK;
}

akd_status job_check_index_type(struct job *job, int64_t highest, struct failure *failure) {
    struct operand *indices = &job->output[OUTPUT_INDICES];
    akd_type type = indices->type = indices->type ? indices->type : AKD_I64;
    if (!type_is_known(type))
        return fail(failure, AKD_BAD_TYPE, "index_type %u is not a type", type);
    if (!type_is_integer(type) || type_size(type) < 4)
        return fail(failure, AKD_BAD_TYPE, "index_type is %s, but must be i64, u64, i32 or u32",
                    type_name(type));
    int64_t largest = type == AKD_I32 ? INT32_MAX : type == AKD_U32 ? UINT32_MAX : INT64_MAX;
    if (highest > largest)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "index_type %s cannot hold the indices of %" PRId64 " elements",
                    type_name(type), job->input->length);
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

const char *job_operand_name(const struct job *job, enum slot slot) {
    const struct operation_entry *operation = operations[job->operation];
    if (slot == SLOT_OFFSETS)
        return operation->is_users_code ? "code" : "offsets";
    if (slot == SLOT_INPUT + INPUT_LABELS && job_has(job, JOB_GROUPED))
        return "by";
    return slot < SLOT_OUTPUT ? operation->inputs.names[slot - SLOT_INPUT]
                              : operation->outputs.names[slot - SLOT_OUTPUT];
}

static const struct operand *count_of(const struct job *job) {
    return &job->output[operations[job->operation]->count_output];
}

/* The host cannot read a count that stays on a GPU, so then the outputs are moved whole. */
bool job_is_sized_by_data(const struct job *job, enum slot slot) {
    return job_has(job, JOB_UNPADDED) && job->operands[slot].bytes &&
           &job->operands[slot] != count_of(job) && !count_of(job)->is_resident;
}

int64_t job_bytes_of_results(const struct job *job, enum slot slot, int64_t count) {
    const struct operand *output = &job->operands[slot];
    return output->bytes - (job->output->length - count) * output->item_bytes;
}

int64_t job_written_bytes(const struct job *job, enum slot slot) {
    const struct operand *output = &job->operands[slot];
    if (!job_is_sized_by_data(job, slot))
        return output->bytes;
    /* A client may change the count, so it is read once, and held to the capacity. */
    uint64_t capacity = (uint64_t)job->output->length;
    uint64_t count = __atomic_load_n((const uint64_t *)count_of(job)->data, __ATOMIC_RELAXED);
    const struct operation_entry *operation = operations[job->operation];
    return (operation->written_bytes ? operation->written_bytes : job_bytes_of_results)(
        job, slot, (int64_t)(count < capacity ? count : capacity));
}

int64_t job_output_bytes(const struct job *job) {
    int64_t bytes = 0;
    FOR_EACH_OUTPUT (slot, job)
        bytes += job->operands[slot].bytes;
    return bytes;
}

static akd_status measure_fetch(struct job *job, struct failure *failure) {
    if (!job->input->is_resident || job->output->is_resident || job_rows(job) != 1 ||
        job->input->stride != 1)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "a fetch copies one contiguous, resident row to the host");
    operand_describe_like(job->output, job->input->type, job->input);
    return AKD_OK;
}

static const struct operation_entry fetch_operation = {
    .name = "fetch",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("output"),
    .one_pass = true,
    .measure = measure_fetch,
};

#define COUNT_ROW(...) 0,
_Static_assert(sizeof((char[]){OPERATION_LIST(COUNT_ROW)}) <= OPERATION_USER_KERNEL,
               "the list has run into the numbers of users' code");

#define TABLE_ROW(constant, name, ...) [OPERATION_##constant] = &name##_operation,

const struct operation_entry *const operations[OPERATION_END] = {
    [OPERATION_FETCH] = &fetch_operation,
    [OPERATION_USER_KERNEL] = &user_kernel_operation,
    [OPERATION_USER_REDUCE] = &user_reduce_operation,
    [OPERATION_USER_SCAN] = &user_scan_operation,
    [OPERATION_USER_SORT] = &user_sort_operation,
    OPERATION_LIST(TABLE_ROW)};
