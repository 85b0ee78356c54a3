/* Any operation by groups, as a composite: put each group's elements side by side, run the
 * operation on those ragged rows, and take its results back to the input's order. */
#include "operations/groups.h"

#include "common/distinct.h"
#include "composite.h"
#include "operations.h"
#include "operations/ordering.h"

akd_type label_type(int64_t groups) {
    static const akd_type types[] = {AKD_U8, AKD_U16, AKD_U32, AKD_U64};
    return types[__builtin_ctz(label_bits(groups) / 8)];
}

akd_status groups_measure(struct job *job, struct failure *failure) {
    struct operand *labels = &job->input[INPUT_LABELS];
    if (!job_has(job, JOB_RAGGED))
        return fail(failure, AKD_BAD_ARGUMENT, "`by` needs the groups' offsets, as ragged rows");
    if (job->input->stride != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "a job by groups needs a contiguous input");
    operand_describe_vector(labels, labels->type ? labels->type : label_type(job->ragged_rows),
                            job->input->length);
    job->input_count = INPUT_LABELS + 1;
    return AKD_OK;
}

akd_status groups_fail(struct failure *failure) {
    return fail(failure, AKD_BAD_ARGUMENT,
                "`by` does not give each group as many elements as the offsets do");
}

static struct operand temporary(struct operand like) {
    like.data = NULL;
    like.is_resident = like.is_unwanted = false;
    return like;
}

/* Gives the values in the stable order of their keys: in `into`, if that has `data`. */
static struct operand reorder(struct composer *composer, struct operand keys, struct operand values,
                              struct operand into) {
    struct job sort = {.operation = OPERATION_SORT_BY_KEY, .input = {keys, values}};
    sort.output->is_unwanted = true;
    sort.output[SORTED_PAYLOAD] = into;
    composite_add(composer, &sort);
    struct operand moved = sort.output[SORTED_PAYLOAD];
    moved.type = values.type;
    return moved;
}

static void compose_group(struct composer *composer, const struct job *job) {
    reorder(composer, job->input[INPUT_LABELS], *job->input, *job->output);
    struct job argsort = {.operation = OPERATION_ARGSORT, .input = {job->input[INPUT_LABELS]}};
    argsort.output[OUTPUT_INDICES] = job->output[OUTPUT_INDICES];
    if (job_has(job, GROUP_GIVES_ORDER))
        composite_add(composer, &argsort);
}

static akd_status measure_group(struct job *job, struct failure *failure) {
    struct operand *order = &job->output[OUTPUT_INDICES];
    if (!job_has(job, JOB_GROUPED))
        return fail(failure, AKD_BAD_ARGUMENT, "group needs `by`");
    TRY(job_check_index_type(job, job->input->length - 1, failure));
    operand_describe_like(job->output, job->input->type, job->input);
    if (job_has(job, GROUP_GIVES_ORDER))
        operand_describe_like(order, order->type, job->input);
    return AKD_OK;
}

const struct operation_entry group_operation = {
    .name = "group",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("output", "indices"),
    .flags = JOB_RAGGED | JOB_GROUPED | GROUP_GIVES_ORDER,
    .measure = measure_group,
    .compose = compose_group,
};

/* The output that holds indices into the input, or NULL. */
static struct operand *indices_of(struct job *job) {
    if (job->operation == OPERATION_REDUCE)
        return job->reduce.reduction == AKD_ARGMIN || job->reduce.reduction == AKD_ARGMAX
                   ? job->output
                   : NULL;
    struct operand *indices = &job->output[OUTPUT_INDICES];
    return indices->bytes && !indices->is_unwanted && !job_has(job, JOB_IDS) ? indices : NULL;
}

/* Turns places among the grouped elements into indices of the input. An empty place stays -1. */
static void restore_indices(struct composer *composer, struct operand order, struct operand places,
                            const struct operand *indices) {
    places = operand_vector(places.type, places.data, operand_items(&places));
    struct operand found = composite_take(composer, order, places, NULL);
    const struct composite_variable variables[] = {
        {"place", .array = &places}, {"found", .array = &found}, {0}};
    composite_map(composer, "where(place < 0, -1, found)", variables, indices->type, places.length,
                  indices->data);
}

static void compose_by_groups(struct composer *composer, const struct job *job) {
    const struct operand labels = job->input[INPUT_LABELS];
    struct job rows = *job;
    rows.flags &= ~(uint32_t)JOB_GROUPED;
    if (job->input->length == 0) {
        composite_add(composer, &rows);
        return;
    }
    bool keeps_order = job->operation == OPERATION_SCAN || job->operation == OPERATION_RANK;
    struct operand *redirected = keeps_order ? rows.output : indices_of(&rows);
    struct job group = {.operation = OPERATION_GROUP,
                        .flags = JOB_RAGGED | JOB_GROUPED | (redirected ? GROUP_GIVES_ORDER : 0),
                        .ragged_rows = job->ragged_rows,
                        .offsets = job->offsets,
                        .input = {*job->input, [INPUT_LABELS] = labels}};
    group.output[OUTPUT_INDICES].type = job->operation == OPERATION_ARGSORT ? redirected->type
                                        : job->input->length <= INT32_MAX   ? AKD_I32
                                                                            : AKD_I64;
    composite_add(composer, &group);
    *rows.input = *group.output;
    if (job->operation == OPERATION_SORT_BY_KEY || job_has(job, JOB_IDS))
        rows.input[SORT_PAYLOAD] =
            reorder(composer, labels, job->input[SORT_PAYLOAD], (struct operand){0});
    if (!redirected) {
        composite_add(composer, &rows);
        return;
    }

    const struct operand result = *redirected, order = group.output[OUTPUT_INDICES];
    *redirected = temporary(result);
    composite_add(composer, &rows);
    if (keeps_order)
        reorder(composer, order, *redirected, result);
    else if (job->operation == OPERATION_ARGSORT)
        composite_take(composer, order, *redirected, result.data);
    else
        restore_indices(composer, order, *redirected, &result);
}

void job_compose(struct composer *composer, const struct job *job) {
    if (job_is_by_groups(job))
        compose_by_groups(composer, job);
    else
        operations[job->operation]->compose(composer, job);
}
