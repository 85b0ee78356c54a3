#include "cpu/statistics/packing.h"

#include <stdlib.h>

#include "cpu/elements.h"

bool rows_need_packing(const struct job *job) {
    const struct operand *input = job->input;
    return input->stride != 1 || input->inner != 1 || input->outer_stride != input->length;
}

bool rows_lie_side_by_side(const struct job *job) {
    const struct operand *input = job->input;
    return input->outer * input->inner > 1 &&
           llabs(input->inner > 1 ? input->inner_stride : input->outer_stride) <
               llabs(input->stride);
}

/* Elements that follow each other at the input's stride. */
static const char *pack_stretch(const struct row_packer *packer, const char *first, int64_t count) {
    const struct operand *input = packer->job->input;
    if (input->stride == 1 || count == 0)
        return first;
    gather_elements(packer->isa, packer->room, first, input->stride, count, input->item_bytes);
    return packer->room;
}

void pack_parts(struct packed_rows *rows, const struct row_packer *packer, int64_t first,
                int64_t count, int64_t start, int64_t length) {
    const struct job *job = packer->job;
    const struct operand *input = job->input;
    rows->count = (size_t)count;
    for (u32 at = 0; at < (u32)count; at++)
        rows->ends[at] = (at + 1) * (u32)length;
    if (length == 0) {
        rows->elements = input_start(job);
    } else if (count == 1 || (input->inner == 1 && input->outer_stride == length * input->stride)) {
        rows->elements =
            pack_stretch(packer, input_at(job, job_row(job, first), start), count * length);
    } else {
        i64 starts[MOST_MOVED_ROWS];
        /* A division finds the first row of each plane, and the others follow from it. */
        for (int64_t at = 0, column = first % input->inner; at < count; at++, column++) {
            column = column < input->inner ? column : 0;
            starts[at] = at && column ? starts[at - 1] + input->inner_stride
                                      : job_row(job, first + at).start;
        }
        const struct strided apart = {(char *)input_at(job, (struct row){0}, start),
                                      input->stride * input->item_bytes, (size_t)input->item_bytes};
        move_kernels_for(packer->isa)
            ->move_rows(packer->room, &apart, starts, (size_t)count, (size_t)length, false);
        rows->elements = packer->room;
    }
}

void pack_rows(struct packed_rows *rows, const struct row_packer *packer, int64_t first,
               int64_t stop, int64_t longest) {
    const struct job *job = packer->job;
    const int64_t most = smaller(stop - first, MOST_MOVED_ROWS), length = job->input->length;
    rows->count = 0;
    if (!job_has(job, JOB_RAGGED)) {
        if (length <= longest)
            pack_parts(rows, packer, first,
                       most * length <= packer->capacity ? most : packer->capacity / length, 0,
                       length);
        return;
    }
    const int64_t *offsets = job_offsets(job) + first, capacity = packer->capacity;
    int64_t count = 0;
    for (; count < most && offsets[count + 1] - offsets[count] <= longest &&
           offsets[count + 1] - offsets[0] <= capacity;
         count++)
        rows->ends[count] = (u32)(offsets[count + 1] - offsets[0]);
    rows->count = (size_t)count;
    rows->elements =
        pack_stretch(packer, input_at(job, job_row(job, first), 0), offsets[count] - offsets[0]);
}
