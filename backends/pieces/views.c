#include "pieces/views.h"

#include <string.h>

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

/* Inlined, so that a constant size becomes one move. */
__attribute__((always_inline)) static inline void
copy_each(char *to, int64_t to_step, const char *from, int64_t step, int64_t count, size_t size) {
    for (int64_t at = 0; at < count; at++)
        memcpy(to + at * to_step, from + at * step, size);
}

static void copy_line(char *to, int64_t to_step, const char *from, int64_t step, int64_t count,
                      int64_t size) {
    if (to_step == size && step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 4)
        copy_each(to, to_step, from, step, count, 4);
    else if (size == 8)
        copy_each(to, to_step, from, step, count, 8);
    else
        copy_each(to, to_step, from, step, count, (size_t)size);
}

void view_copy_box(struct view to, struct view from, int64_t outer, int64_t length, int64_t inner) {
    for (int64_t plane = 0; plane < outer; plane++) {
        char *into = to.start + plane * to.outer_stride;
        const char *source = from.start + plane * from.outer_stride;
        if (inner == 1)
            copy_line(into, to.stride, source, from.stride, length, to.size);
        for (int64_t at = 0; inner > 1 && at < length; at++)
            copy_line(into + at * to.stride, to.inner_stride, source + at * from.stride,
                      from.inner_stride, inner, to.size);
    }
}

void shift_indices(const struct job *piece, int64_t first_index) {
    int64_t *indices = piece->output[OUTPUT_INDICES].data;
    int64_t count = job_has(piece, JOB_IDS) ? 0 : piece->output[OUTPUT_INDICES].bytes / 8;
    for (int64_t at = 0; first_index > 0 && at < count; at++)
        indices[at] += indices[at] < 0 ? 0 : first_index;
}
