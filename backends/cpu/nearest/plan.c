/* Exact nearest neighbours by filter and refine. For each matrix, one phase prepares the queries
 * and others scan the vectors. The last phases write the results. A scan bounds each score from
 * 8-bit codes (scalar quantization), and scores exactly only the vectors that could still win.
 * Where coding would not repay its cost, it scores everything. */
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/nearest/scan.h"
#include "operations/nearest.h"

enum {
    /* With fewer vectors for each result, too many get through a filter. */
    LEAST_VECTORS_PER_RESULT = 8,
    /* A smaller array is read from the cache, and gains little from a copy. */
    LEAST_COPIED_BYTES = 1 << 20,
    /* To prepare a query costs this many elements more than it has. */
    QUERY_OVERHEAD = 64,
    ELEMENTS_PER_STEP = 1 << 15,
    RESULTS_PER_STEP = 1 << 9
};

struct nearest_search {
    struct plan plan;
    const struct job *job;
    const struct cpu_backend *cpu;
    struct workspace *workspace;
    int matrix; /* the one being scanned */
    struct nearest_scan scan;

    char *vectors; /* the queries, as reals */
    u64 *heaps;
    /* NULL until a matrix is filtered. */
    struct query_filter *filters;
    i8 *codes;
    float *origin, *centre;

    int64_t queries_per_step; /* in this phase */
    int64_t written;          /* results of each query */
};

static struct scan_query wishes_of(const struct job *job, int64_t query) {
    if (nearest_scan_queries(job))
        return nearest_scan_queries(job)[query];
    return (struct scan_query){job->topk.k,
                               job_has(job, NEAREST_MASKED) ? job->input[NEAREST_MASK].data : NULL};
}

static void start_query(struct nearest_search *search, int64_t at,
                        const struct nearest_scratch *scratch) {
    const struct job *job = search->job;
    const struct nearest_kernel *kernel = search->scan.base.kernel;
    const struct vectors shape = vectors_of(&job->input[NEAREST_QUERIES]);
    int64_t bytes = shape.dimensions * kernel->real_bytes;
    const void *vector = memcpy(
        search->vectors + at * bytes,
        kernel->widen(&shape, job->input[NEAREST_QUERIES].data, at, scratch->wide), (size_t)bytes);
    struct scan_query wishes = wishes_of(job, at);
    struct query *query = &search->scan.queries[at];
    *query = (struct query){
        .probe = {vector, nearest_metric(job), kernel->product(vector, vector, shape.dimensions)},
        .mask = wishes.mask,
        .unwritten = wishes.k,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .heap = search->heaps + at * search->scan.heap_size,
        .k = smaller(wishes.k, search->scan.heap_size),
        .threshold = UINT64_MAX};
    if (is_degenerate(query->probe.square)) {
        u64 largest = kernel->largest(vector, shape.dimensions);
        query->best_possible =
            best_possible_rank(query->probe.metric, query->probe.square, largest);
        query->only_zeros_score = only_zeros_score(query->probe.metric, largest);
    }
    if (query->mask || query->best_possible)
        atomic_store_explicit(&search->scan.is_restricted, true, memory_order_relaxed);
}

static void prepare(struct plan *plan, int64_t index, int thread) {
    struct nearest_search *search = (struct nearest_search *)plan;
    const struct nearest_scan *scan = &search->scan;
    const struct nearest_scratch *scratch = &scan->cursors[thread].scratch;
    int64_t end = step_end(index, scan->query_count, search->queries_per_step);
    for (int64_t at = index * search->queries_per_step; at < end; at++) {
        if (search->matrix == 0)
            start_query(search, at, scratch);
        scan->queries[at].filter = NULL;
        if (scan->filters)
            query_make_filter(&scan->queries[at], &scan->base, search->origin, scratch,
                              search->codes + at * code_groups(&scan->base) * CODE_GROUP,
                              &scan->filters[at]);
    }
}

static void scan_matrix(struct plan *plan, int64_t index, int thread) {
    (void)index;
    scan_step(&((struct nearest_search *)plan)->scan, thread);
}

