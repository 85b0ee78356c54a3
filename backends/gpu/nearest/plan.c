/* Nearest: each group of queries meets the vectors in slabs, and a top-k after each keeps its best.
 * The slabs start small and grow, since the first is all scored exactly. */
#include "device/nearest/arguments.h"
#include "gpu/planner.h"
#include "job_check.h"
#include "operations.h"
#include "operations/nearest.h"

enum {
    MOST_GROUP = 1 << 10,
    /* A slab has this many times the vectors before it, so about this many k get through. */
    GROWTH = 16,
    /* A block's queries: few while memory is the limit, and else a column of threads' worth. */
    FEW_QUERIES = 2,
    MANY_QUERIES = 16
};

/* The pairs that a GPU ranks in a round, unless k is more: 64 MB, and work enough to hide its
 * launches. */
#define ROUND_PAIRS (INT64_C(1) << 23)

struct nearest_planner {
    struct gpu_plan *plan;
    const struct gpu_job *job;
    struct gpu_program program;
    int64_t tile_queries, longest_slab;
    struct gpu_pointer facts, best, ranks;
    struct gpu_pointer masks; /* or null */
    int64_t mask_stride;
};

static int64_t blocks_for(int64_t count) {
    return divide_up(count, GPU_LEAST_THREADS);
}

/* Where one group of queries has its own. */
struct query_group {
    struct gpu_pointer queries, masks;
};

static void plan_round(const struct nearest_planner *search, struct slab slab,
                       struct gpu_pointer matrix, struct query_group group) {
    gpu_launch(search->plan, &search->program, "carry_best",
               blocks_for(slab.queries.count * slab.carried), GPU_VALUE(struct slab, slab),
               GPU_BUFFER(search->best), GPU_BUFFER(search->ranks));
    gpu_launch(search->plan, &search->program, "rank_slab",
               blocks_for(slab.count) * divide_up(slab.queries.count, search->tile_queries),
               GPU_VALUE(struct slab, slab), GPU_BUFFER(matrix), GPU_BUFFER(group.queries),
               GPU_BUFFER(search->facts), GPU_BUFFER(group.masks), GPU_BUFFER(search->best),
               GPU_BUFFER(search->ranks));
    struct gpu_job selection = {.job = {.operation = OPERATION_TOPK,
                                        .input[0] = {.type = AKD_U64,
                                                     .outer = slab.queries.count,
                                                     .length = slab.carried + slab.count,
                                                     .inner = 1},
                                        .topk.k = search->job->job.topk.k},
                                .input = {search->ranks},
                                .output = {search->best}};
    job_pack_strides(&selection.job);
    job_check(&selection.job, &(struct failure){0});
    int64_t mark = gpu_mark_scratch(search->plan);
    gpu_plan_topk(search->plan, &selection);
    gpu_end_scratch(search->plan, mark);
}

static void plan_matrix(const struct nearest_planner *search, struct slab *slab, int input,
                        struct query_group group) {
    const struct job *job = &search->job->job;
    slab->base = vectors_of(&job->input[input]);
    for (slab->first = 0; slab->first < slab->base.count; slab->first += slab->count) {
        int64_t wanted = larger((slab->first_index + slab->first) * GROWTH,
                                blocks_for(job->topk.k) * GPU_LEAST_THREADS);
        slab->count =
            smaller(smaller(wanted, search->longest_slab), slab->base.count - slab->first);
        plan_round(search, *slab, search->job->input[input], group);
        slab->carried = job->topk.k;
    }
    slab->first_index += slab->base.count;
}

