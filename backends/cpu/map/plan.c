/* Map and mapreduce. A step evaluates one stretch: into the output, or a chunk at a time into a
 * buffer that stays in the first cache, for a reduction's kernel. Chunks and stretches are nodes of
 * a float sum's tree, so the result has the bits of reducing the whole map. */
#include "cpu/elements.h"
#include "cpu/map/evaluator.h"
#include "reduction.h"
#include "simd/reduce/reduce.h"

enum {
    /* A stretch is this many elements times steps, so that it takes about as long for any. */
    STRETCH_WORK = 1 << 19,
    LONGEST_STRETCH = 1 << 15,
    CHUNK_BYTES = 8192,
    MOST_CHUNKS = LONGEST_STRETCH * sizeof(uint64_t) / CHUNK_BYTES
};

struct map {
    struct plan plan;
    int64_t stretch, steps;
    bool has_run;

    /* For a mapreduce. */
    struct reducer reducer;
    const struct reduce_kernel *kernel;
    struct partial *partials; /* one for each step */

    struct evaluator evaluator;
};

static void map_step_of(struct plan *plan, int64_t index, int thread) {
    const struct map *map = (struct map *)plan;
    const struct job *job = map->evaluator.job;
    int64_t first = index * map->stretch;
    struct evaluation evaluation;
    evaluation_begin(&evaluation, &map->evaluator, thread);
    evaluate(&evaluation, first, step_end(index, job->input->length, map->stretch),
             (char *)job->output->data + first * job->output->item_bytes,
             job->output->bytes >= STREAMED_BYTES);
}

static void reduce_step_of(struct plan *plan, int64_t index, int thread) {
    const struct map *map = (struct map *)plan;
    const int64_t first = index * map->stretch;
    const int64_t end = step_end(index, map->evaluator.job->input->length, map->stretch);
    const int64_t chunk_length = CHUNK_BYTES / type_size(map->evaluator.expression.type);
    _Alignas(LINE_BYTES) char buffer[CHUNK_BYTES], arrays[2][2 * TOTALS_SLACK_BYTES];
    struct partial chunks[MOST_CHUNKS];
    struct evaluation evaluation;
    evaluation_begin(&evaluation, &map->evaluator, thread);
    int64_t count = 0, start = first;
    do {
        int64_t length = smaller(chunk_length, end - start);
        evaluate(&evaluation, start, start + length, buffer, false);
        struct partial partial = partial_of_elements(map->kernel, &map->reducer, buffer, length,
                                                     (struct totals){arrays[0], arrays[1]});
        chunks[count++] = partial_shift(map->reducer, partial, (uint64_t)(start - first));
        start += length;
    } while (start < end);
    map->partials[index] = partial_of_chunks(&map->reducer, chunks, count);
}

static akd_status finish_reduction(struct map *map, struct failure *failure) {
    const struct job *job = map->evaluator.job;
    struct job whole = map_reduction(job, map->evaluator.expression.type);
    struct partial total = reduction_fold(&whole, map->partials, map->steps, map->stretch);
    return reduction_finish(&whole, total, job->input->length, job->output->data, failure);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct map *map = (struct map *)plan;
    *steps = map->has_run ? 0 : map->steps;
    map->has_run = true;
    return *steps == 0 && map->partials ? finish_reduction(map, failure) : AKD_OK;
}

static akd_status plan_reduction(struct map *map, const struct cpu_backend *cpu,
                                 struct workspace *workspace, struct failure *failure) {
    struct job whole = map_reduction(map->evaluator.job, map->evaluator.expression.type);
    map->plan.step = reduce_step_of;
    map->reducer = reduction_reducer(&whole);
    map->kernel = reduce_kernel_for(&map->reducer, cpu->isa);
    map->partials = workspace_take(workspace, (size_t)map->steps * sizeof *map->partials, failure);
    return map->partials ? AKD_OK : AKD_NO_MEMORY;
}

akd_status cpu_plan_map(const struct cpu_backend *cpu, const struct job *job,
                        struct workspace *workspace, struct plan **plan, struct failure *failure) {
    struct map *map = workspace_take(workspace, sizeof *map, failure);
    if (!map)
        return AKD_NO_MEMORY;
    TRY(evaluator_init(&map->evaluator, cpu, cpu->backend.threads, job, workspace, failure));
    map->plan = (struct plan){advance, map_step_of, NULL};
    map->stretch = LONGEST_STRETCH;
    while (map->stretch * map->evaluator.expression.count > STRETCH_WORK)
        map->stretch /= 2;
    map->steps = job->input->length ? divide_up(job->input->length, map->stretch) : 1;
    map->has_run = false;
    map->partials = NULL;
    *plan = &map->plan;
    return job->operation == OPERATION_MAP ? AKD_OK : plan_reduction(map, cpu, workspace, failure);
}

/* A partial for each step, with the shortest steps that any expression has. */
int64_t cpu_workspace_map(const struct job *job) {
    int64_t steps = job->input->length / (STRETCH_WORK / EXPRESSION_MAX_STEPS / 2);
    return job->operation == OPERATION_MAP ? 0 : steps * (int64_t)sizeof(struct partial);
}
