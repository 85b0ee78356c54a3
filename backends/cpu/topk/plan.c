/* Picks top-k's plan: stream.c if a row's candidates fit in the cache, and else bulk.c. */
#include "cpu/topk/selection.h"
#include "simd/sort/leaf.h"

enum {
    /* Up to this k, joining two pieces' winners costs little beside reading a piece. */
    MOST_STREAMED_K = 1 << 12,
};

static int64_t longest_row(const struct job *job) {
    int64_t longest = 0;
    for (int64_t row = 0; row < job->ragged_rows; row++)
        longest = larger(longest, job_row(job, row).length);
    return longest;
}

static bool streams(const struct job *job, int64_t longest) {
    return job->topk.k <= MOST_STREAMED_K ? longest <= UINT32_MAX
                                          : larger(longest, job->topk.k) <= LEAF_MAX_COUNT;
}

akd_status cpu_plan_topk(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    bool any_length = job->topk.k <= MOST_STREAMED_K && job->input->length <= UINT32_MAX;
    int64_t longest =
        job_has(job, JOB_RAGGED) && !any_length ? longest_row(job) : job->input->length;
    return streams(job, longest) ? plan_stream(cpu, job, longest, workspace, plan, failure)
                                 : plan_bulk(cpu, job, workspace, plan, failure);
}

int64_t cpu_workspace_topk(const struct job *job) {
    return streams(job, job->input->length) ? 0 : bulk_workspace(job);
}
