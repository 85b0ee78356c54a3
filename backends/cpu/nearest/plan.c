/* Exact nearest neighbours by filter and refine. One phase prepares the queries, one scans the
 * vectors, and the rest write the results. The scan bounds each score from 8-bit codes (scalar
 * quantization), and scores exactly only the vectors that could still win. Where coding would
 * not repay its cost, it scores everything. */
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/nearest/query.h"
#include "operations/nearest.h"

enum {
    /* Costs for each element, in products of two codes. */
    READING_COST = 32,
    SCORING_COST = 32,
    CODING_COST = 128,
    STEP_COST = 1 << 26,
    /* Scoring one query waits on memory, so short steps cost little, and more threads can help. */
    SCORING_STEP_COST = 1 << 24,
    /* So many vectors stay in the cache while each query of a step meets them. */
    SHARED_VECTORS = 8,
    /* A vector costs this many elements more than it has. */
    VECTOR_OVERHEAD = 64,
    SHORT_VECTOR = 16,
    /* Coding is as slow as scoring across for this many queries. */
    QUERIES_ACROSS = 16,
    /* With fewer vectors for each result, too many get through a filter. */
    LEAST_VECTORS_PER_RESULT = 8,
    /* A smaller array is read from the cache, and gains little from a copy. */
    LEAST_COPIED_BYTES = 1 << 20,
    /* A step's queries stay in the second-level cache, if this many do. */
    GROUP_BYTES = 512 << 10,
    LEAST_GROUP = 256,
    ELEMENTS_PER_STEP = 1 << 16,
    RESULTS_PER_STEP = 1 << 11
};

/* Above any count of chunks, so that its multiples visit each once. */
#define SHUFFLING_PRIME UINT64_C(2654435761)

struct nearest_search {
    struct plan plan;
    const struct job *job;
    struct base base;
    struct copy *copy;
    struct nearest_scratch *scratches;

    int64_t query_count;
    struct query *queries;
    float *vectors;
    u64 *heaps;
    struct query_filter *filters; /* NULL if everything is scored */
    i8 *codes;
    float *origin;

    int64_t queries_per_step; /* in this phase */
    int64_t panels_per_chunk, chunks;
    int64_t written; /* results of each query */
};

static void prepare(struct plan *plan, int64_t index, int thread) {
    const struct nearest_search *search = (struct nearest_search *)plan;
    const struct job *job = search->job;
    const struct base *base = &search->base;
    const struct vectors shape = nearest_queries(job);
    int64_t end = step_end(index, search->query_count, search->queries_per_step);
    for (int64_t at = index * search->queries_per_step; at < end; at++) {
        const float *vector = base->kernel->widen(&shape, job->input[NEAREST_QUERIES].data, at,
                                                  search->scratches[thread].wide);
        vector = memcpy(search->vectors + at * job->input->length, vector,
                        (size_t)job->input->length * sizeof *vector);
        search->queries[at] =
            (struct query){.probe = {vector, nearest_metric(job),
                                     base->kernel->product(vector, vector, job->input->length)},
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .heap = search->heaps + at * job->topk.k,
                           .k = job->topk.k,
                           .threshold = UINT64_MAX};
        if (search->filters)
            query_make_filter(
                &search->queries[at], base, search->origin, &search->scratches[thread],
                search->codes + at * code_groups(base) * CODE_GROUP, &search->filters[at]);
    }
}

/* Whether a register does better with one element of many vectors than with many of one. */
static bool suits_across(const struct vectors *shape) {
    return shape->dimensions <= SHORT_VECTOR || llabs(shape->vector_stride) < llabs(shape->stride);
}

static void score_panel(const struct nearest_search *search, int64_t index, int64_t first,
                        int64_t end, const struct nearest_scratch *scratch) {
    const struct base *base = &search->base;
    if (suits_across(&base->shape)) {
        for (int64_t at = first; at < end; at++)
            query_offer_panel(&search->queries[at], base, index);
        return;
    }
    int64_t last = step_end(index, base->shape.count, PANEL_VECTORS);
    if (base->shape.stride == 1 && base->shape.format.bits == 32) {
        for (int64_t row = index * PANEL_VECTORS; row < last; row += SHARED_VECTORS)
            for (int64_t at = first; at < end; at++)
                query_offer_in_place(&search->queries[at], base, row,
                                     smaller(SHARED_VECTORS, last - row));
        return;
    }
    for (int64_t row = index * PANEL_VECTORS; row < last; row++) {
        const float *vector = base_vector(base, row, scratch);
        for (int64_t at = first; at < end; at++)
            query_offer(&search->queries[at], base, vector, row);
    }
}

