/* Jobs by groups: each group's elements are copied side by side, for the operation's own reference.
 */
#include "operations/groups.h"

#include <string.h>

#include "operations/ordering.h"
#include "reference/number.h"
#include "reference/reference.h"

/* For each place among the grouped elements, the index in the input. */
static akd_status find_order(const struct job *job, struct workspace *workspace, int64_t **order,
                             struct failure *failure) {
    const int64_t *offsets = job_offsets(job), groups = job->ragged_rows;
    int64_t *places =
        workspace_take(workspace, (size_t)(groups + job->input->length) * sizeof *places, failure);
    if (!places)
        return AKD_NO_MEMORY;
    *order = mempcpy(places, offsets, (size_t)groups * sizeof *places);
    for (int64_t at = 0; at < job->input->length; at++) {
        uint64_t label = operand_bits(&job->input[INPUT_LABELS], at);
        if (label >= (uint64_t)groups || places[label] == offsets[label + 1])
            return groups_fail(failure);
        (*order)[places[label]++] = at;
    }
    return AKD_OK;
}

/* Points the operand at a copy of its items, in that order. */
static akd_status take_in_order(struct operand *operand, const int64_t *order,
                                struct workspace *workspace, struct failure *failure) {
    char *copy = workspace_take(workspace, (size_t)operand->bytes, failure);
    if (!copy)
        return AKD_NO_MEMORY;
    int64_t size = operand->item_bytes;
    for (int64_t at = 0; at < operand->length; at++)
        memcpy(copy + at * size, (char *)operand->data + order[at] * size, (size_t)size);
    operand->data = copy;
    return AKD_OK;
}

static void restore_indices(const struct operand *indices, const int64_t *order) {
    for (int64_t at = 0; indices->bytes && at < operand_items(indices); at++) {
        number place = operand_value(indices, at);
        if (place >= 0)
            operand_store(indices, at, (uint64_t)order[(int64_t)place]);
    }
}

akd_status reference_group(const struct job *job, struct workspace *workspace,
                           struct failure *failure) {
    (void)workspace, (void)failure;
    for (int64_t at = 0; at < job->input->length; at++) {
        operand_store(job->output, at, operand_bits(job->input, at));
        if (job_has(job, GROUP_GIVES_ORDER))
            operand_store(&job->output[OUTPUT_INDICES], at, (uint64_t)at);
    }
    return AKD_OK;
}

akd_status reference_by_groups(reference_operation *operation, const struct job *job,
                               struct workspace *workspace, struct failure *failure) {
    int64_t *order;
    TRY(find_order(job, workspace, &order, failure));
    struct job rows = *job;
    TRY(take_in_order(rows.input, order, workspace, failure));
    if (job->operation == OPERATION_SORT_BY_KEY || job_has(job, JOB_IDS))
        TRY(take_in_order(&rows.input[SORT_PAYLOAD], order, workspace, failure));
    bool keeps_order = job->operation == OPERATION_SCAN || job->operation == OPERATION_RANK;
    if (keeps_order &&
        !(rows.output->data = workspace_take(workspace, (size_t)job->output->bytes, failure)))
        return AKD_NO_MEMORY;
    TRY(operation(&rows, workspace, failure));

    for (int64_t at = 0; keeps_order && at < job->input->length; at++)
        operand_store(job->output, order[at], operand_bits(rows.output, at));
    if (job->operation == OPERATION_REDUCE &&
        (job->reduce.reduction == AKD_ARGMIN || job->reduce.reduction == AKD_ARGMAX))
        restore_indices(job->output, order);
    if (!job_has(job, JOB_IDS))
        restore_indices(&job->output[OUTPUT_INDICES], order);
    return AKD_OK;
}
