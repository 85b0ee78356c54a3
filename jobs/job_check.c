#include "job_check.h"

#include <inttypes.h>

#include "operations/groups.h"

static akd_status check_shape(const struct job *job, struct failure *failure) {
    /* An empty axis counts as 1, since a reduction along it still has a result for each row. */
    const int64_t extents[] = {job->input->outer, job->input->length, job->input->inner};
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
                        job->input->outer, job->input->length, job->input->inner);
    }
    if (!job_has(job, JOB_RAGGED))
        return AKD_OK;
    if (job->input->outer != 1 || job->input->inner != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "offsets need a flat input, and no axis");
    if (job->ragged_rows < 0 || job->ragged_rows > JOB_MAX_ELEMENTS)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the count of ragged rows is %" PRId64 ", but must be from 0 to 2^40",
                    job->ragged_rows);
    return AKD_OK;
}

akd_status job_check(struct job *job, struct failure *failure) {
    if (!operation_is_known(job->operation))
        return fail(failure, AKD_BAD_ARGUMENT, "operation %u is unknown", job->operation);
    const struct operation_entry *operation = operations[job->operation];
    if (!type_is_known(job->input->type))
        return fail(failure, AKD_BAD_TYPE, "the input's type is %u, but must be from %d to %d",
                    job->input->type, TYPE_FIRST, TYPE_END - 1);
    if (job->flags & ~operation->flags & JOB_RAGGED)
        return fail(failure, AKD_BAD_ARGUMENT, "%s takes no offsets", operation->name);
    if (job->flags & ~operation->flags)
        return fail(failure, AKD_BAD_ARGUMENT, "%s does not take the flags 0x%x", operation->name,
                    job->flags & ~operation->flags);
    TRY(check_shape(job, failure));

    FOR_EACH_OPERAND (slot, job)
        job->operands[slot].bytes = 0;
    if (!operation->takes_input_list)
        job->input_count = operation->inputs.count;
    if (job->input_count < 1)
        job->input_count = 1;
    job->output_count = operation->outputs.count;
    TRY(operand_measure_strided(job->input, operation->inputs.names[0], failure));
    if (job_has(job, JOB_RAGGED))
        operand_describe_vector(&job->offsets, AKD_I64, job->ragged_rows + 1);
    if (job_has(job, JOB_GROUPED))
        TRY(groups_measure(job, failure));
    return operation->measure(job, failure);
}

static bool operands_overlap(const struct operand *one, const struct operand *other) {
    if (!one->bytes || !other->bytes || !one->data || !other->data)
        return false;
    uintptr_t first = (uintptr_t)operand_span(one), second = (uintptr_t)operand_span(other);
    return first < second + (uintptr_t)other->bytes && second < first + (uintptr_t)one->bytes;
}

akd_status job_check_operands(const struct job *job, struct failure *failure) {
    const struct operation_entry *operation = operations[job->operation];
    const char *left_out = NULL;
    FOR_EACH_OPERAND (slot, job) {
        const struct operand *operand = &job->operands[slot];
        if (!operand->bytes)
            continue;
        if (!operand->data) {
            const char *name = job_operand_name(job, slot);
            if (!(operation->optional_outputs << SLOT_OUTPUT & 1U << slot))
                return fail(failure, AKD_BAD_ARGUMENT, "%s needs `%s`", operation->name, name);
            if (left_out)
                return fail(failure, AKD_BAD_ARGUMENT, "%s needs `%s` or `%s`", operation->name,
                            left_out, name);
            left_out = name;
        }
        if ((uintptr_t)operand->data & (operand->alignment - 1U))
            return fail(failure, AKD_BAD_ARGUMENT, "`%s` is not aligned to its element's %d bytes",
                        job_operand_name(job, slot), operand->alignment);
        for (enum slot other = SLOT_OUTPUT; other < slot; other++)
            if (operands_overlap(operand, &job->operands[other]))
                return fail(failure, AKD_BAD_ARGUMENT, "`%s` and `%s` overlap",
                            job_operand_name(job, other), job_operand_name(job, slot));
    }
    return AKD_OK;
}

akd_status job_check_offsets(const struct job *job, int64_t first, int64_t end,
                             struct failure *failure) {
    const int64_t *offsets = job_offsets(job);
    bool takes_empty_rows = job_takes_empty_rows(job);
    for (int64_t at = first; at < end; at++) {
        if (offsets[at] < 0 || offsets[at] > job->input->length)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "offsets[%" PRId64 "] is %" PRId64 ", outside the input's %" PRId64
                        " elements",
                        at, offsets[at], job->input->length);
        if (job_has(job, JOB_GROUPED) &&
            ((at == 0 && offsets[at] != 0) ||
             (at == job->ragged_rows && offsets[at] != job->input->length)))
            return fail(failure, AKD_BAD_ARGUMENT,
                        "offsets[%" PRId64 "] is %" PRId64
                        ", but groups' offsets run from 0 to the input's %" PRId64 " elements",
                        at, offsets[at], job->input->length);
        if (at > first && offsets[at] < offsets[at - 1])
            return fail(failure, AKD_BAD_ARGUMENT,
                        "offsets[%" PRId64 "] is %" PRId64 ", below the %" PRId64 " before it", at,
                        offsets[at], offsets[at - 1]);
        if (at > first && offsets[at] == offsets[at - 1] && !takes_empty_rows)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "row %" PRId64 " is empty, so its %s of %s needs `initial`", at - 1,
                        reduction_names[job->reduce.reduction], type_name(job->output->type));
    }
    return AKD_OK;
}

akd_status job_check_timeout(double seconds, struct failure *failure) {
    if (seconds >= 0)
        return AKD_OK;
    return fail(failure, AKD_BAD_ARGUMENT, "timeout is %g, but must be a number of seconds",
                seconds);
}

bool job_overwrites_input(const struct job *job, const struct operand *output) {
    FOR_EACH_INPUT (slot, job)
        if (operands_overlap(output, &job->operands[slot]) &&
            output->is_resident == job->operands[slot].is_resident)
            return true;
    return false;
}

static bool is_in_place(const struct job *job, bool on_device) {
    for (const struct operand *each = job->output; each < job->output + job->output_count; each++)
        if (each->is_resident == on_device && job_overwrites_input(job, each))
            return true;
    return false;
}

bool job_is_in_place(const struct job *job) {
    return is_in_place(job, false);
}

bool job_is_in_place_on_device(const struct job *job) {
    return is_in_place(job, true);
}

akd_status job_outcome_after_crash(const struct job *job, struct failure *failure) {
    if (!job_is_in_place(job))
        return AKD_PENDING;
    const uint32_t *word = job->context ? job->context->commit_word : NULL;
    uint32_t state = word ? __atomic_load_n(word, __ATOMIC_SEQ_CST) : COMMIT_BEGUN;
    if (state == COMMIT_UNTOUCHED)
        return AKD_PENDING;
    if (state == COMMIT_DONE)
        return AKD_OK;
    return fail(failure, AKD_INPUT_LOST,
                "the process that ran this %s died while it wrote the result over the input",
                operations[job->operation]->name);
}