static void filter_panel(const struct nearest_search *search, int64_t index, int64_t first,
                         int64_t end, const struct nearest_scratch *scratch) {
    const struct base *base = &search->base;
    const struct panel *panel = search->copy ? copy_panel(search->copy, index, scratch) : NULL;
    if (!panel)
        encode_panel(base, index, scratch, scratch->panel);
    base->kernel->apply_filters(panel ? panel : scratch->panel, code_groups(base),
                                search->filters + first, end - first, scratch->passed);
    for (int64_t at = first; at < end; at++) {
        for (u64 passed = scratch->passed[at - first]; passed; passed &= passed - 1) {
            int64_t row = index * PANEL_VECTORS + __builtin_ctzll(passed);
            if (row < base->shape.count)
                query_offer(&search->queries[at], base, base_vector(base, row, scratch), row);
        }
    }
}

/* Chunks are taken out of order, or vectors that get steadily nearer would all be kept in turn. */
static void scan(struct plan *plan, int64_t index, int thread) {
    const struct nearest_search *search = (struct nearest_search *)plan;
    int64_t group = index / search->chunks;
    int64_t chunk =
        (int64_t)((u64)(index % search->chunks) * SHUFFLING_PRIME % (u64)search->chunks);
    int64_t end = step_end(chunk, panel_count(&search->base), search->panels_per_chunk);
    for (int64_t panel = chunk * search->panels_per_chunk; panel < end; panel++)
        (search->filters ? filter_panel : score_panel)(
            search, panel, group * search->queries_per_step,
            step_end(group, search->query_count, search->queries_per_step),
            &search->scratches[thread]);
}

static void write_results(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    const struct nearest_search *search = (struct nearest_search *)plan;
    const struct job *job = search->job;
    const int64_t *ids = job_has(job, JOB_IDS) ? job->input[NEAREST_IDS].data : NULL;
    int64_t end = step_end(index, search->query_count, search->queries_per_step);
    for (int64_t at = index * search->queries_per_step; at < end; at++) {
        struct query *query = &search->queries[at];
        while (query->count > 0 && job->topk.k - query->count < search->written) {
            u64 rank = query_take_worst(query);
            int64_t place = at * job->topk.k + query->count;
            ((u32 *)job->output->data)[place] = rank_score_bits(rank, query->probe.metric);
            ((i64 *)job->output[OUTPUT_INDICES].data)[place] =
                ids ? ids[rank_index(rank)] : rank_index(rank);
        }
    }
}

static int64_t group_size(const struct nearest_search *search) {
    int64_t size = GROUP_BYTES / (search->job->input->length + VECTOR_OVERHEAD);
    size = !search->filters ? CODING_COST / SCORING_COST : larger(size, LEAST_GROUP);
    return smaller(size, search->query_count);
}

static void cut_into_chunks(struct nearest_search *search) {
    int64_t group = search->queries_per_step = group_size(search);
    int64_t cost = !search->filters ? READING_COST * 2 + SCORING_COST * group
                   : search->copy   ? READING_COST + group
                                    : CODING_COST + group;
    int64_t step_cost = search->filters ? STEP_COST : SCORING_STEP_COST;
    search->panels_per_chunk = larger(
        step_cost / (cost * PANEL_VECTORS * (search->job->input->length + VECTOR_OVERHEAD)), 1);
    search->chunks = divide_up(panel_count(&search->base), search->panels_per_chunk);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct nearest_search *search = (struct nearest_search *)plan;
    const struct job *job = search->job;
    int64_t steps_per_group = 1;
    if (!plan->step) {
        plan->step = prepare;
        search->queries_per_step =
            larger(ELEMENTS_PER_STEP / (job->input->length + VECTOR_OVERHEAD), 1);
    } else if (plan->step == prepare) {
        plan->step = scan;
        cut_into_chunks(search);
        steps_per_group = search->chunks;
    } else {
        plan->step = write_results;
        search->queries_per_step = larger(RESULTS_PER_STEP / job->topk.k, 1);
        steps_per_group = search->written < job->topk.k;
        search->written += RESULTS_PER_STEP;
    }
    if (__builtin_mul_overflow(divide_up(search->query_count, search->queries_per_step),
                               steps_per_group, steps))
        return fail(failure, AKD_LIMIT, "so many queries of so many vectors would never end");
    return AKD_OK;
}

