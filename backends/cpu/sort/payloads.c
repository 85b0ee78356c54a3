/* Payloads of a large or odd size are not carried through the sort. It leaves their indices in
 * workspace, and each payload is then copied once. */
#include <string.h>

#include "cpu/sort/sorting.h"
#include "operations/ordering.h"

enum {
    /* Some 100 µs, if each payload is counted with the cache line that it is read from. */
    STEP_BYTES = 1 << 20,
    /* Enough reads in flight to hide a miss to memory. */
    BATCH = 32,
};

static i64 payloads_per_step(const struct job *job) {
    return divide_up(STEP_BYTES, job->input[SORT_PAYLOAD].item_bytes + LINE_BYTES);
}

i64 start_payloads(struct sorting *sorting) {
    const struct job *job = sorting->job;
    if (job->operation != OPERATION_SORT_BY_KEY || sorting->tag_kind == TAG_PAYLOAD)
        return 0;
    return divide_up(job_elements(job), payloads_per_step(job));
}

/* A place in the flat array, and where that is along and across the rows. */
struct payload_cursor {
    i64 place, along, across;
};

/* The place of the payload that belongs at the cursor, which then moves on. */
static i64 next_source(const struct sorting *sorting, struct payload_cursor *cursor) {
    const struct job *job = sorting->job;
    const void *indices = sorting->output.tags.data;
    i64 place = cursor->place++, along = cursor->along;
    i64 index = sorting->output.tags.size == sizeof(u32) ? ((const u32 *)indices)[place]
                                                         : ((const i64 *)indices)[place];
    if (++cursor->across == job->input->inner) {
        cursor->across = 0;
        cursor->along = along + 1 < job->input->length ? along + 1 : 0;
    }
    return place + (index - along) * job->input->inner;
}

/* Two moves that may overlap cost less than a call. */
static void copy_payload(char *to, const char *from, size_t size) {
    if (size >= 8 && size <= 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else {
        memcpy(to, from, size);
    }
}

void move_payloads(struct sorting *sorting, i64 index, int thread) {
    (void)thread;
    const struct job *job = sorting->job;
    i64 size = job->input[SORT_PAYLOAD].item_bytes, start = index * payloads_per_step(job);
    i64 end = smaller(start + payloads_per_step(job), job_elements(job));
    struct payload_cursor cursor = {start, start / job->input->inner % job->input->length,
                                    start % job->input->inner};
    for (; start < end; start += BATCH) {
        const char *sources[BATCH];
        i64 count = smaller(BATCH, end - start);
        for (i64 at = 0; at < count; at++) {
            sources[at] =
                (char *)job->input[SORT_PAYLOAD].data + next_source(sorting, &cursor) * size;
            __builtin_prefetch(sources[at]);
            __builtin_prefetch(sources[at] + size - 1);
        }
        for (i64 at = 0; at < count; at++)
            copy_payload((char *)job->output[SORTED_PAYLOAD].data + (start + at) * size,
                         sources[at], (size_t)size);
    }
}
