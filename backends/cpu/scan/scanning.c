#include "cpu/scan/scanning.h"

/* A shorter row starts and ends within lines too often, which are slow to write past the caches. */
#define LEAST_STREAMED_LENGTH 8192

struct scan_part scan_part_of(const struct scan *scan, int64_t row, int64_t first, int64_t end) {
    const struct job *job = scan->job;
    struct row whole = job_row(job, row);
    int64_t from = whole.start + first * job->input->stride, last = whole.length - scan->shift;
    int64_t to = job_shaped_start(job, row) + (first + scan->shift) * job->input->inner;
    return (struct scan_part){
        .input = (const char *)job->input->data + from * type_size(job->input->type),
        .output = (char *)job->output->data + to * type_size(job->output->type),
        .length = (end < last ? end : last) - first,
        .stride = job->input->stride,
        .output_stride = job->input->inner,
        .columns = 1,
        .column_stride =
            job->input->inner > 1 ? job->input->inner_stride : job->input->outer_stride,
        .output_column_stride = job->input->inner > 1 ? 1 : job->input->length,
        .streams = scan->streams && end - first >= SCAN_SEGMENT &&
                   (job->input->inner > 1 || whole.length >= LEAST_STREAMED_LENGTH)};
}
