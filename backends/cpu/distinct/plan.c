/* Takes unique or rank through its phases. distinct.h has the outline. */
#include "cpu/distinct/distinct.h"

static void end_sort(struct distinct *distinct, struct profile *profile) {
    if (distinct->sorting && distinct->sorting->finish)
        distinct->sorting->finish(distinct->sorting, profile);
    distinct->sorting = NULL;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct distinct *distinct = (struct distinct *)plan;
    for (*steps = 0; *steps == 0;) {
        if (distinct->sorting) {
            TRY(distinct->sorting->advance(distinct->sorting, steps, failure));
            if (*steps == 0)
                end_sort(distinct, &(struct profile){0});
        } else if (distinct->next->start) {
            distinct->phase = distinct->next++;
            TRY(distinct->phase->start(distinct, steps, failure));
        } else {
            break;
        }
    }
    return AKD_OK;
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct distinct *distinct = (struct distinct *)plan;
    if (distinct->sorting)
        distinct->sorting->step(distinct->sorting, index, thread);
    else
        distinct->phase->step(distinct, index, thread);
}

static void finish(struct plan *plan, struct profile *profile) {
    end_sort((struct distinct *)plan, profile);
}

akd_status cpu_plan_distinct(const struct cpu_backend *cpu, const struct job *job,
                             struct workspace *workspace, struct plan **plan,
                             struct failure *failure) {
    struct distinct *distinct = workspace_take(workspace, sizeof *distinct, failure);
    if (!distinct)
        return AKD_NO_MEMORY;
    const struct operand *results =
        &job->output[job->operation == OPERATION_RANK ? OUTPUT_VALUES : UNIQUE_INVERSE];
    *distinct = (struct distinct){.plan = {advance, step, finish},
                                  .job = job,
                                  .cpu = cpu,
                                  .workspace = workspace,
                                  .form = canonical_form_of(type_format(job->input->type)),
                                  .next = suits_tables(job, cpu->backend.threads) ? table_phases
                                                                                  : sorted_phases,
                                  .results = results->bytes ? results : NULL,
                                  .result_size = results->item_bytes};
    *plan = &distinct->plan;
    return AKD_OK;
}

int64_t cpu_workspace_distinct(const struct job *job) {
    struct job sort = distinct_sort(job, needs_indices(job) ? OPERATION_ARGSORT : OPERATION_SORT);
    int64_t sorted = job_elements(job) * job->input->item_bytes + sort.output[OUTPUT_INDICES].bytes;
    return sorted + cpu_workspace_sort(&sort) + tables_workspace(job);
}
