#include "job_check.h"

#include <inttypes.h>
#include <string.h>

/* No address space is wider, and sums of such spans cannot overflow. */
#define MAX_SPAN_ELEMENTS (INT64_C(1) << 56)

static akd_status check_shape(const struct job *job, struct failure *failure) {
    /* An empty axis counts as 1, since a reduction along it still has a result for each row. */
    const int64_t extents[] = {job->outer, job->length, job->inner};
    int64_t product = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (extents[axis] < 0)
            return fail(failure, AKD_BAD_ARGUMENT, "the input's shape has a size of %" PRId64,
                        extents[axis]);
        if (__builtin_mul_overflow(product, extents[axis] ? extents[axis] : 1, &product) ||
            product > JOB_MAX_ELEMENTS)
            return fail(failure, AKD_LIMIT,
                        "the input is %" PRId64 " x %" PRId64 " x %" PRId64
                        ", past the limit of 2^40 elements",
                        job->outer, job->length, job->inner);
    }
    if (!job_has(job, JOB_RAGGED))
        return AKD_OK;
    if (job->outer != 1 || job->inner != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "offsets need a flat input, and no axis");
    if (job->ragged_rows < 0 || job->ragged_rows > JOB_MAX_ELEMENTS)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the count of ragged rows is %" PRId64 ", but must be from 0 to 2^40",
                    job->ragged_rows);
    return AKD_OK;
}

static akd_status measure_input(struct job *job, struct failure *failure) {
    bool empty = job_elements(job) == 0;
    if (empty || job->inner == 1)
        job->inner_stride = 1;
    if (empty || job->length == 1)
        job->stride = job->inner;
    if (empty || job->outer == 1)
        job->outer_stride = job->length * job->inner;
    job->input_lead = 0;
    if (empty)
        return AKD_OK;

    const int64_t extents[] = {job->outer, job->length, job->inner};
    const int64_t strides[] = {job->outer_stride, job->stride, job->inner_stride};
    int64_t lowest = 0, highest = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t reach;
        if (__builtin_mul_overflow(extents[axis] - 1, strides[axis], &reach) ||
            reach > MAX_SPAN_ELEMENTS || reach < -MAX_SPAN_ELEMENTS)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "a stride of %" PRId64 " over %" PRId64 " elements leaves all memory",
                        strides[axis], extents[axis]);
        lowest += reach < 0 ? reach : 0;
        highest += reach > 0 ? reach : 0;
    }
    job->input_lead = -lowest * type_size(job->type);
    job->bytes[SLOT_INPUT] = (highest - lowest + 1) * type_size(job->type);
    return AKD_OK;
}

akd_status job_check(struct job *job, struct failure *failure) {
    if (!operation_is_known(job->operation))
        return fail(failure, AKD_BAD_ARGUMENT, "operation %u is unknown", job->operation);
    const struct operation_entry *operation = operations[job->operation];
    if (!type_is_known(job->type))
        return fail(failure, AKD_BAD_TYPE, "the input's type is %u, but must be from %d to %d",
                    job->type, TYPE_FIRST, TYPE_END - 1);
    if (job->flags & ~operation->flags & JOB_RAGGED)
        return fail(failure, AKD_BAD_ARGUMENT, "%s takes no offsets", operation->name);
    if (job->flags & ~operation->flags)
        return fail(failure, AKD_BAD_ARGUMENT, "%s does not take the flags 0x%x", operation->name,
                    job->flags & ~operation->flags);
    TRY(check_shape(job, failure));

    memset(job->bytes, 0, sizeof job->bytes);
    memset(job->types, 0, sizeof job->types);
    job->types[SLOT_INPUT] = (uint8_t)job->type;
    TRY(measure_input(job, failure));
    if (job_has(job, JOB_RAGGED))
        job_size_slot(job, SLOT_OFFSETS, AKD_I64, job->ragged_rows + 1);
    return operation->measure(job, failure);
}

