#include "cpu/reduce/reducing.h"

#include "cpu/elements.h"
#include "operations.h"
#include "pages.h"
#include "reduction.h"

static akd_status advance(struct plan *base, int64_t *steps, struct failure *failure) {
    struct reduce_plan *plan = (struct reduce_plan *)base;
    *steps = plan->started ? 0 : plan->steps;
    plan->started = true;
    int64_t row = plan->faulty_row;
    return row == NO_FAULT ? AKD_OK : reduction_fail(plan->job, row, failure);
}

akd_status cpu_plan_reduce_from(const struct cpu_backend *cpu, const struct job *job,
                                const struct element_source *source, struct workspace *workspace,
                                struct plan **made, struct failure *failure) {
    struct reduce_plan *plan = workspace_take(workspace, sizeof *plan, failure);
    if (!plan)
        return AKD_NO_MEMORY;
    /* Field by field: clearing the rest would be a good part of a small job's time. */
    plan->plan = (struct plan){.advance = advance};
    plan->job = job;
    plan->source = source;
    plan->reducer = reduction_reducer(job);
    plan->kernel = reduce_kernel_for(&plan->reducer, cpu->isa);
    plan->isa = cpu->isa;
    plan->threads = cpu->backend.threads;
    plan->started = false;
    plan->usual_results =
        !(job->flags & (JOB_INITIAL | JOB_PARTIAL)) &&
        job->output->type == reduction_result_type(job->reduce.reduction, job->input->type);
    plan->element_bytes = job->input->item_bytes;
    plan->input_end = source ? NULL : input_end(job);
    atomic_init(&plan->faulty_row, NO_FAULT);
    atomic_init(&plan->deciding_piece, -1);
    TRY((suits_across(plan) ? plan_across : plan_along)(plan, workspace, failure));

    plan->scratch_bytes = round_up(plan->scratch_bytes, WORKSPACE_ALIGNMENT);
    size_t count = (size_t)scratch_count(plan->steps, plan->threads);
    plan->scratch = workspace_take(workspace, count * plan->scratch_bytes, failure);
    *made = &plan->plan;
    return plan->scratch ? AKD_OK : AKD_NO_MEMORY;
}

akd_status cpu_plan_reduce(const struct cpu_backend *cpu, const struct job *job,
                           struct workspace *workspace, struct plan **made,
                           struct failure *failure) {
    return cpu_plan_reduce_from(cpu, job, NULL, workspace, made, failure);
}

/* Its tree holds a few partials for each thread, however long the rows are. */
int64_t cpu_workspace_reduce(const struct job *job) {
    (void)job;
    return 0;
}
