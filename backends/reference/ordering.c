/* The sorts, merges, quantiles and top-k: a merge sort of each row, on the elements' values. */
#include <math.h>
#include <string.h>

#include "operations/ordering.h"
#include "operations/search.h"
#include "operations/statistics.h"
#include "reference/number.h"
#include "reference/reference.h"

struct sort_entry {
    number value;
    uint64_t bits;
    int64_t position; /* in the row */
};

typedef bool comparison(const struct job *job, const struct sort_entry *one,
                        const struct sort_entry *other);

static bool is_smaller(const struct job *job, const struct sort_entry *one,
                       const struct sort_entry *other) {
    /* Only a sort of values alone tells equal numbers, true bools or NaNs apart. */
    bool by_bits = job->operation == OPERATION_SORT;
    if (isnan(one->value) || (job->input->type == AKD_BOOL && one->value == other->value))
        return by_bits && one->bits < other->bits;
    if (one->value == other->value)
        return by_bits && signbit(one->value) && !signbit(other->value);
    return one->value < other->value;
}

static bool goes_before(const struct job *job, const struct sort_entry *one,
                        const struct sort_entry *other) {
    if (!isnan(one->value) != !isnan(other->value))
        return job_has(job, JOB_NAN_FIRST) ? isnan(one->value) : isnan(other->value);
    return job_has(job, JOB_DESCENDING) ? is_smaller(job, other, one) : is_smaller(job, one, other);
}

static bool came_before(const struct job *job, const struct sort_entry *one,
                        const struct sort_entry *other) {
    (void)job;
    return one->position < other->position;
}

/* Stable. `spare` has room for half the items. */
static void merge_sort(const struct job *job, comparison *before, struct sort_entry *items,
                       int64_t count, struct sort_entry *spare) {
    if (count < 2)
        return;
    int64_t half = count / 2;
    merge_sort(job, before, items, half, spare);
    merge_sort(job, before, items + half, count - half, spare);
    memcpy(spare, items, (size_t)half * sizeof *items);
    for (int64_t left = 0, right = half, merged = 0; left < half; merged++) {
        bool take_right = right < count && before(job, &items[right], &spare[left]);
        items[merged] = take_right ? items[right++] : spare[left++];
    }
}

/* Room for any row, and then for merge_sort's spare. */
static struct sort_entry *take_items(const struct job *job, struct workspace *workspace,
                                     struct failure *failure) {
    size_t count = (size_t)(job->input->length + job->input->length / 2);
    return workspace_take(workspace, count * sizeof(struct sort_entry), failure);
}

static struct sort_entry load_item(const struct job *job, struct row row, int64_t position) {
    int64_t at = row.start + position * job->input->stride;
    uint64_t bits = operand_bits(job->input, at);
    return (struct sort_entry){number_of_bits(bits, job->input->type), bits, position};
}

static void sort_row(const struct job *job, struct row row, struct sort_entry *items) {
    for (int64_t position = 0; position < row.length; position++)
        items[position] = load_item(job, row, position);
    merge_sort(job, goes_before, items, row.length, items + job->input->length);
}

/* `start` is the row's in the operands that have the input's shape. */
static void store_sorted(const struct job *job, struct row row, int64_t start, int64_t rank,
                         struct sort_entry item) {
    int64_t to = start + rank * job->input->inner, from = start + item.position * job->input->inner;
    if (job->output->bytes)
        operand_store(job->output, to, item.bits);
    if (job->output[OUTPUT_INDICES].bytes)
        operand_store(&job->output[OUTPUT_INDICES], to,
                      (uint64_t)(row.first_index + item.position));
    const struct operand *payload = &job->input[SORT_PAYLOAD];
    if (job->output[SORTED_PAYLOAD].bytes)
        memcpy((char *)job->output[SORTED_PAYLOAD].data + to * payload->item_bytes,
               (char *)payload->data + from * payload->item_bytes, (size_t)payload->item_bytes);
}

akd_status reference_sort(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    struct sort_entry *items = take_items(job, workspace, failure);
    if (!items)
        return AKD_NO_MEMORY;
    /* What lies outside the offsets stays where it was. */
    struct row whole = {0, job->input->length, 0};
    for (int64_t at = 0; job_has(job, JOB_RAGGED) && at < job->input->length; at++)
        store_sorted(job, whole, 0, at, load_item(job, whole, at));

    for (int64_t index = 0; index < job_rows(job); index++) {
        struct row row = job_row(job, index);
        sort_row(job, row, items);
        for (int64_t rank = 0; rank < row.length; rank++)
            store_sorted(job, row, job_shaped_start(job, index), rank, items[rank]);
    }
    return AKD_OK;
}

akd_status reference_merge(const struct job *job, struct workspace *workspace,
                           struct failure *failure) {
    char *joined = workspace_take(workspace, (size_t)job->output->bytes, failure), *next = joined;
    if (!joined)
        return AKD_NO_MEMORY;
    for (int at = 0; at < job->input_count; at++)
        if (job->input[at].bytes)
            next = mempcpy(next, job->input[at].data, (size_t)job->input[at].bytes);
    struct job sort = {.operation = OPERATION_SORT,
                       .flags = job->flags & ~(uint32_t)JOB_RAGGED,
                       .input = {*job->output},
                       .output = {*job->output}};
    sort.input->data = joined;
    return reference_sort(&sort, workspace, failure);
}