static bool slots_overlap(const struct job *job, enum slot one, enum slot other) {
    if (!job->bytes[one] || !job->bytes[other] || !job->data[one] || !job->data[other])
        return false;
    uintptr_t first = (uintptr_t)job_span(job, one), second = (uintptr_t)job_span(job, other);
    return first < second + (uintptr_t)job->bytes[other] &&
           second < first + (uintptr_t)job->bytes[one];
}

akd_status job_check_operands(const struct job *job, struct failure *failure) {
    const struct operation_entry *operation = operations[job->operation];
    const char *const *names = operation->slot_names;
    const char *left_out = NULL;
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        if (!job->bytes[slot])
            continue;
        if (!job->data[slot]) {
            if (!(operation->optional_slots & 1U << slot))
                return fail(failure, AKD_BAD_ARGUMENT, "%s needs `%s`", operation->name,
                            names[slot]);
            if (left_out)
                return fail(failure, AKD_BAD_ARGUMENT, "%s needs `%s` or `%s`", operation->name,
                            left_out, names[slot]);
            left_out = names[slot];
        }
        int64_t alignment = type_size(job_slot_type(job, slot));
        if ((uintptr_t)job->data[slot] & (uintptr_t)(alignment - 1))
            return fail(failure, AKD_BAD_ARGUMENT,
                        "`%s` is not aligned to its element's %" PRId64 " bytes", names[slot],
                        alignment);
        for (enum slot other = SLOT_FIRST_OUTPUT; other < slot; other++)
            if (slots_overlap(job, slot, other))
                return fail(failure, AKD_BAD_ARGUMENT, "`%s` and `%s` overlap", names[other],
                            names[slot]);
    }
    return AKD_OK;
}

akd_status job_check_offsets(const struct job *job, int64_t first, int64_t end,
                             struct failure *failure) {
    const int64_t *offsets = job_offsets(job);
    bool takes_empty_rows = job_takes_empty_rows(job);
    for (int64_t at = first; at < end; at++) {
        if (offsets[at] < 0 || offsets[at] > job->length)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "offsets[%" PRId64 "] is %" PRId64 ", outside the input's %" PRId64
                        " elements",
                        at, offsets[at], job->length);
        if (at > first && offsets[at] < offsets[at - 1])
            return fail(failure, AKD_BAD_ARGUMENT,
                        "offsets[%" PRId64 "] is %" PRId64 ", below the %" PRId64 " before it", at,
                        offsets[at], offsets[at - 1]);
        if (at > first && offsets[at] == offsets[at - 1] && !takes_empty_rows)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "row %" PRId64 " is empty, so its %s of %s needs `initial`", at - 1,
                        reduction_names[job->reduction], type_name(job->type));
    }
    return AKD_OK;
}

akd_status job_check_timeout(double seconds, struct failure *failure) {
    if (seconds >= 0)
        return AKD_OK;
    return fail(failure, AKD_BAD_ARGUMENT, "timeout is %g, but must be a number of seconds",
                seconds);
}

static bool overwrites_input(const struct job *job, uint32_t slots) {
    for (enum slot output = SLOT_FIRST_OUTPUT; output < SLOT_COUNT; output++)
        for (enum slot input = 0; job->bytes[output] && input < SLOT_FIRST_OUTPUT; input++)
            if (job->bytes[input] && slots >> output & slots >> input & 1 &&
                slots_overlap(job, output, input))
                return true;
    return false;
}

bool job_is_in_place(const struct job *job) {
    return overwrites_input(job, ~job->resident_slots);
}

bool job_is_in_place_on_device(const struct job *job) {
    return overwrites_input(job, job->resident_slots);
}

akd_status job_outcome_after_crash(const struct job *job, struct failure *failure) {
    if (!job_is_in_place(job))
        return AKD_PENDING;
    uint32_t state =
        job->commit_word ? __atomic_load_n(job->commit_word, __ATOMIC_SEQ_CST) : COMMIT_BEGUN;
    if (state == COMMIT_UNTOUCHED)
        return AKD_PENDING;
    if (state == COMMIT_DONE)
        return AKD_OK;
    return fail(failure, AKD_INPUT_LOST,
                "the process that ran this %s died while it wrote the result over the input",
                operations[job->operation]->name);
}