/* From the last place back: any padding, and then the heap. */
static void write_results(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    const struct nearest_search *search = (struct nearest_search *)plan;
    const struct job *job = search->job;
    const int64_t *ids = job_has(job, JOB_IDS) ? job->input[NEAREST_IDS].data : NULL;
    int64_t end = step_end(index, search->scan.query_count, search->queries_per_step);
    for (int64_t at = index * search->queries_per_step; at < end; at++) {
        struct query *query = &search->scan.queries[at];
        for (int64_t left = smaller(query->unwritten, RESULTS_PER_STEP); left > 0; left--) {
            bool is_padding = --query->unwritten >= query->count;
            u64 rank = is_padding ? RANK_NO_SCORE : query_take_worst(query);
            int64_t place = at * job->topk.k + query->unwritten;
            ((u32 *)job->output->data)[place] = rank_score_bits(rank, query->probe.metric);
            ((i64 *)job->output[OUTPUT_INDICES].data)[place] = is_padding ? -1
                                                               : ids      ? ids[rank_index(rank)]
                                                                          : rank_index(rank);
        }
    }
}

/* Sets a pointer to that many bytes, or to `count` of what it points to; or returns. */
#define TAKE_BYTES(pointer, bytes) \
    TRY(((pointer) = workspace_take(workspace, (size_t)(bytes), failure)) ? AKD_OK : AKD_NO_MEMORY)
#define TAKE(pointer, count) TAKE_BYTES(pointer, (size_t)(count) * sizeof *(pointer))

static akd_status take_filters(struct nearest_search *search, struct failure *failure) {
    struct workspace *workspace = search->workspace;
    const struct nearest_scan *scan = &search->scan;
    int64_t dimensions = scan->base.shape.dimensions;
    int64_t code_bytes = code_groups(&scan->base) * CODE_GROUP;
    TAKE(search->filters, scan->query_count);
    TAKE(search->codes, scan->query_count * code_bytes);
    TAKE(search->centre, dimensions);
    TAKE(search->origin, dimensions);
    memset(search->origin, 0, (size_t)dimensions * sizeof *search->origin);
    for (struct cursor *cursor = scan->cursors; cursor < scan->cursors + scan->threads; cursor++) {
        TAKE_BYTES(cursor->scratch.panel, panel_bytes(&scan->base));
        TAKE_BYTES(cursor->scratch.room, dimensions * scan->base.kernel->real_bytes);
        TAKE(cursor->scratch.codes, code_bytes);
        TAKE(cursor->passed, scan_largest_group(scan));
    }
    return AKD_OK;
}

static int64_t mean_k(const struct job *job) {
    if (!nearest_scan_queries(job))
        return job->topk.k;
    int64_t total = 0;
    for (int64_t at = 0; at < nearest_query_count(job); at++)
        total += wishes_of(job, at).k;
    return total / larger(nearest_query_count(job), 1);
}

static akd_status plan_filters(struct nearest_search *search, const struct operand *matrix,
                               struct failure *failure) {
    const struct job *job = search->job;
    struct nearest_scan *scan = &search->scan;
    const struct nearest_scratch *scratch = &scan->cursors->scratch;
    bool may_copy = job->context && matrix->memory == MEMORY_SEALED &&
                    operand_items(matrix) * matrix->item_bytes >= LEAST_COPIED_BYTES;
    int64_t vectors_so_far = scan->base.first_index + matrix->outer;
    if (matrix->outer < PANEL_VECTORS ||
        vectors_so_far < PANEL_VECTORS + mean_k(job) * LEAST_VECTORS_PER_RESULT ||
        !(may_copy || scan_repays_coding(scan)))
        return AKD_OK;
    if (!search->filters)
        TRY(take_filters(search, failure));
    if (may_copy)
        scan->copy = copies_hold((struct copies *)&search->cpu->copies, search->workspace->pool,
                                 job->context->cache_quota, matrix->buffer, &scan->base, scratch);
    if (!scan->copy && !scan_repays_coding(scan))
        return AKD_OK;
    if (!scan->copy) {
        find_centre(&scan->base, scratch, search->centre);
        scan->base.centre = search->centre;
    }
    scan->filters = search->filters;
    return AKD_OK;
}

