/* What top-k's two plans share. stream.c holds a row's candidates in one thread's cache, and bulk.c
 * takes a k that is too large for that. docs/internals/cpu-select.md has the algorithms. */
#ifndef AKD_CPU_SELECTION_H
#define AKD_CPU_SELECTION_H

#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/shares.h"
#include "operations/ordering.h"
#include "simd/topk/topk.h"

enum {
    /* Elements that are not adjacent are gathered this many at a time, which stay in L1. */
    CHUNK_LENGTH = 2048,
};

struct cpu_selection {
    struct plan plan;
    const struct job *job;
    const struct topk_kernels *kernels;
    struct key_order order;
    int64_t element_size, index_size;
    uint64_t worst_key;
    int threads;
    enum isa isa;
    char *values, *indices; /* of the outputs' shape */

    /* Each thread's scratch memory. */
    char *scratch;
    size_t scratch_bytes, capacity;
};

/* One thread's scratch memory, for the selection's `capacity` of elements. */
struct topk_scratch {
    struct candidates held;
    void *gathered; /* only for a strided input */
    void *work;     /* for the kernels */
};

/* `longest` is the length of the longest row, or a bound on it. */
akd_status plan_stream(const struct cpu_backend *cpu, const struct job *job, int64_t longest,
                       struct workspace *workspace, struct plan **plan, struct failure *failure);
cpu_planner plan_bulk;
cpu_workspace_query bulk_workspace;

/* Of up to MOST_TINY_ROWS rows from `first`, writes the results of those no longer than `longest`.
 * Lists the others, counting from `first`, and returns their number. */
int64_t select_tiny_rows(const struct cpu_selection *selection, int64_t first, int64_t count,
                         int64_t longest, uint16_t *others);

void selection_init(struct cpu_selection *selection, const struct cpu_backend *cpu,
                    const struct job *job);
/* Takes scratch memory for `count` threads, each with at least `work_bytes` for the kernels. */
akd_status take_scratch(struct cpu_selection *selection, int64_t count, size_t capacity,
                        size_t work_bytes, struct workspace *workspace, struct failure *failure);
struct topk_scratch scratch_at(const struct cpu_selection *selection, int64_t index);

/* As the kernel's filter, into scratch->held, for `length` elements from `start` in the row. The
 * first has `first_position`. */
int64_t filter_part(const struct cpu_selection *selection, struct topk_scratch *scratch,
                    size_t room, struct row row, int64_t start, int64_t length,
                    uint32_t first_position, uint64_t limit);

/* Up to the capacity of a row's elements, side by side: where they are, or else gathered. */
INLINE const void *packed_part(const struct cpu_selection *selection,
                               const struct topk_scratch *scratch, struct row row, int64_t start,
                               int64_t length) {
    const struct job *job = selection->job;
    if (job->input->stride == 1)
        return input_at(job, row, start);
    gather_elements(selection->isa, scratch->gathered, input_at(job, row, start),
                    job->input->stride, length, selection->element_size);
    return scratch->gathered;
}

/* For the winners of row `index` from `rank` on, whose positions count from `start` in the row. */
INLINE struct destination destination_of(const struct cpu_selection *selection, int64_t index,
                                         struct row row, int64_t rank, int64_t start) {
    const struct job *job = selection->job;
    bool reverse = job_has(job, JOB_REVERSE);
    int64_t item = job_packed_start(job, index, job->topk.k) +
                   (reverse ? job->topk.k - 1 - rank : rank) * job->input->inner;
    const int64_t *ids = job->input[TOPK_IDS].data;
    return (struct destination){
        .values = selection->values + item * selection->element_size,
        .indices = selection->indices + item * selection->index_size,
        .step = reverse ? -job->input->inner : job->input->inner,
        .index_size = (size_t)selection->index_size,
        .first_index = row.first_index + start,
        .id_step = job->input->inner,
        .ids = job_has(job, JOB_IDS) && row.length > 0
                   ? ids + job_shaped_start(job, index) + start * job->input->inner
                   : NULL,
    };
}

/* Marks the ranks of a row from `first` to before `end` as missing. */
void pad_ranks(const struct cpu_selection *selection, int64_t index, int64_t first, int64_t end);

#endif
