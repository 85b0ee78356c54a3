/* The sorts and top-k: a merge sort of each row, on the elements' values. */
#include <math.h>
#include <string.h>

#include "operations/search.h"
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
    if (isnan(one->value) || (job->type == AKD_BOOL && one->value == other->value))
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
    size_t count = (size_t)(job->length + job->length / 2);
    return workspace_take(workspace, count * sizeof(struct sort_entry), failure);
}

static struct sort_entry load_item(const struct job *job, struct row row, int64_t position) {
    int64_t at = row.start + position * job->stride;
    uint64_t bits = element_load(job->data[SLOT_INPUT], at, job->type);
    return (struct sort_entry){number_of_bits(bits, job->type), bits, position};
}

static void sort_row(const struct job *job, struct row row, struct sort_entry *items) {
    for (int64_t position = 0; position < row.length; position++)
        items[position] = load_item(job, row, position);
    merge_sort(job, goes_before, items, row.length, items + job->length);
}

/* `start` is the row's in the operands that have the input's shape. */
static void store_sorted(const struct job *job, struct row row, int64_t start, int64_t rank,
                         struct sort_entry item) {
    int64_t to = start + rank * job->inner, from = start + item.position * job->inner;
    if (job->bytes[SLOT_RESULT])
        element_store(job->data[SLOT_RESULT], to, job->type, item.bits);
    if (job->bytes[SLOT_INDICES])
        element_store(job->data[SLOT_INDICES], to, job->index_type,
                      (uint64_t)(row.first_index + item.position));
    if (job->bytes[SLOT_SORTED_PAYLOAD])
        memcpy((char *)job->data[SLOT_SORTED_PAYLOAD] + to * job->payload_size,
               (char *)job->data[SLOT_PAYLOAD] + from * job->payload_size,
               (size_t)job->payload_size);
}

akd_status reference_sort(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    struct sort_entry *items = take_items(job, workspace, failure);
    if (!items)
        return AKD_NO_MEMORY;
    /* What lies outside the offsets stays where it was. */
    struct row whole = {0, job->length, 0};
    for (int64_t at = 0; job_has(job, JOB_RAGGED) && at < job->length; at++)
        store_sorted(job, whole, 0, at, load_item(job, whole, at));

    for (int64_t index = 0; index < job_rows(job); index++) {
        struct row row = job_row(job, index);
        sort_row(job, row, items);
        for (int64_t rank = 0; rank < row.length; rank++)
            store_sorted(job, row, job_shaped_start(job, index), rank, items[rank]);
    }
    return AKD_OK;
}

/* A stable sort by each key in turn, from the least significant. */
akd_status reference_lexsort(const struct job *job, struct workspace *workspace,
                             struct failure *failure) {
    struct sort_entry *items = take_items(job, workspace, failure);
    if (!items)
        return AKD_NO_MEMORY;
    for (int64_t at = 0; at < job->length; at++)
        items[at].position = at;
    for (int key = 0; key < lexsort_key_count(job); key++) {
        akd_type type = job_slot_type(job, job_array_slot(key));
        for (struct sort_entry *item = items; item < items + job->length; item++)
            item->value =
                number_of_bits(element_load(job->data[job_array_slot(key)],
                                            item->position * (key ? 1 : job->stride), type),
                               type);
        for (int64_t index = 0; index < job_rows(job); index++) {
            struct row row = job_row(job, index);
            merge_sort(job, goes_before, items + row.first_index, row.length, items + job->length);
        }
    }
    for (int64_t at = 0; at < job->length; at++)
        element_store(job->data[SLOT_INDICES], at, job->index_type, (uint64_t)items[at].position);
    return AKD_OK;
}

static int64_t reported_index(const struct job *job, int64_t index, int64_t position) {
    if (!job_has(job, JOB_IDS))
        return job_row(job, index).first_index + position;
    const int64_t *ids = job->data[SLOT_PAYLOAD];
    return ids[job_shaped_start(job, index) + position * job->inner];
}

akd_status reference_topk(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    struct sort_entry *items = take_items(job, workspace, failure);
    if (!items)
        return AKD_NO_MEMORY;
    for (int64_t index = 0; index < job_rows(job); index++) {
        struct row row = job_row(job, index);
        sort_row(job, row, items);
        int64_t found = row.length < job->k ? row.length : job->k;
        if (job_has(job, JOB_UNSORTED))
            merge_sort(job, came_before, items, found, items + job->length);

        for (int64_t rank = 0; rank < job->k; rank++) {
            int64_t place = job_has(job, JOB_REVERSE) ? job->k - 1 - rank : rank;
            int64_t to = job_packed_start(job, index, job->k) + place * job->inner;
            uint64_t bits = rank < found ? items[rank].bits : format_nan(type_format(job->type));
            int64_t reported = rank < found ? reported_index(job, index, items[rank].position) : -1;
            element_store(job->data[SLOT_RESULT], to, job->type, bits);
            element_store(job->data[SLOT_INDICES], to, job->index_type, (uint64_t)reported);
        }
    }
    return AKD_OK;
}
