#include "cpu/reduce/reducing.h"

#include "common/outcome.h"
#include "cpu/elements.h"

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
        note_fault(&plan->faulty_row, row);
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
    int64_t most = smaller(MOST_STEP_BYTES >> shift, TOTAL_MAX_LENGTH);
    most = plan->source ? smaller(most, plan->source->step_length) : most;
    return step_length(job_elements(plan->job), plan->threads,
                       smaller(LEAST_STEP_BYTES >> shift, most), most);
}

struct step_scratch reduce_scratch(const struct reduce_plan *plan, int64_t step, int thread) {
    size_t index = (size_t)scratch_index(plan->steps, plan->threads, step, thread);
    return (struct step_scratch){plan->scratch + index * plan->scratch_bytes, thread};
}
