/* Searchsorted, isin, take and runs. */
#include "device/search/arguments.h"
#include "gpu/planner.h"
#include "operations/distinct.h"
#include "operations/search.h"

static const struct gpu_program program = {.file = "device/search/search.c",
                                           .threads = GPU_LEAST_THREADS};

static int64_t tiles_of(int64_t count) {
    return divide_up(count, GPU_LEAST_THREADS * SEARCH_ITEMS);
}

static struct search_shape shape_of(const struct job *job) {
    return (struct search_shape){
        job->input->outer,
        job->input->length,
        job->input->inner,
        job->input->outer_stride,
        job->input->stride,
        job->input->inner_stride,
        job->operation == OPERATION_RUNS ? job->output->length : job->input[SEARCH_QUERIES].length,
        type_format(job->input->type),
        type_format(job->operation == OPERATION_RUNS ? AKD_U8 : job->input[SEARCH_QUERIES].type)};
}

#define SHAPE_AND_INPUT(job) \
    GPU_VALUE(struct search_shape, shape_of(&(job)->job)), GPU_BUFFER((job)->input[0])

void gpu_plan_searchsorted(struct gpu_plan *plan, const struct gpu_job *job) {
    gpu_launch(plan, &program, "search_sorted", tiles_of(job->job.input[SEARCH_QUERIES].length),
               SHAPE_AND_INPUT(job), GPU_BUFFER(job->input[SEARCH_QUERIES]),
               GPU_VALUE(u32, job_has(&job->job, SEARCH_RIGHT)),
               GPU_VALUE(u32, type_format(job->job.output[OUTPUT_INDICES].type).bits),
               GPU_BUFFER(job->output[OUTPUT_INDICES]));
}

void gpu_plan_isin(struct gpu_plan *plan, const struct gpu_job *job) {
    const struct operand *elements = job->job.input, *values = &elements[ISIN_VALUES];
    struct gpu_job sort = {.job = distinct_sort(&(struct job){.input = {*values}}, OPERATION_SORT),
                           .input = {job->input[ISIN_VALUES]},
                           .output = {gpu_scratch(plan, values->bytes)}};
    if (values->bytes)
        gpu_plan_job(plan, &sort);
    const struct search_shape shape = {.length = values->length,
                                       .stride = 1,
                                       .count = elements->length,
                                       .input = type_format(values->type),
                                       .second = type_format(elements->type)};
    gpu_launch(plan, &program, "find_elements", divide_up(elements->length, GPU_LEAST_THREADS),
               GPU_VALUE(struct search_shape, shape), GPU_BUFFER(sort.output[0]),
               GPU_BUFFER(job->input[0]), GPU_VALUE(i64, elements->stride),
               GPU_BUFFER(job->output[0]));
}

void gpu_plan_take(struct gpu_plan *plan, const struct gpu_job *job) {
    struct gpu_pointer fault = gpu_fault_word(plan, take_fail);
    gpu_launch(plan, &program, "take_elements",
               tiles_of(job_rows(&job->job) * job->job.input[TAKE_INDICES].length),
               SHAPE_AND_INPUT(job), GPU_BUFFER(job->input[TAKE_INDICES]),
               GPU_VALUE(u32, job->job.operation == OPERATION_TAKE_ALONG),
               GPU_BUFFER(job->output[0]), GPU_BUFFER(fault));
}

void gpu_plan_runs(struct gpu_plan *plan, const struct gpu_job *job) {
    int64_t tiles = tiles_of(job->job.input->length),
            output_tiles = tiles_of(job->job.output->length + 1);
    struct gpu_pointer ranks = gpu_scratch(plan, tiles * 8), count = job->output[RUNS_COUNT];
    gpu_launch(plan, &program, "count_runs", tiles, SHAPE_AND_INPUT(job), GPU_BUFFER(ranks));
    gpu_launch(plan, &program, "rank_runs", 1, GPU_BUFFER(ranks), GPU_VALUE(i64, tiles),
               GPU_BUFFER(count));
    gpu_launch(plan, &program, "write_runs", larger(tiles, output_tiles), SHAPE_AND_INPUT(job),
               GPU_BUFFER(ranks), GPU_BUFFER(count), GPU_BUFFER(job->output[0]),
               GPU_BUFFER(job->output[OUTPUT_INDICES]));
}
