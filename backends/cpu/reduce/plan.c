#include "cpu/reduce/plan.h"

#include <stdatomic.h>

#include "common/outcome.h"
#include "cpu/reduce/gather.h"
#include "operations.h"
#include "pages.h"
#include "reduction.h"

#define NO_ROW INT64_MAX

static void note_fault(struct reduce_plan *plan, int64_t row) {
    int64_t lowest = plan->faulty_row;
    while (row < lowest && !atomic_compare_exchange_weak(&plan->faulty_row, &lowest, row))
        continue;
}

void store_partial(struct reduce_plan *plan, int64_t row, struct partial partial) {
    const struct job *job = plan->job;
    void *results = job->output->data;
    if (job_has(job, JOB_PARTIAL)) {
        ((struct partial *)results)[row] = partial;
        return;
    }
    struct row place = job_row(job, job_has(job, JOB_RAGGED) ? row : 0);
    struct outcome outcome =
        partial_finish(plan->reducer, partial, place.length, place.first_index);
    if (outcome.fault)
        note_fault(plan, row);
    store_element(results, row, plan->reducer.result.bits / 8, outcome.bits);
}

void store_totals(struct reduce_plan *plan, int64_t first_row, const struct row_batch *rows,
                  struct totals totals) {
    const struct reduce_kernel *kernel = plan->kernel;
    char *results = (char *)plan->job->output->data + first_row * (plan->reducer.result.bits / 8);
    if (plan->usual_results && kernel->results(&plan->reducer, totals, rows, results))
        return;
    for (size_t row = 0; row < rows->count; row++)
        store_partial(plan, first_row + (int64_t)row,
                      kernel->partial(&plan->reducer, totals, row, batch_row_length(rows, row)));
}

int64_t reduce_step_length(const struct reduce_plan *plan) {
    int shift = __builtin_ctzll((uint64_t)plan->element_bytes);
    return step_length(job_elements(plan->job), plan->threads, LEAST_STEP_BYTES >> shift,
                       smaller(MOST_STEP_BYTES >> shift, TOTAL_MAX_LENGTH));
}

char *reduce_scratch(const struct reduce_plan *plan, int64_t step, int thread) {
    size_t index = (size_t)scratch_index(plan->steps, plan->threads, step, thread);
    return plan->scratch + index * plan->scratch_bytes;
}

static akd_status advance(struct plan *base, int64_t *steps, struct failure *failure) {
    struct reduce_plan *plan = (struct reduce_plan *)base;
    *steps = plan->started ? 0 : plan->steps;
    plan->started = true;
    int64_t row = plan->faulty_row;
    return row == NO_ROW ? AKD_OK : reduction_fail(plan->job, row, failure);
}

akd_status cpu_plan_reduce(const struct cpu_backend *cpu, const struct job *job,
                           struct workspace *workspace, struct plan **made,
                           struct failure *failure) {
    struct reduce_plan *plan = workspace_take(workspace, sizeof *plan, failure);
    if (!plan)
        return AKD_NO_MEMORY;
    /* Field by field: clearing the rest would be a good part of a small job's time. */
    plan->plan = (struct plan){.advance = advance};
    plan->job = job;
    plan->reducer = reduction_reducer(job);
    plan->kernel = reduce_kernel_for(&plan->reducer, cpu->isa);
    plan->isa = cpu->isa;
    plan->threads = cpu->backend.threads;
    plan->started = false;
    plan->usual_results =
        !(job->flags & (JOB_INITIAL | JOB_PARTIAL)) &&
        job->output->type == reduction_result_type(job->reduce.reduction, job->input->type);
    plan->element_bytes = type_size(job->input->type);
    plan->input_end = input_end(job);
    atomic_init(&plan->faulty_row, NO_ROW);
    atomic_init(&plan->deciding_piece, -1);
    TRY((suits_across(job) ? plan_across : plan_along)(plan, workspace, failure));

    plan->scratch_bytes = round_up(plan->scratch_bytes, WORKSPACE_ALIGNMENT);
    size_t count = (size_t)scratch_count(plan->steps, plan->threads);
    plan->scratch = workspace_take(workspace, count * plan->scratch_bytes, failure);
    *made = &plan->plan;
    return plan->scratch ? AKD_OK : AKD_NO_MEMORY;
}
