/* Lexsort: the stages that operations/search.h gives, one plan after another. */
#include "cpu/cpu.h"
#include "operations/search.h"

struct lexsort {
    struct plan plan;
    struct backend *backend;
    const struct job *job;
    void *orders[2], *taken, *unwanted;
    int stage;
    /* The stage under way. Its workspace is given back as it ends. */
    struct job part;
    struct plan *part_plan;
    struct workspace workspace;
    size_t largest_workspace;
};

static void end_stage(struct lexsort *sort) {
    if (sort->part_plan && sort->part_plan->finish)
        sort->part_plan->finish(sort->part_plan, &(struct profile){0});
    sort->part_plan = NULL;
    if (sort->workspace.taken_bytes > sort->largest_workspace)
        sort->largest_workspace = sort->workspace.taken_bytes;
    workspace_release(&sort->workspace);
    workspace_init(&sort->workspace, sort->workspace.pool);
}

static akd_status begin_stage(struct lexsort *sort, struct failure *failure) {
    const struct job *job = sort->job;
    int stage = sort->stage++, key = (stage + 1) / 2;
    sort->part = lexsort_stage(job, stage);
    void **data = sort->part.data, *given = job->data[job_array_slot(key)];
    data[SLOT_INPUT] = stage == 0 || stage % 2 ? given : sort->taken;
    data[SLOT_PAYLOAD] = stage == 0 ? NULL : sort->orders[(key - 1) % 2];
    data[SLOT_RESULT] = stage == 0 ? NULL : stage % 2 ? sort->taken : sort->unwanted;
    bool is_last = sort->stage == lexsort_stage_count(job);
    if (stage % 2 == 0)
        data[stage == 0 ? SLOT_INDICES : SLOT_SORTED_PAYLOAD] =
            is_last ? job->data[SLOT_INDICES] : sort->orders[key % 2];
    struct plan *plan;
    TRY(sort->backend->plan(sort->backend, &sort->part, &sort->workspace, &plan, failure));
    sort->part_plan = plan;
    return AKD_OK;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct lexsort *sort = (struct lexsort *)plan;
    for (*steps = 0; sort->part_plan || sort->stage < lexsort_stage_count(sort->job);) {
        if (!sort->part_plan)
            TRY(begin_stage(sort, failure));
        TRY(sort->part_plan->advance(sort->part_plan, steps, failure));
        if (*steps > 0)
            break;
        end_stage(sort);
    }
    return AKD_OK;
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct plan *part = ((struct lexsort *)plan)->part_plan;
    part->step(part, index, thread);
}

static void finish(struct plan *plan, struct profile *profile) {
    end_stage((struct lexsort *)plan);
    profile->workspace_bytes += ((struct lexsort *)plan)->largest_workspace;
}

akd_status cpu_plan_lexsort(const struct cpu_backend *cpu, const struct job *job,
                            struct workspace *workspace, struct plan **plan,
                            struct failure *failure) {
    struct lexsort *sort = workspace_take(workspace, sizeof *sort, failure);
    if (!sort)
        return AKD_NO_MEMORY;
    *sort = (struct lexsort){
        .plan = {advance, step, finish}, .backend = (struct backend *)&cpu->backend, .job = job};
    workspace_init(&sort->workspace, workspace->pool);
    void **arrays[] = {&sort->orders[0], &sort->taken, &sort->unwanted, &sort->orders[1]};
    int keys = lexsort_key_count(job);
    for (int at = 0; at < (keys > 2 ? 4 : keys == 2 ? 3 : 0); at++)
        if (!(*arrays[at] = workspace_take(workspace, (size_t)job->length * sizeof(u64), failure)))
            return AKD_NO_MEMORY;
    *plan = &sort->plan;
    return AKD_OK;
}
