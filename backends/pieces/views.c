#include "pieces/views.h"

#include "simd/gather/strided_copy.h"

bool slot_is_shaped(const struct job *job, enum slot slot) {
    return slot < SLOT_OUTPUT ||
           (job->operation != OPERATION_TOPK && job->operation != OPERATION_REDUCE);
}

int64_t slot_item_bytes(const struct job *job, enum slot slot) {
    return slot == SLOT_OFFSETS || !job->operands[slot].bytes ? 0 : job->operands[slot].item_bytes;
}

struct view view_of(const struct job *job, enum slot slot, int64_t row, int64_t position) {
    const struct operand *operand = &job->operands[slot];
    int64_t size = operand->item_bytes;
    struct view view = {operand->data, size, operand->outer_stride * size, operand->stride * size,
                        operand->inner_stride * size};
    if (!job_has(job, JOB_RAGGED) || !slot_is_shaped(job, slot))
        view.start += row / job->input->inner * view.outer_stride +
                      row % job->input->inner * view.inner_stride;
    view.start += position * view.stride;
    return view;
}

void view_copy_box(struct view to, struct view from, int64_t outer, int64_t length, int64_t inner) {
    const struct copy_axis axes[] = {{outer, to.outer_stride, from.outer_stride},
                                     {length, to.stride, from.stride},
                                     {inner, to.inner_stride, from.inner_stride}};
    strided_copy(to.start, from.start, axes, 3, to.size);
}

void shift_indices(const struct job *piece, int64_t first_index) {
    int64_t *indices = piece->output[OUTPUT_INDICES].data;
    int64_t count = job_has(piece, JOB_IDS) ? 0 : piece->output[OUTPUT_INDICES].bytes / 8;
    for (int64_t at = 0; first_index > 0 && at < count; at++)
        indices[at] += indices[at] < 0 ? 0 : first_index;
}
