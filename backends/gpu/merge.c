/* A GPU has no kernel for a merge: it joins the inputs, and sorts them. */
#include "gpu/planner.h"
#include "job_check.h"
#include "operations/ordering.h"

void gpu_plan_merge(struct gpu_plan *plan, const struct gpu_job *merge) {
    const struct job *job = &merge->job;
    struct gpu_job sort = {
        .job = merge_as_sort(job, NULL), .input = {*merge->input}, .output = {*merge->output}};
    job_check(&sort.job, &(struct failure){0}); /* the merge has passed the same checks */
    if (job->input->bytes < job->output->bytes) {
        struct gpu_pointer next = *sort.input = gpu_scratch(plan, job->output->bytes);
        for (int at = 0; at < job->input_count; next = gpu_offset(next, job->input[at++].bytes))
            if (job->input[at].bytes)
                gpu_copy(plan, next, merge->input[at], job->input[at].bytes);
    }
    gpu_plan_job(plan, &sort);
}