static void plan_group(const struct nearest_planner *search, int64_t first, int64_t count) {
    const struct job *job = &search->job->job;
    const struct operand *queries = &job->input[NEAREST_QUERIES];
    struct query_group group = {gpu_offset(search->job->input[NEAREST_QUERIES],
                                           first * queries->length * type_size(queries->type)),
                                gpu_offset(search->masks, first * search->mask_stride)};
    struct slab slab = {.queries = vectors_of(queries),
                        .mask_stride = search->mask_stride,
                        .metric = nearest_metric(job),
                        .has_mask = search->masks.buffer != NULL};
    slab.queries.count = count;
    gpu_launch(search->plan, &search->program, "measure_queries", blocks_for(count),
               GPU_VALUE(struct vectors, slab.queries), GPU_BUFFER(group.queries),
               GPU_BUFFER(search->facts));
    /* A round needs k ranks to choose from. */
    if (job->input->outer < job->topk.k) {
        gpu_fill(search->plan, search->best, UINT8_MAX, count * job->topk.k * type_size(AKD_U64));
        slab.carried = job->topk.k;
    }
    for (int matrix = 0; matrix < nearest_matrix_count(job); matrix++)
        plan_matrix(search, &slab, nearest_matrix_input(matrix), group);
    gpu_launch(
        search->plan, &search->program, "write_neighbours", blocks_for(count * job->topk.k),
        GPU_VALUE(i64, count * job->topk.k), GPU_VALUE(u32, slab.metric),
        GPU_VALUE(u32, job_has(job, JOB_IDS)), GPU_BUFFER(search->best),
        GPU_BUFFER(search->job->input[NEAREST_IDS]),
        GPU_BUFFER(gpu_offset(search->job->output[0], first * job->topk.k * type_size(AKD_F32))),
        GPU_BUFFER(gpu_offset(search->job->output[OUTPUT_INDICES],
                              first * job->topk.k * type_size(AKD_I64))));
}

/* Where the queries of a shared scan differ in their masks, each gets a row of one table. */
static void plan_masks(struct nearest_planner *search) {
    const struct job *job = &search->job->job;
    const struct scan_query *queries = nearest_scan_queries(job);
    int64_t count = nearest_query_count(job), vectors = nearest_vector_count(job);
    search->masks = search->job->input[NEAREST_MASK];
    for (int64_t at = 1; queries && at < count; at++)
        search->mask_stride = queries[at].mask != queries->mask ? vectors : search->mask_stride;
    if (!queries || !search->mask_stride)
        return;
    search->masks = gpu_scratch(search->plan, count * vectors);
    gpu_fill(search->plan, search->masks, true, count * vectors);
    for (int64_t at = 0; at < count; at++) {
        int64_t mark = gpu_mark_scratch(search->plan);
        if (queries[at].mask)
            gpu_copy(search->plan, gpu_offset(search->masks, at * vectors),
                     gpu_upload(search->plan, queries[at].mask, vectors), vectors);
        gpu_end_scratch(search->plan, mark);
    }
}

void gpu_plan_nearest(struct gpu_plan *plan, const struct gpu_job *job) {
    if (!gpu_traits(plan)->has_f64) {
        gpu_refuse(plan, STATUS_NOT_OFFERED, "nearest scores in f64, which this device lacks");
        return;
    }
    int64_t count = nearest_query_count(&job->job), k = job->job.topk.k;
    int64_t group = smaller(smaller(count, MOST_GROUP), divide_up(ROUND_PAIRS, k * GROWTH));
    int64_t tile_queries = group <= FEW_QUERIES ? FEW_QUERIES : MANY_QUERIES;
    struct nearest_planner search = {
        .plan = plan,
        .job = job,
        .program = {"device/nearest/nearest.c", GPU_LEAST_THREADS, {{"QUERIES", tile_queries}}},
        .tile_queries = tile_queries,
        .longest_slab =
            smaller(k > ROUND_PAIRS ? k : ROUND_PAIRS / group, nearest_vector_count(&job->job))};
    plan_masks(&search);
    search.facts = gpu_scratch(plan, group * (int64_t)sizeof(struct query_facts));
    search.best = gpu_scratch(plan, group * k * type_size(AKD_U64));
    search.ranks = gpu_scratch(plan, group * (k + search.longest_slab) * type_size(AKD_U64));
    for (int64_t first = 0; first < count; first += group)
        plan_group(&search, first, smaller(group, count - first));
}