/* A stable sort by each key in turn, from the least significant. */
akd_status reference_lexsort(const struct job *job, struct workspace *workspace,
                             struct failure *failure) {
    struct sort_entry *items = take_items(job, workspace, failure);
    if (!items)
        return AKD_NO_MEMORY;
    int64_t length = job->input->length;
    bool continues = job_has(job, LEXSORT_CONTINUES);
    for (int64_t at = 0; at < length; at++) {
        number given = continues ? operand_value(job->input, at) : at;
        if (given < -length || given >= length)
            return take_fail(job, at, failure);
        items[at].position = (int64_t)given;
    }
    for (int key = continues; key < job->input_count; key++) {
        const struct operand *keys = &job->input[key];
        for (struct sort_entry *item = items; item < items + length; item++)
            item->value = operand_value(keys, (item->position + length) % length * keys->stride);
        struct job ordering = {.operation = OPERATION_LEXSORT,
                               .flags = job->flags ^
                                        (job_has(job, LEXSORT_REVERSES(key)) ? JOB_DESCENDING : 0)};
        for (int64_t index = 0; index < job_rows(job); index++) {
            struct row row = job_row(job, index);
            merge_sort(&ordering, goes_before, items + row.first_index, row.length, items + length);
        }
    }
    for (int64_t at = 0; at < job->input->length; at++)
        operand_store(&job->output[OUTPUT_INDICES], at, (uint64_t)items[at].position);
    return AKD_OK;
}

static uint64_t quantile_of(const struct job *job, const struct sort_entry *sorted, int64_t length,
                            double q) {
    akd_type type = job->output->type;
    int64_t last = length - 1;
    while (job_has(job, JOB_SKIP_NAN) && last >= 0 && isnan(sorted[last].value))
        last--;
    if (last < 0 || isnan(sorted[last].value))
        return format_nan(type_format(type));
    double position = fmin(fmax(q, 0), 1) * (double)last;
    struct sort_entry below = sorted[(int64_t)floor(position)],
                      above = sorted[(int64_t)ceil(position)];
    switch (job->quantile.method) {
    case AKD_LOWER:
        return below.bits;
    case AKD_HIGHER:
        return above.bits;
    case AKD_NEAREST:
        return sorted[lrint(position)].bits;
    default:
        break;
    }
    double a = (double)below.value, b = (double)above.value;
    double t = job->quantile.method == AKD_LINEAR ? position - floor(position) : 0.5;
    double result = below.value == above.value ? a
                    : isinf(b - a)             ? a * (1 - t) + b * t
                    : t < 0.5                  ? a + (b - a) * t
                                               : b - (b - a) * (1 - t);
    if (job->quantile.method == AKD_AVERAGE && below.value != above.value)
        result = isinf(a + b) ? a / 2 + b / 2 : (a + b) / 2;
    return isnan(result) ? format_nan(type_format(type)) : bits_of_number(result, type);
}

akd_status reference_quantile(const struct job *job, struct workspace *workspace,
                              struct failure *failure) {
    struct sort_entry *items = take_items(job, workspace, failure);
    if (!items)
        return AKD_NO_MEMORY;
    const struct job sort = {.operation = OPERATION_SORT, .input = {*job->input}};
    const double *quantiles = job->input[QUANTILE_LEVELS].data;
    int64_t count = job->input[QUANTILE_LEVELS].length;
    for (int64_t index = 0; index < job_rows(job); index++) {
        struct row row = job_row(job, index);
        if (row.length == 0 && !type_has_nan(job->output->type))
            return quantile_fail(job, index, failure);
        sort_row(&sort, row, items);
        for (int64_t at = 0; at < count; at++)
            operand_store(job->output, job_packed_start(job, index, count) + at * job->input->inner,
                          quantile_of(job, items, row.length, quantiles[at]));
    }
    return AKD_OK;
}

static int64_t reported_index(const struct job *job, int64_t index, int64_t position) {
    if (!job_has(job, JOB_IDS))
        return job_row(job, index).first_index + position;
    const int64_t *ids = job->input[TOPK_IDS].data;
    return ids[job_shaped_start(job, index) + position * job->input->inner];
}

akd_status reference_topk(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    struct sort_entry *items = take_items(job, workspace, failure);
    if (!items)
        return AKD_NO_MEMORY;
    for (int64_t index = 0; index < job_rows(job); index++) {
        struct row row = job_row(job, index);
        sort_row(job, row, items);
        int64_t found = row.length < job->topk.k ? row.length : job->topk.k;
        if (job_has(job, JOB_UNSORTED))
            merge_sort(job, came_before, items, found, items + job->input->length);

        for (int64_t rank = 0; rank < job->topk.k; rank++) {
            int64_t place = job_has(job, JOB_REVERSE) ? job->topk.k - 1 - rank : rank;
            int64_t to = job_packed_start(job, index, job->topk.k) + place * job->input->inner;
            uint64_t bits =
                rank < found ? items[rank].bits : format_nan(type_format(job->input->type));
            int64_t reported = rank < found ? reported_index(job, index, items[rank].position) : -1;
            operand_store(job->output, to, bits);
            operand_store(&job->output[OUTPUT_INDICES], to, (uint64_t)reported);
        }
    }
    return AKD_OK;
}