static akd_status begin_matrix(struct nearest_search *search, struct failure *failure) {
    const struct operand *matrix = &search->job->input[nearest_matrix_input(search->matrix)];
    struct nearest_scan *scan = &search->scan;
    scan->base.first_index += search->matrix > 0 ? scan->base.shape.count : 0;
    scan->base.data = matrix->data;
    scan->base.shape = vectors_of(matrix);
    scan->filters = NULL;
    TRY(plan_filters(search, matrix, failure));
    if (!scan_begin(scan))
        return fail(failure, AKD_LIMIT, "so many queries of so many vectors would never end");
    return AKD_OK;
}

static void release_copy(struct nearest_search *search) {
    if (search->scan.copy)
        copy_release(search->scan.copy);
    search->scan.copy = NULL;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct nearest_search *search = (struct nearest_search *)plan;
    const struct job *job = search->job;
    if (plan->step == prepare || plan->step == scan_matrix) {
        plan->step = scan_matrix;
        *steps = scan_steps(&search->scan);
        if (*steps > 0)
            return AKD_OK;
        release_copy(search);
        search->matrix++;
    }
    if (search->matrix < nearest_matrix_count(job)) {
        TRY(begin_matrix(search, failure));
        plan->step = prepare;
        search->queries_per_step =
            larger(ELEMENTS_PER_STEP / (job->input->length + QUERY_OVERHEAD), 1);
    } else {
        plan->step = write_results;
        search->queries_per_step = larger(RESULTS_PER_STEP / job->topk.k, 1);
        search->written += RESULTS_PER_STEP;
    }
    bool is_done = search->written - RESULTS_PER_STEP >= job->topk.k;
    *steps = is_done ? 0 : divide_up(search->scan.query_count, search->queries_per_step);
    return AKD_OK;
}

static void finish(struct plan *plan, struct profile *profile) {
    (void)profile;
    release_copy((struct nearest_search *)plan);
}

static int64_t heap_size_of(const struct job *job) {
    return smaller(job->topk.k, nearest_vector_count(job));
}

akd_status cpu_plan_nearest(const struct cpu_backend *cpu, const struct job *job,
                            struct workspace *workspace, struct plan **plan,
                            struct failure *failure) {
    struct nearest_search *search;
    TAKE(search, 1);
    *search = (struct nearest_search){
        .plan = {advance, NULL, finish},
        .job = job,
        .cpu = cpu,
        .workspace = workspace,
        .scan = {.base = {.kernel = nearest_kernel_for(cpu->isa, nearest_has_f64(job)),
                          .shape = vectors_of(job->input),
                          .is_normalised = job_has(job, NEAREST_COSINE)},
                 .query_count = nearest_query_count(job),
                 .threads = cpu->backend.threads,
                 .heap_size = heap_size_of(job)}};
    *plan = &search->plan;
    struct nearest_scan *scan = &search->scan;
    int64_t vector_bytes = job->input->length * scan->base.kernel->real_bytes;
    TAKE(scan->queries, scan->query_count);
    TAKE(search->vectors, scan->query_count * vector_bytes);
    TAKE(search->heaps, scan->query_count * search->scan.heap_size);
    TAKE(scan->cursors, scan->threads);
    for (struct cursor *cursor = scan->cursors; cursor < scan->cursors + scan->threads; cursor++) {
        *cursor = (struct cursor){.state = CURSOR_IDLE};
        TAKE_BYTES(cursor->scratch.wide, vector_bytes);
        TAKE(cursor->allowed, scan_largest_group(scan));
    }
    return AKD_OK;
}

/* For each query: its state, its filter, its vector as reals and as codes, and its heap. */
int64_t cpu_workspace_nearest(const struct job *job) {
    int64_t real_bytes = type_size(nearest_has_f64(job) ? AKD_F64 : AKD_F32);
    return nearest_query_count(job) *
           ((int64_t)(sizeof(struct query) + sizeof(struct query_filter)) +
            (job->input->length + CODE_GROUP) * (real_bytes + 1) +
            heap_size_of(job) * type_size(AKD_U64));
}
