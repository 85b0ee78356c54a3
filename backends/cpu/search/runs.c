/* Runs: one phase marks where each starts, in a private bitmap, and the next writes them out and
 * pads what is left of the outputs. */
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "operations/search.h"
#include "simd/search/search.h"

enum {
    /* Some 100 µs, if each starts a run or has a cache line of its own. */
    ELEMENTS_PER_STEP = 1 << 16
};

struct runs {
    struct plan plan;
    const struct job *job;
    const struct search_kernel *kernel;
    struct sorted_row row;
    u64 *marks;
    int64_t chunks, *ranks; /* each chunk's count of runs, and then of those before it */
    int64_t count;
    int phases;
};

INLINE void write_runs(i64 size, const struct runs *runs, int64_t chunk) {
    const struct job *job = runs->job;
    const struct sorted_row *row = &runs->row;
    const void *elements = row->elements;
    void *keys = job->output->data;
    int64_t *offsets = job->output[OUTPUT_INDICES].data, rank = runs->ranks[chunk];
    const int64_t end = step_end(chunk, job->input->length, ELEMENTS_PER_STEP),
                  stride = row->stride;
    const int64_t capacity = job->output->length;
    for (int64_t first = chunk * ELEMENTS_PER_STEP; first < end; first += 64) {
        if (runs->marks[first / 64] == UINT64_MAX && stride == 1 && rank + 64 <= capacity) {
            memcpy((char *)keys + rank * size, (const char *)elements + first * size,
                   (size_t)(64 * size));
            for (int64_t start = first; start < first + 64; start++)
                offsets[rank++] = start;
            continue;
        }
        for (u64 word = runs->marks[first / 64]; word; word &= word - 1, rank++) {
            int64_t start = first + __builtin_ctzll(word);
            if (rank == capacity)
                offsets[rank] = start;
            if (rank >= capacity)
                return;
            offsets[rank] = start;
            store_element(keys, rank, size, load_element(elements, start * stride, size));
        }
    }
}

INLINE void pad(i64 size, const struct runs *runs, int64_t index) {
    const struct job *job = runs->job;
    int64_t end =
        runs->count + step_end(index, job->output->length + 1 - runs->count, ELEMENTS_PER_STEP);
    for (int64_t rank = runs->count + index * ELEMENTS_PER_STEP; rank < end; rank++) {
        ((int64_t *)job->output[OUTPUT_INDICES].data)[rank] = job->input->length;
        if (rank < job->output->length)
            store_element(job->output->data, rank, size, 0);
    }
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct runs *runs = (struct runs *)plan;
    int64_t size = runs->job->input->item_bytes;
    if (runs->phases == 1)
        runs->ranks[index] =
            runs->kernel->mark_runs(&runs->row, index * ELEMENTS_PER_STEP,
                                    step_end(index, runs->row.length, ELEMENTS_PER_STEP),
                                    runs->marks + index * ELEMENTS_PER_STEP / 64);
    else if (index < runs->chunks)
        FOR_SIZE(size, write_runs, runs, index);
    else
        FOR_SIZE(size, pad, runs, index - runs->chunks);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)failure;
    struct runs *runs = (struct runs *)plan;
    *steps = ++runs->phases <= 2 ? runs->chunks : 0;
    if (runs->phases != 2)
        return AKD_OK;
    for (int64_t chunk = 0; chunk < runs->chunks; chunk++) {
        int64_t own = runs->ranks[chunk];
        runs->ranks[chunk] = runs->count;
        runs->count += own;
    }
    *(int64_t *)runs->job->output[RUNS_COUNT].data = runs->count;
    if (runs->count > runs->job->output->length)
        return AKD_OK;
    if (job_has(runs->job, JOB_UNPADDED))
        ((int64_t *)runs->job->output[OUTPUT_INDICES].data)[runs->count] = runs->row.length;
    else
        *steps += divide_up(runs->job->output->length + 1 - runs->count, ELEMENTS_PER_STEP);
    return AKD_OK;
}

static int64_t chunk_count(const struct job *job) {
    return job->input->length ? divide_up(job->input->length, ELEMENTS_PER_STEP) : 1;
}

/* A count for each chunk, and a bit for each element. */
int64_t cpu_workspace_runs(const struct job *job) {
    return (chunk_count(job) + divide_up(job->input->length, 64)) * (int64_t)sizeof(u64);
}

akd_status cpu_plan_runs(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    int64_t chunks = chunk_count(job);
    struct runs *runs =
        workspace_take(workspace, sizeof *runs + (size_t)cpu_workspace_runs(job), failure);
    if (!runs)
        return AKD_NO_MEMORY;
    *runs = (struct runs){.plan = {advance, step, NULL},
                          .job = job,
                          .kernel = search_kernel_for(type_format(job->input->type).bits, cpu->isa),
                          .row = {.elements = job->input->data,
                                  .length = job->input->length,
                                  .stride = job->input->stride,
                                  .order = job_order(job)},
                          .marks = (u64 *)(runs + 1) + chunks,
                          .chunks = chunks,
                          .ranks = (int64_t *)(runs + 1)};
    *plan = &runs->plan;
    return AKD_OK;
}
