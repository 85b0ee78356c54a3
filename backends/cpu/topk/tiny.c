/* Hands tiny rows to their kernel. A vector of rows takes as long as its longest, so ragged ones
 * are first put in order of length. */
#include <string.h>

#include "cpu/topk/selection.h"

enum {
    /* Lengths in one class differ by less than this. */
    CLASS_WIDTH = 8,
    NOT_TINY = MOST_TINY_LENGTH / CLASS_WIDTH,
};

static int64_t class_of(int64_t length, int64_t longest) {
    return length > longest ? NOT_TINY : (int64_t)((uint64_t)(length - (length > 0)) / CLASS_WIDTH);
}

/* The rows that are not tiny come after the count. */
static void list_ragged(struct tiny_rows *restrict tiny, const struct job *job, int64_t first,
                        int64_t count, int64_t longest) {
    const int64_t *offsets = job_offsets(job) + first;
    uint8_t classes[MOST_TINY_ROWS];
    uint16_t ranks[MOST_TINY_ROWS], sizes[NOT_TINY + 1] = {0}, starts[NOT_TINY + 1] = {0};
    for (int64_t row = 0; row < count; row++)
        classes[row] = (uint8_t)class_of(offsets[row + 1] - offsets[row], longest);
    for (int64_t row = 0; row < count; row++)
        ranks[row] = sizes[classes[row]]++;
    for (int class = 0; class < NOT_TINY; class ++)
        starts[class + 1] = (uint16_t)(starts[class] + sizes[class]);
    for (int64_t row = 0; row < count; row++) {
        int at = starts[classes[row]] + ranks[row];
        tiny->starts[at] = offsets[row] * job->input->stride;
        tiny->items[at] = (first + row) * job->topk.k;
        tiny->first_indices[at] = offsets[row];
        tiny->lengths[at] = (uint8_t)(offsets[row + 1] - offsets[row]);
    }
    tiny->count = starts[NOT_TINY];
}

static void list_equal(struct tiny_rows *restrict tiny, const struct job *job, int64_t first,
                       int64_t count) {
    for (int64_t at = 0; at < count; at++) {
        tiny->starts[at] = job_row(job, first + at).start;
        tiny->items[at] = job_packed_start(job, first + at, job->topk.k);
        tiny->first_indices[at] = job_has(job, JOB_IDS) ? job_shaped_start(job, first + at) : 0;
    }
    memset(tiny->lengths, (int)job->input->length, (size_t)count);
    tiny->count = (size_t)count;
}

int64_t select_tiny_rows(const struct cpu_selection *selection, int64_t first, int64_t count,
                         int64_t longest, uint16_t *others) {
    const struct job *job = selection->job;
    struct tiny_rows tiny;
    if (job_has(job, JOB_RAGGED))
        list_ragged(&tiny, job, first, count, longest);
    else
        list_equal(&tiny, job, first, count);
    memset(tiny.lengths + tiny.count, 0, MOST_TINY_ROWS - tiny.count);
    tiny.k = (size_t)job->topk.k;
    tiny.input = input_start(job);
    tiny.input_end = input_end(job);
    tiny.stride = job->input->stride;
    struct row last = job_row(job, first + count - 1);
    tiny.span_bytes =
        (last.start + last.length - job_row(job, first).start) * selection->element_size;
    tiny.to = destination_of(selection, 0, (struct row){0}, 0, 0);
    tiny.to.ids = job_has(job, JOB_IDS) ? job->input[TOPK_IDS].data : NULL;
    tiny.missing = format_nan(type_format(job->input->type));
    selection->kernels->select_tiny(&tiny, &selection->order);
    for (size_t at = tiny.count; at < (size_t)count; at++)
        *others++ = (uint16_t)(tiny.items[at] / job->topk.k - first);
    return count - (int64_t)tiny.count;
}
