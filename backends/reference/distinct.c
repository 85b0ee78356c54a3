/* Unique, rank and isin, on the elements' values, in the order of the reference's own argsort. */
#include "operations/distinct.h"

#include <math.h>

#include "reference/number.h"
#include "reference/reference.h"

static bool are_tied(number one, number other) {
    return one == other || (isnan(one) && isnan(other));
}

/* The indices that sort each row, in the input's shape. NULL for want of memory. */
static int64_t *argsort(const struct job *job, struct workspace *workspace,
                        struct failure *failure) {
    struct job sort = {.operation = OPERATION_ARGSORT,
                       .flags = job->flags & (JOB_RAGGED | JOB_DESCENDING),
                       .ragged_rows = job->ragged_rows,
                       .offsets = job->offsets,
                       .input = {*job->input}};
    struct operand *order = &sort.output[OUTPUT_INDICES];
    operand_describe_like(order, AKD_I64, job->input);
    order->data = workspace_take(workspace, (size_t)order->bytes, failure);
    return order->data && reference_sort(&sort, workspace, failure) == AKD_OK ? order->data : NULL;
}

/* One row, in its sorted order. */
struct ordered_row {
    const struct job *job;
    struct row row;
    const int64_t *order;
};

static int64_t position_at(struct ordered_row row, int64_t place) {
    return row.order[place * row.job->input->inner] - row.row.first_index;
}

static number value_at(struct ordered_row row, int64_t place) {
    const struct operand *input = row.job->input;
    return operand_value(input, row.row.start + position_at(row, place) * input->stride);
}

static int64_t end_of_run(struct ordered_row row, int64_t start) {
    int64_t end = start;
    while (end < row.row.length && are_tied(value_at(row, start), value_at(row, end)))
        end++;
    return end;
}

static uint64_t bits_of(number value, akd_type type) {
    return isnan(value) ? format_nan(type_format(type)) : bits_of_number(value + 0.0L, type);
}

akd_status reference_unique(const struct job *job, struct workspace *workspace,
                            struct failure *failure) {
    struct ordered_row row = {job, job_row(job, 0), argsort(job, workspace, failure)};
    if (!row.order)
        return AKD_NO_MEMORY;
    int64_t count = 0, capacity = job->output->length;
    for (int64_t start = 0; start < row.row.length; start = end_of_run(row, start))
        count++;
    *(int64_t *)job->output[UNIQUE_COUNT].data = count;

    bool makes_groups = job_has(job, UNIQUE_MAKES_GROUPS);
    struct operand inverse = job->output[UNIQUE_INVERSE];
    int64_t labelled = count < capacity ? count : capacity;
    if (makes_groups)
        inverse.type = labelled <= 256 ? AKD_U8 : labelled <= 65536 ? AKD_U16 : AKD_U32;
    int64_t *counts = job->output[UNIQUE_COUNTS].bytes ? job->output[UNIQUE_COUNTS].data : NULL;
    if (counts && makes_groups)
        *counts++ = 0;
    for (int64_t run = 0, start = 0, end; start < row.row.length; run++, start = end) {
        end = end_of_run(row, start);
        for (int64_t place = start; inverse.bytes && place < end; place++)
            operand_store(&inverse, position_at(row, place), (uint64_t)run);
        if (run >= capacity)
            continue;
        operand_store(job->output, run, bits_of(value_at(row, start), job->input->type));
        if (job->output[UNIQUE_FIRSTS].bytes)
            operand_store(&job->output[UNIQUE_FIRSTS], run, (uint64_t)position_at(row, start));
        if (counts)
            counts[run] = makes_groups ? end : end - start;
    }
    return AKD_OK;
}

static void rank_row(struct ordered_row row, int64_t first) {
    const struct job *job = row.job;
    bool has_nan = false;
    for (int64_t place = 0; place < row.row.length; place++)
        has_nan |= isnan(value_at(row, place));
    for (int64_t run = 1, start = 0, end; start < row.row.length; run++, start = end) {
        end = end_of_run(row, start);
        for (int64_t place = start; place < end; place++) {
            const number ranks[] = {[AKD_RANK_AVERAGE] = (number)(start + 1 + end) / 2,
                                    [AKD_RANK_MIN] = start + 1,
                                    [AKD_RANK_MAX] = end,
                                    [AKD_RANK_DENSE] = run,
                                    [AKD_RANK_ORDINAL] = place + 1};
            bool is_nan = job_has(job, JOB_SKIP_NAN) ? isnan(value_at(row, place)) : has_nan;
            operand_store(job->output, first + position_at(row, place) * job->input->inner,
                          bits_of(is_nan ? NAN : ranks[job->rank.method], job->output->type));
        }
    }
}

akd_status reference_rank(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    const int64_t *order = argsort(job, workspace, failure);
    if (!order)
        return AKD_NO_MEMORY;
    for (int64_t at = 0; at < job_elements(job); at++)
        operand_store(job->output, at, 0);
    for (int64_t index = 0; index < job_rows(job); index++) {
        int64_t first = job_shaped_start(job, index);
        rank_row((struct ordered_row){job, job_row(job, index), order + first}, first);
    }
    return AKD_OK;
}

akd_status reference_isin(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    const struct job set = {.input = {job->input[ISIN_VALUES]}};
    struct ordered_row values = {&set, job_row(&set, 0), argsort(&set, workspace, failure)};
    if (!values.order)
        return AKD_NO_MEMORY;
    for (int64_t at = 0; at < job->input->length; at++) {
        number element = operand_value(job->input, at * job->input->stride);
        int64_t low = 0, high = values.row.length;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            if (value_at(values, middle) < element)
                low = middle + 1;
            else
                high = middle;
        }
        operand_store(job->output, at, low < values.row.length && value_at(values, low) == element);
    }
    return AKD_OK;
}
