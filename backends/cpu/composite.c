/* Runs a composite: its sub-jobs' plans, one after another. */
#include "composite.h"

#include "container.h"
#include "counts.h"
#include "cpu/cpu.h"
#include "operations/groups.h"

struct sub_job {
    struct sub_job *next;
    struct job job;
    struct job_extras extras[]; /* if it has any */
};

struct composite_plan {
    struct plan plan;
    struct composer composer;
    struct backend *backend;
    struct workspace *temporaries;
    struct sub_job *waiting, **end;
    /* Of the sub-job under way. Its workspace is given back as it ends. */
    struct plan *running;
    struct workspace workspace;
    size_t largest_workspace;
};

static void *allocate(struct composer *composer, int64_t bytes) {
    struct composite_plan *composite = CONTAINER_OF(composer, struct composite_plan, composer);
    return workspace_take(composite->temporaries, (size_t)bytes, &composer->failure);
}

static void add(struct composer *composer, const struct job *part) {
    struct composite_plan *composite = CONTAINER_OF(composer, struct composite_plan, composer);
    struct sub_job *kept =
        allocate(composer, (int64_t)(sizeof *kept + (part->extras ? sizeof *part->extras : 0)));
    if (!kept)
        return;
    *kept = (struct sub_job){.job = *part};
    if (part->extras) {
        *kept->extras = *part->extras;
        kept->job.extras = kept->extras;
    }
    *composite->end = kept;
    composite->end = &kept->next;
}

static void end_sub_job(struct composite_plan *composite) {
    if (composite->running && composite->running->finish)
        composite->running->finish(composite->running, &(struct profile){0});
    composite->running = NULL;
    if (composite->workspace.taken_bytes > composite->largest_workspace)
        composite->largest_workspace = composite->workspace.taken_bytes;
    workspace_release(&composite->workspace);
    workspace_init(&composite->workspace, composite->workspace.pool);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct composite_plan *composite = (struct composite_plan *)plan;
    for (*steps = 0; composite->running || composite->waiting; end_sub_job(composite)) {
        if (!composite->running) {
            struct plan *next;
            TRY(composite->backend->plan(composite->backend, &composite->waiting->job,
                                         &composite->workspace, &next, failure));
            composite->running = next;
            composite->waiting = composite->waiting->next;
        }
        TRY(composite->running->advance(composite->running, steps, failure));
        if (*steps > 0)
            break;
    }
    return AKD_OK;
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct plan *running = ((struct composite_plan *)plan)->running;
    running->step(running, index, thread);
}

static void finish(struct plan *plan, struct profile *profile) {
    struct composite_plan *composite = (struct composite_plan *)plan;
    end_sub_job(composite);
    profile->workspace_bytes += composite->largest_workspace;
}

akd_status cpu_plan_composite(const struct cpu_backend *cpu, const struct job *job,
                              struct workspace *workspace, struct plan **plan,
                              struct failure *failure) {
    struct composite_plan *composite = workspace_take(workspace, sizeof *composite, failure);
    if (!composite)
        return AKD_NO_MEMORY;
    *composite = (struct composite_plan){.plan = {advance, step, finish},
                                         .composer = {.allocate = allocate, .add = add},
                                         .backend = (struct backend *)&cpu->backend,
                                         .temporaries = workspace,
                                         .end = &composite->waiting};
    workspace_init(&composite->workspace, workspace->pool);
    workspace->inner = &composite->workspace;
    job_compose(&composite->composer, job);
    if (composite->composer.failure.status != AKD_OK)
        *failure = composite->composer.failure;
    *plan = &composite->plan;
    return composite->composer.failure.status;
}

/* A composer that only counts: all the temporaries, and the sub-job that takes the most. */
struct workspace_counter {
    struct composer composer;
    int64_t temporary_bytes, sub_job_bytes;
};

static void *count_temporary(struct composer *composer, int64_t bytes) {
    ((struct workspace_counter *)composer)->temporary_bytes += bytes;
    return composer;
}

static void count_sub_job(struct composer *composer, const struct job *part) {
    struct workspace_counter *counter = (struct workspace_counter *)composer;
    counter->sub_job_bytes = larger(counter->sub_job_bytes, cpu_workspace_bytes(part, 0));
}

int64_t cpu_workspace_composite(const struct job *job) {
    struct workspace_counter counter = {
        .composer = {.allocate = count_temporary, .add = count_sub_job}};
    job_compose(&counter.composer, job);
    return counter.temporary_bytes + counter.sub_job_bytes;
}