static void finish(struct plan *plan, struct profile *profile) {
    (void)profile;
    const struct nearest_search *search = (struct nearest_search *)plan;
    if (search->copy)
        copy_release(search->copy);
}

/* Sets a pointer to `count` of what it points to, or returns. */
#define TAKE(pointer, count)                                                                  \
    TRY(((pointer) = workspace_take(workspace, (size_t)(count) * sizeof *(pointer), failure)) \
            ? AKD_OK                                                                          \
            : AKD_NO_MEMORY)

static akd_status take_filters(struct nearest_search *search, int threads,
                               struct workspace *workspace, struct failure *failure) {
    int64_t dimensions = search->job->input->length,
            code_bytes = code_groups(&search->base) * CODE_GROUP;
    TAKE(search->filters, search->query_count);
    TAKE(search->codes, search->query_count * code_bytes);
    TAKE(search->origin, dimensions);
    memset(search->origin, 0, (size_t)dimensions * sizeof *search->origin);
    for (struct nearest_scratch *scratch = search->scratches; scratch < search->scratches + threads;
         scratch++) {
        char *panel;
        TAKE(panel, panel_bytes(&search->base));
        scratch->panel = (struct panel *)panel;
        TAKE(scratch->room, dimensions);
        TAKE(scratch->codes, code_bytes);
        TAKE(scratch->passed, group_size(search));
    }
    return AKD_OK;
}

static akd_status plan_filters(struct nearest_search *search, const struct cpu_backend *cpu,
                               struct workspace *workspace, struct failure *failure) {
    const struct job *job = search->job;
    bool may_copy = job->context && job->input->memory == MEMORY_SEALED &&
                    job_elements(job) * job->input->item_bytes >= LEAST_COPIED_BYTES;
    bool repays_coding =
        search->query_count >
        (suits_across(&search->base.shape) ? QUERIES_ACROSS : CODING_COST / SCORING_COST);
    if (job->input->outer < PANEL_VECTORS + job->topk.k * LEAST_VECTORS_PER_RESULT ||
        !(may_copy || repays_coding))
        return AKD_OK;
    float *centre;
    TAKE(centre, job->input->length);
    TRY(take_filters(search, cpu->backend.threads, workspace, failure));
    if (may_copy)
        search->copy = copies_hold((struct copies *)&cpu->copies, workspace->pool, job,
                                   &search->base, search->scratches);
    if (search->copy)
        return AKD_OK;
    if (repays_coding)
        find_centre(&search->base, search->scratches, centre);
    else
        search->filters = NULL;
    search->base.centre = centre;
    return AKD_OK;
}

akd_status cpu_plan_nearest(const struct cpu_backend *cpu, const struct job *job,
                            struct workspace *workspace, struct plan **plan,
                            struct failure *failure) {
    struct nearest_search *search;
    TAKE(search, 1);
    *search = (struct nearest_search){.plan = {advance, NULL, finish},
                                      .job = job,
                                      .base = {.kernel = nearest_kernel_for(cpu->isa),
                                               .data = job->input->data,
                                               .shape = nearest_base(job),
                                               .is_normalised = job_has(job, NEAREST_COSINE)},
                                      .query_count = nearest_query_count(job)};
    *plan = &search->plan;
    TAKE(search->queries, search->query_count);
    TAKE(search->vectors, search->query_count * job->input->length);
    TAKE(search->heaps, search->query_count * job->topk.k);
    TAKE(search->scratches, cpu->backend.threads);
    for (int thread = 0; thread < cpu->backend.threads; thread++)
        TAKE(search->scratches[thread].wide, job->input->length);
    return plan_filters(search, cpu, workspace, failure);
}

/* For each query: its state, its filter, its vector as floats and as codes, and its heap. */
int64_t cpu_workspace_nearest(const struct job *job) {
    const struct nearest_search *search = NULL;
    size_t dimensions = (size_t)job->input->length + CODE_GROUP;
    return nearest_query_count(job) *
           (int64_t)(sizeof *search->queries + sizeof *search->filters +
                     dimensions * (sizeof *search->vectors + sizeof *search->codes) +
                     (size_t)job->topk.k * sizeof *search->heaps);
}
