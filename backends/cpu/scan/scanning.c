#include "cpu/scan/scanning.h"

/* A shorter row starts and ends within lines too often, which are slow to write past the caches. */
#define LEAST_STREAMED_LENGTH 8192

struct scan_part scan_part_of(const struct scan *scan, int64_t row, int64_t first, int64_t end) {
    const struct job *job = scan->job;
    const struct operand *input = job->input;
    struct row whole = job_row(job, row);
    int64_t from = whole.start + first * input->stride, last = whole.length - scan->shift;
    int64_t to = job_shaped_start(job, row) + (first + scan->shift) * input->inner;
    return (struct scan_part){
        .input = (const char *)input->data + from * input->item_bytes,
        .output = (char *)job->output->data + to * job->output->item_bytes,
        .length = smaller(end, last) - first,
        .stride = input->stride,
        .output_stride = input->inner,
        .columns = 1,
        .column_stride = input->inner > 1 ? input->inner_stride : input->outer_stride,
        .output_column_stride = input->inner > 1 ? 1 : input->length,
        .streams = scan->streams && end - first >= SCAN_SEGMENT &&
                   (input->inner > 1 || whole.length >= LEAST_STREAMED_LENGTH)};
}
