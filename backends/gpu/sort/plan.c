/* Plans sort, argsort and sort-by-key: picks a block's size and the outputs' form, and sends each
 * row to the kernels for its length. */
#include <inttypes.h>

#include "gpu/sort/sorter.h"
#include "operations/ordering.h"

/* Positions in a row are u32, with room above them for a round of tiles. */
#define LONGEST_ROW INT64_C(4000000000)

enum {
    SECTOR_BYTES = 32, /* the least that a device reads from memory */
    ROW_CLASSES = 64,  /* more than all the spans and all the numbers of levels */
};

/* A payload of one aligned word is written with its key. Any other is gathered afterwards. */
static void choose_values(struct gpu_sorter *sorter, const struct gpu_job *placed) {
    const struct job *job = &placed->job;
    struct sort_job *arguments = &sorter->job;
    if (job->operation == OPERATION_ARGSORT) {
        arguments->value = job_has(job, JOB_RAGGED) ? SORT_VALUE_PLACE : SORT_VALUE_INDEX;
        arguments->value_bytes = (u32)type_size(job->output[OUTPUT_INDICES].type);
        sorter->values = placed->output[OUTPUT_INDICES];
    } else if (job->operation == OPERATION_SORT_BY_KEY) {
        if (job->input[SORT_PAYLOAD].item_bytes >= 4 &&
            payload_unit(placed) == job->input[SORT_PAYLOAD].item_bytes) {
            arguments->value = SORT_VALUE_PAYLOAD;
            arguments->value_bytes = (u32)job->input[SORT_PAYLOAD].item_bytes;
            sorter->payload = placed->input[SORT_PAYLOAD];
            sorter->values = placed->output[SORTED_PAYLOAD];
        } else {
            arguments->value = SORT_VALUE_PLACE;
            arguments->value_bytes = sorter->elements > UINT32_MAX ? sizeof(u64) : sizeof(u32);
            sorter->values = gpu_scratch(sorter->plan, sorter->elements * arguments->value_bytes);
        }
    }
}

static void sort_group(struct gpu_sorter *sorter, struct row_group group, bool interleaves) {
    if (group.longest > LONGEST_ROW) {
        gpu_refuse(sorter->plan, STATUS_NOT_OFFERED,
                   "a row has %" PRId64 " elements, and a GPU sorts at most %" PRId64,
                   group.longest, LONGEST_ROW);
    } else if (group.longest <= capacity_of(sorter->row_block)) {
        plan_short_rows(sorter, group, interleaves);
    } else if (suits_counting_sort(sorter, group.longest)) {
        plan_counting_sort(sorter, group);
    } else {
        plan_long_rows(sorter, group);
    }
}

/* Whether a block holds too few rows to move whole sectors, where `interleaved` rows share them. */
static bool splits_sectors(const struct gpu_sorter *sorter, int64_t interleaved) {
    int64_t held = capacity_of(sorter->row_block) >> bits_for((int64_t)sorter->job.shape.length);
    return interleaved > 1 && held < interleaved && held * sorter->key_bytes < SECTOR_BYTES;
}

/* Interleaved rows that a block cannot move together are transposed before and after. */
static void sort_equal_rows(struct gpu_sorter *sorter) {
    struct gpu_plan *plan = sorter->plan;
    struct sort_shape shape = sorter->job.shape;
    int64_t length = (int64_t)shape.length, inner = (int64_t)shape.inner;
    struct sort_strides row_by_row = {length * inner, 1, length},
                        shaped = {length * inner, inner, 1};
    struct gpu_sorter packed = *sorter;
    int64_t key_bytes = sorter->elements * sorter->key_bytes;

    bool packs_outputs = splits_sectors(sorter, inner);
    if (packs_outputs && sorter->job.writes_keys)
        packed.result = gpu_scratch(plan, key_bytes);
    if (packs_outputs && sorter->tagged)
        packed.values = gpu_scratch(plan, sorter->elements * sorter->job.value_bytes);
    if (interleaves_outer(shape, sorter->job.strides) ||
        splits_sectors(sorter, interleaved_rows(shape, sorter->job.strides))) {
        /* A stable sort's keys drop the sign of zero and a NaN's bits, which it reads from its
         * input again at the end. So only a plain sort may share that with its result. */
        packed.input =
            packs_outputs && !sorter->tagged ? packed.result : gpu_scratch(plan, key_bytes);
        packed.job.strides = row_by_row;
        plan_transpose(plan, shape, sorter->key_bytes, sorter->input, sorter->job.strides,
                       packed.input, row_by_row);
    }

    struct row_group group = {.rows = (int64_t)shape.rows, .longest = length};
    sort_group(&packed, group, !packs_outputs);
    if (packs_outputs && sorter->job.writes_keys)
        plan_transpose(plan, shape, sorter->key_bytes, packed.result, row_by_row, sorter->result,
                       shaped);
    if (packs_outputs && sorter->tagged)
        plan_transpose(plan, shape, sorter->job.value_bytes, packed.values, row_by_row,
                       sorter->values, shaped);
}

