/* Map and mapreduce. A map's step evaluates one stretch of the output. A mapreduce is the CPU's own
 * reduction with the evaluator as its source, and so has the bits of reducing the whole map. */
#include "cpu/elements.h"
#include "cpu/map/evaluator.h"
#include "cpu/reduce/source.h"

enum {
    /* A longer stretch is no quicker, and the first touch of its output makes a long step. */
    LONGEST_STRETCH = 1 << 15
};

struct map {
    struct plan plan;
    int64_t stretch, steps;
    struct evaluator evaluator;
};

struct mapreduce {
    struct element_source source;
    struct job reduction;
    struct evaluator evaluator;
};

static void map_stretch(struct plan *plan, int64_t index, int thread) {
    const struct map *map = (struct map *)plan;
    const struct job *job = map->evaluator.job;
    int64_t first = index * map->stretch;
    evaluate(&map->evaluator, thread,
             (struct source_part){first, smaller(map->stretch, job_elements(job) - first), 0},
             (char *)job->output->data + first * job->output->item_bytes,
             job->output->bytes >= STREAMED_BYTES);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)failure;
    struct map *map = (struct map *)plan;
    *steps = map->steps;
    map->steps = 0;
    return AKD_OK;
}

static void write_elements(const struct element_source *source, int thread, struct source_part part,
                           char *to) {
    evaluate(&((const struct mapreduce *)source)->evaluator, thread, part, to, false);
}

static akd_status plan_mapreduce(const struct cpu_backend *cpu, const struct job *job,
                                 struct workspace *workspace, struct plan **plan,
                                 struct failure *failure) {
    struct mapreduce *own = workspace_take(workspace, sizeof *own, failure);
    if (!own)
        return AKD_NO_MEMORY;
    TRY(evaluator_init(&own->evaluator, cpu, job, workspace, failure));
    own->source = (struct element_source){write_elements, own->evaluator.step_length};
    own->reduction = map_reduction(job, own->evaluator.expression.type);
    *own->reduction.output = *job->output;
    return cpu_plan_reduce_from(cpu, &own->reduction, &own->source, workspace, plan, failure);
}

akd_status cpu_plan_map(const struct cpu_backend *cpu, const struct job *job,
                        struct workspace *workspace, struct plan **plan, struct failure *failure) {
    if (job->operation == OPERATION_MAPREDUCE)
        return plan_mapreduce(cpu, job, workspace, plan, failure);
    struct map *map = workspace_take(workspace, sizeof *map, failure);
    if (!map)
        return AKD_NO_MEMORY;
    TRY(evaluator_init(&map->evaluator, cpu, job, workspace, failure));
    map->plan = (struct plan){advance, map_stretch, NULL};
    map->stretch = smaller(map->evaluator.step_length, LONGEST_STRETCH);
    map->steps = divide_up(job_elements(job), map->stretch);
    *plan = &map->plan;
    return AKD_OK;
}

/* Only each thread's scratch, however large the map is. */
int64_t cpu_workspace_map(const struct job *job) {
    (void)job;
    return 0;
}
