/* Searchsorted: a phase that builds a tree over the row, if the queries repay that, and then one
 * that answers them. */
#include "common/bound.h"
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "operations/search.h"
#include "simd/search/search.h"

enum {
    /* The tree saves a query about the time that it takes to enter this many leaves. */
    LEAVES_PER_QUERY = 8,
    LEAVES_PER_STEP = 1 << 16,
    /* Some 100 µs. With no tree, most probes of a row that is larger than L2 miss the caches. */
    QUERIES_PER_STEP = 1 << 12,
    UNCACHED_QUERIES_PER_STEP = 1 << 10,
    CACHED_ROW_BYTES = 1 << 20
};

enum search_phase {
    SEARCH_NEW,
    SEARCH_BUILDING_TREE,
    SEARCH_ANSWERING
};

struct sorted_search {
    struct plan plan;
    const struct job *job;
    const struct search_kernel *kernel;
    struct sorted_row row;
    int64_t leaves;
    enum search_phase phase;
};

INLINE void read_bounds(i64 size, const struct job *job, int64_t first, int count, u64 *bounds,
                        bool *inclusive) {
    for (int at = 0; at < count; at++) {
        bounds[at] = load_element(job->input[SEARCH_QUERIES].data, first + at, size);
        inclusive[at] = job_has(job, SEARCH_RIGHT);
    }
}

INLINE void write_counts(i64 size, void *indices, int64_t first, int count, const i64 *counts) {
    for (int at = 0; at < count; at++)
        store_element(indices, first + at, size, (u64)counts[at]);
}

static void answer(const struct sorted_search *search, int64_t first, int count) {
    const struct job *job = search->job;
    u64 bounds[SEARCH_BATCH] = {0};
    bool inclusive[SEARCH_BATCH] = {0};
    i64 counts[SEARCH_BATCH];
    FOR_SIZE(job->input[SEARCH_QUERIES].item_bytes, read_bounds, job, first, count, bounds,
             inclusive);
    for (int at = 0; job->input[SEARCH_QUERIES].type != job->input->type && at < count; at++) {
        struct bound bound = bound_of(bounds[at], type_format(job->input[SEARCH_QUERIES].type),
                                      type_format(job->input->type), inclusive[at]);
        bounds[at] = bound.bits;
        inclusive[at] = bound.inclusive;
    }
    search->kernel->count(&search->row, bounds, inclusive, count, counts);
    FOR_SIZE(job->output[OUTPUT_INDICES].item_bytes, write_counts, job->output[OUTPUT_INDICES].data,
             first, count, counts);
}

static int64_t queries_per_step(const struct sorted_search *search) {
    return search->row.level_count == 0 && search->job->input->bytes > CACHED_ROW_BYTES
               ? UNCACHED_QUERIES_PER_STEP
               : QUERIES_PER_STEP;
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    const struct sorted_search *search = (struct sorted_search *)plan;
    if (search->phase == SEARCH_BUILDING_TREE) {
        search->kernel->build_tree(&search->row, index * LEAVES_PER_STEP,
                                   step_end(index, search->leaves - 1, LEAVES_PER_STEP));
        return;
    }
    int64_t share = queries_per_step(search);
    int64_t end = step_end(index, search->job->input[SEARCH_QUERIES].length, share);
    for (int64_t first = index * share; first < end; first += SEARCH_BATCH)
        answer(search, first, end - first < SEARCH_BATCH ? (int)(end - first) : SEARCH_BATCH);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)failure;
    struct sorted_search *search = (struct sorted_search *)plan;
    search->phase += search->phase == SEARCH_NEW && search->row.level_count == 0 ? 2 : 1;
    *steps = search->phase == SEARCH_BUILDING_TREE ? divide_up(search->leaves - 1, LEAVES_PER_STEP)
             : search->phase == SEARCH_ANSWERING
                 ? divide_up(search->job->input[SEARCH_QUERIES].length, queries_per_step(search))
                 : 0;
    return AKD_OK;
}

/* Whether there are enough queries to repay building a tree over so many leaves. */
static bool wants_tree(const struct job *job, int64_t leaves) {
    return job->input->stride == 1 && job->input->bytes > SEARCH_NODE_BYTES &&
           leaves <= job->input[SEARCH_QUERIES].length * LEAVES_PER_QUERY;
}

static akd_status lay_out_tree(struct sorted_search *search, struct workspace *workspace,
                               struct failure *failure) {
    struct sorted_row *row = &search->row;
    int64_t size = search->job->input->item_bytes, fanout = SEARCH_NODE_BYTES / size;
    row->lead = (int64_t)((uintptr_t)row->elements % SEARCH_NODE_BYTES) / size;
    search->leaves = divide_up(row->lead + row->length, fanout);
    if (!wants_tree(search->job, search->leaves))
        return AKD_OK;
    for (int64_t entries = search->leaves; entries > 1; entries = divide_up(entries, fanout)) {
        int64_t bytes = divide_up(entries, fanout) * SEARCH_NODE_BYTES, used = (entries - 1) * size;
        char *level = workspace_take(workspace, (size_t)bytes, failure);
        if (!level)
            return AKD_NO_MEMORY;
        memset(level + used, 0xff, (size_t)(bytes - used));
        row->levels[row->level_count++] = level;
    }
    return AKD_OK;
}

akd_status cpu_plan_searchsorted(const struct cpu_backend *cpu, const struct job *job,
                                 struct workspace *workspace, struct plan **plan,
                                 struct failure *failure) {
    struct sorted_search *search = workspace_take(workspace, sizeof *search, failure);
    if (!search)
        return AKD_NO_MEMORY;
    *search = (struct sorted_search){
        .plan = {advance, step, NULL},
        .job = job,
        .kernel = search_kernel_for(type_format(job->input->type).bits, cpu->isa),
        .row = {.elements = job->input->data,
                .length = job->input->length,
                .stride = job->input->stride,
                .order = job_order(job)}};
    *plan = &search->plan;
    return lay_out_tree(search, workspace, failure);
}

/* Each level of the tree is smaller than the one below by the fanout. */
int64_t cpu_workspace_searchsorted(const struct job *job) {
    int64_t bytes = job->input->bytes, fanout = SEARCH_NODE_BYTES / job->input->item_bytes;
    return wants_tree(job, bytes / SEARCH_NODE_BYTES) ? bytes / (fanout - 1) : 0;
}
