#include "cpu/scan/scanning.h"

#include "operations/scan.h"
#include "reduction.h"

/* Fewer rows side by side would leave most of a vector idle. */
#define LEAST_COLUMNS 8
/* Up to this length, rows that follow each other also take a lane each. */
#define MOST_GATHERED_LENGTH 24

static bool suits_across(const struct job *job) {
    if (job->input->inner > 1)
        return job->input->inner >= LEAST_COLUMNS;
    return job->input->outer >= LEAST_COLUMNS && job->input->length <= MOST_GATHERED_LENGTH;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct scan *scan = (struct scan *)plan;
    *steps = ++scan->phase < scan->phases ? scan->steps : 0;
    return scan->has_fault ? scan_fail(scan->job, 0, failure) : AKD_OK;
}

akd_status cpu_plan_scan(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    static const struct scan_kernel *const kernels[] = SIMD_TABLES(scan_64);
    if (job_has(job, SCAN_PIECE))
        return fail(failure, AKD_NO_DEVICE, "only a GPU scans a row in pieces");
    struct scan *scan = workspace_take(workspace, sizeof *scan, failure);
    if (!scan)
        return AKD_NO_MEMORY;
    *scan = (struct scan){.plan.advance = advance,
                          .job = job,
                          .kernel = kernels[cpu->isa],
                          .reducer = reduction_reducer(job),
                          .shift = job_has(job, SCAN_EXCLUSIVE),
                          .streams = job->output->bytes >= STREAMED_BYTES,
                          .threads = cpu->backend.threads,
                          .phase = -1};
    if (scan->shift)
        scan->first_output = scan_outcome(scan->reducer, scan_start(scan->reducer)).bits;
    *plan = &scan->plan;
    return (suits_across(job) ? scan_plan_across : scan_plan_along)(scan, workspace, failure);
}

int64_t cpu_workspace_scan(const struct job *job) {
    return (suits_across(job) ? scan_across_workspace : scan_along_workspace)(job);
}
