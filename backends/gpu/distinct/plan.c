/* Unique and rank: a sort, an argsort and a scan, and kernels that write the results from those. */
#include "device/distinct/arguments.h"
#include "gpu/planner.h"
#include "job_check.h"
#include "operations/distinct.h"

static const struct gpu_program program = {.file = "device/distinct/distinct.c",
                                           .threads = GPU_LEAST_THREADS};

_Static_assert(UNIQUE_GIVES(UNIQUE_INVERSE) == DISTINCT_INVERSE * JOB_OWN_FLAG &&
                   UNIQUE_GIVES(UNIQUE_COUNTS) == DISTINCT_COUNTS * JOB_OWN_FLAG &&
                   UNIQUE_GIVES(UNIQUE_FIRSTS) == DISTINCT_FIRSTS * JOB_OWN_FLAG &&
                   UNIQUE_MAKES_GROUPS == DISTINCT_GROUPS * JOB_OWN_FLAG,
               "the kernel takes unique's own flags");

/* What the last kernel reads. What it does not need is null. */
struct rows_in_order {
    struct sorted_shape shape;
    int64_t blocks;
    struct gpu_pointer sorted, order, numbers;
};

/* Plans a checked sub-job of one input, and gives that output, in new scratch. */
static struct gpu_pointer plan_part(struct gpu_plan *plan, const struct gpu_job *whole,
                                    struct job job, struct gpu_pointer input, int output) {
    struct gpu_job part = {.job = job, .offsets = whole->offsets, .input = {input}};
    part.output[output] = gpu_scratch(plan, job.output[output].bytes);
    int64_t mark = gpu_mark_scratch(plan);
    gpu_plan_job(plan, &part);
    gpu_end_scratch(plan, mark);
    return part.output[output];
}

static struct rows_in_order sort_rows(struct gpu_plan *plan, const struct gpu_job *whole,
                                      bool needs_order, bool needs_numbers) {
    const struct job *job = &whole->job;
    const struct job sort = distinct_sort(job, OPERATION_SORT),
                     argsort = distinct_sort(job, OPERATION_ARGSORT);
    akd_type index_type = argsort.output[OUTPUT_INDICES].type;
    struct rows_in_order rows = {{job_elements(job), job->input->length, job->input->inner,
                                  job_has(job, JOB_RAGGED) ? job->ragged_rows : -1,
                                  type_format(job->input->type), type_format(index_type).bits},
                                 .blocks = divide_up(job_elements(job), GPU_LEAST_THREADS)};
    rows.sorted = plan_part(plan, whole, sort, *whole->input, OUTPUT_VALUES);
    if (needs_order)
        rows.order = plan_part(plan, whole, argsort, *whole->input, OUTPUT_INDICES);
    if (!needs_numbers)
        return rows;

    struct gpu_pointer marks = gpu_scratch(plan, job_elements(job));
    gpu_launch(plan, &program, "mark_starts", rows.blocks,
               GPU_VALUE(struct sorted_shape, rows.shape), GPU_BUFFER(whole->offsets),
               GPU_BUFFER(rows.sorted), GPU_BUFFER(marks));
    struct job scan = {.operation = OPERATION_SCAN,
                       .flags = (job->flags & JOB_RAGGED) | JOB_WRAP,
                       .ragged_rows = job->ragged_rows,
                       .offsets = job->offsets,
                       .output[0].type = index_type};
    operand_describe_like(scan.input, AKD_BOOL, job->input);
    job_check(&scan, &(struct failure){0}); /* the job has passed the same checks */
    rows.numbers = plan_part(plan, whole, scan, marks, OUTPUT_VALUES);
    return rows;
}

void gpu_plan_rank(struct gpu_plan *plan, const struct gpu_job *job) {
    akd_rank_method method = job->job.rank.method;
    struct rows_in_order rows = sort_rows(plan, job, true, method == AKD_RANK_DENSE);
    gpu_launch(plan, &program, "write_ranks", rows.blocks,
               GPU_VALUE(struct sorted_shape, rows.shape), GPU_BUFFER(job->offsets),
               GPU_BUFFER(rows.sorted), GPU_BUFFER(rows.order), GPU_BUFFER(rows.numbers),
               GPU_VALUE(u32, method), GPU_VALUE(u32, job_has(&job->job, JOB_SKIP_NAN)),
               GPU_BUFFER(job->output[0]));
}

void gpu_plan_unique(struct gpu_plan *plan, const struct gpu_job *job) {
    const struct job *unique = &job->job;
    FOR_EACH_OUTPUT (slot, unique)
        if (unique->operands[slot].bytes)
            gpu_fill(plan, job->operands[slot], 0, unique->operands[slot].bytes);
    if (unique->input->length == 0)
        return;
    uint32_t wanted = unique->flags / JOB_OWN_FLAG;
    struct rows_in_order rows =
        sort_rows(plan, job, wanted & (DISTINCT_INVERSE | DISTINCT_FIRSTS), true);
    gpu_launch(plan, &program, "write_distinct", rows.blocks,
               GPU_VALUE(struct sorted_shape, rows.shape), GPU_BUFFER(rows.sorted),
               GPU_BUFFER(rows.order), GPU_BUFFER(rows.numbers),
               GPU_VALUE(i64, unique->output->length), GPU_VALUE(u32, wanted),
               GPU_VALUE(u32, (u32)unique->output[UNIQUE_INVERSE].item_bytes * 8),
               GPU_BUFFER(job->output[0]), GPU_BUFFER(job->output[UNIQUE_INVERSE]),
               GPU_BUFFER(job->output[UNIQUE_COUNTS]), GPU_BUFFER(job->output[UNIQUE_FIRSTS]),
               GPU_BUFFER(job->output[UNIQUE_COUNT]));
}
