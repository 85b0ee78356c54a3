#include "cpu/scan/plan.h"

#include "operations/scan.h"
#include "reduction.h"

/* Fewer rows side by side would leave most of a vector idle. */
#define LEAST_COLUMNS 8
/* Up to this length, rows that follow each other also take a lane each. */
#define MOST_GATHERED_LENGTH 24
/* A shorter row starts and ends within lines too often, which are slow to write past the caches. */
#define LEAST_STREAMED_LENGTH 8192

static bool suits_across(const struct job *job) {
    if (job->input->inner > 1)
        return job->input->inner >= LEAST_COLUMNS;
    return job->input->outer >= LEAST_COLUMNS && job->input->length <= MOST_GATHERED_LENGTH;
}

struct scan_part scan_part_of(const struct scan *scan, int64_t row, int64_t first, int64_t end) {
    const struct job *job = scan->job;
    struct row whole = job_row(job, row);
    int64_t from = whole.start + first * job->input->stride, last = whole.length - scan->shift;
    int64_t to = job_shaped_start(job, row) + (first + scan->shift) * job->input->inner;
    return (struct scan_part){
        .input = (const char *)job->input->data + from * type_size(job->input->type),
        .output = (char *)job->output->data + to * type_size(job->output->type),
        .length = (end < last ? end : last) - first,
        .stride = job->input->stride,
        .output_stride = job->input->inner,
        .columns = 1,
        .column_stride =
            job->input->inner > 1 ? job->input->inner_stride : job->input->outer_stride,
        .output_column_stride = job->input->inner > 1 ? 1 : job->input->length,
        .streams = scan->streams && end - first >= SCAN_SEGMENT &&
                   (job->input->inner > 1 || whole.length >= LEAST_STREAMED_LENGTH)};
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