/* Short rows go by their spans, and long ones by their levels. */
static uint32_t class_of(const struct gpu_sorter *sorter, int64_t length) {
    int64_t capacity = capacity_of(sorter->row_block);
    if (length <= capacity)
        return span_bits_for(length);
    return bits_for(capacity) + (uint32_t)sorter_levels(sorter, length);
}

static void sort_ragged_rows(struct gpu_sorter *sorter, const struct job *job) {
    const int64_t *offsets = job_offsets(job);
    plan_copy_outside_rows(sorter, 0, offsets[0]);
    plan_copy_outside_rows(sorter, offsets[job->ragged_rows], job->input->length);

    struct row_group groups[ROW_CLASSES] = {0};
    for (int64_t row = 0; row < job->ragged_rows; row++) {
        int64_t length = offsets[row + 1] - offsets[row];
        struct row_group *group = &groups[class_of(sorter, length)];
        group->rows += length > 0;
        group->longest = length > group->longest ? length : group->longest;
    }
    int64_t next[ROW_CLASSES], listed = 0;
    for (int at = 0; at < ROW_CLASSES; at++) {
        next[at] = listed;
        listed += groups[at].rows;
    }
    const int64_t entry_bytes = sizeof(struct sort_listed_row);
    struct sort_listed_row *list =
        listed ? gpu_host_memory(sorter->plan, listed * entry_bytes) : NULL;
    if (!list)
        return;
    for (int64_t row = 0; row < job->ragged_rows; row++) {
        int64_t length = offsets[row + 1] - offsets[row];
        if (length > 0)
            list[next[class_of(sorter, length)]++] =
                (struct sort_listed_row){(u64)offsets[row], (u64)length};
    }

    struct gpu_pointer uploaded = gpu_upload(sorter->plan, list, listed * entry_bytes);
    for (struct row_group *group = groups; group < groups + ROW_CLASSES; group++) {
        group->list = uploaded;
        if (group->rows > 0)
            sort_group(sorter, *group, false);
        uploaded = gpu_offset(uploaded, group->rows * entry_bytes);
    }
}

void gpu_plan_sort(struct gpu_plan *plan, const struct gpu_job *placed) {
    const struct job *job = &placed->job;
    if (job_elements(job) == 0)
        return;
    struct gpu_sorter sorter = {
        .plan = plan,
        .job = {.order = job_order(job),
                .shape = sort_shape_of(job->input->outer * job->input->inner, job->input->length,
                                       job->input->inner),
                .strides = {job->input->outer_stride, job->input->stride, job->input->inner_stride},
                .listed = job_has(job, JOB_RAGGED),
                .writes_keys = placed->output[0].buffer != NULL},
        .elements = job_elements(job),
        .key_bytes = type_size(job->input->type),
        .tagged = job->operation != OPERATION_SORT,
        .input = placed->input[0],
        .result = placed->output[0],
    };
    sorter.row_block = short_row_block(&sorter);
    choose_values(&sorter, placed);
    sorter.carries = can_carry_values(&sorter);
    sorter.tile_block = tile_block(&sorter);
    sorter.planes[1].keys = sorter.result;
    if (sorter.job.value_bytes == sizeof(u32))
        sorter.planes[1].tags = sorter.values;

    if (job_has(job, JOB_RAGGED))
        sort_ragged_rows(&sorter, job);
    else
        sort_equal_rows(&sorter);
    if (job->operation == OPERATION_SORT_BY_KEY && sorter.job.value == SORT_VALUE_PLACE)
        plan_gather_payload(plan, placed, sorter.values, sorter.job.value_bytes);
}
