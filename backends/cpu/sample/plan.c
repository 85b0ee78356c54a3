/* Sampling, with whole rows in each step. Where all rows have one small top-k, a top-k job goes
 * first, and the draws are among its winners, which it leaves in their order in the row. */
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "job_check.h"
#include "operations/sample.h"
#include "simd/sample/sample.h"

enum {
    /* Some 100 µs of f32 logits, or a quarter as many if a top-k is found by bisection. */
    LOGITS_PER_STEP = 1 << 17,
    BISECTION_COST = 4,
    /* A row's options and its search cost as much as this many logits. */
    ROW_COST = 512,
    /* A top-k job repays itself if it drops all but this part of a row. */
    SELECTED_PARTS = 16
};

struct token_sampler {
    struct plan plan;
    const struct job *job;
    const struct sample_kernel *kernel;
    struct job selection;    /* the top-k job, if `selecting` was ever set */
    struct plan *selecting;  /* its plan, until that ends */
    const struct job *drawn; /* whose input's rows are drawn from: `job`, or `winners` */
    struct job winners;
    int64_t step_rows, row_chunks;
    struct chunk_summary *chunks; /* a row's for each thread */
    bool has_drawn;
    _Atomic int64_t wrong_row;
};

static void draw_row(struct token_sampler *sampling, int64_t row, int thread) {
    struct sampler sampler = sample_read_options(sampling->job, row);
    if (sampler_wrong_option(sampler) != SAMPLE_OPTIONS) {
        note_fault(&sampling->wrong_row, row);
        return;
    }
    const struct operand *logits = sampling->drawn->input;
    struct row place = job_row(sampling->drawn, row);
    int64_t token = sampling->kernel->sample(input_at(sampling->drawn, place, 0), logits->stride,
                                             (u32)logits->length, sampler,
                                             sampling->chunks + thread * sampling->row_chunks);
    const int64_t *indices = sampling->selection.output[OUTPUT_INDICES].data;
    int64_t *tokens = sampling->job->output[OUTPUT_INDICES].data;
    tokens[row] = indices && token >= 0 ? indices[place.start + token * logits->stride] : token;
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct token_sampler *sampling = (struct token_sampler *)plan;
    if (sampling->selecting) {
        sampling->selecting->step(sampling->selecting, index, thread);
        return;
    }
    int64_t end = step_end(index, job_rows(sampling->job), sampling->step_rows);
    for (int64_t row = index * sampling->step_rows; row < end; row++)
        draw_row(sampling, row, thread);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct token_sampler *sampling = (struct token_sampler *)plan;
    if (sampling->selecting) {
        TRY(sampling->selecting->advance(sampling->selecting, steps, failure));
        if (*steps > 0)
            return AKD_OK;
        sampling->selecting = NULL;
    }
    *steps = sampling->has_drawn ? 0 : divide_up(job_rows(sampling->job), sampling->step_rows);
    sampling->has_drawn = true;
    return sampling->wrong_row != NO_FAULT
               ? sample_fail(sampling->job, sampling->wrong_row, failure)
               : AKD_OK;
}

/* Gives the top-k job that goes first, if there is to be one. */
static bool describe_selection(const struct job *job, struct job *selection) {
    struct sample_settings settings = sample_settings_of(job);
    struct sampler sampler = sampler_of(&settings, settings.bits, 0);
    if (settings.counts[SAMPLE_TEMPERATURE])
        sampler.temperature = 1;
    if (settings.counts[SAMPLE_TOP_K])
        sampler.top_k = 0;
    int64_t k = sampler_count(sampler, job->input->length);
    if (k == 0 || k > job->input->length / SELECTED_PARTS)
        return false;
    *selection = (struct job){.operation = OPERATION_TOPK,
                              .flags = JOB_DESCENDING | JOB_UNSORTED,
                              .topk.k = k,
                              .input = {*job->input}};
    return job_check(selection, &(struct failure){0}) == AKD_OK;
}

static akd_status plan_selection(struct token_sampler *sampling, const struct cpu_backend *cpu,
                                 struct workspace *workspace, struct failure *failure) {
    struct job *selection = &sampling->selection;
    FOR_EACH_OUTPUT (slot, selection) {
        struct operand *output = &selection->operands[slot];
        if (!(output->data = workspace_take(workspace, (size_t)output->bytes, failure)))
            return AKD_NO_MEMORY;
    }
    *sampling->winners.input = *selection->output;
    sampling->drawn = &sampling->winners;
    return cpu_plan_topk(cpu, selection, workspace, &sampling->selecting, failure);
}

akd_status cpu_plan_sample(const struct cpu_backend *cpu, const struct job *job,
                           struct workspace *workspace, struct plan **plan,
                           struct failure *failure) {
    struct token_sampler *sampling = workspace_take(workspace, sizeof *sampling, failure);
    if (!sampling)
        return AKD_NO_MEMORY;
    *sampling = (struct token_sampler){
        .plan = {advance, step, NULL},
        .job = job,
        .drawn = job,
        .wrong_row = NO_FAULT,
        .kernel = sample_kernel_for(type_format(job->input->type), cpu->isa)};
    bool selects = describe_selection(job, &sampling->selection);
    int64_t length = selects ? sampling->selection.topk.k : job->input->length;
    struct sample_settings settings = sample_settings_of(job);
    bool bisects =
        !selects && (settings.counts[SAMPLE_TOP_K] || (int64_t)settings.bits[SAMPLE_TOP_K] > 0);
    sampling->step_rows =
        larger(LOGITS_PER_STEP / (length * (bisects ? BISECTION_COST : 1) + ROW_COST), 1);
    /* Spare ones keep the threads' cache lines apart. */
    sampling->row_chunks =
        divide_up(length, SAMPLE_CHUNK) + LINE_BYTES / (int64_t)sizeof *sampling->chunks;
    sampling->chunks = workspace_take(
        workspace, (size_t)(cpu->backend.threads * sampling->row_chunks) * sizeof *sampling->chunks,
        failure);
    if (!sampling->chunks)
        return AKD_NO_MEMORY;
    *plan = &sampling->plan;
    return selects ? plan_selection(sampling, cpu, workspace, failure) : AKD_OK;
}

int64_t cpu_workspace_sample(const struct job *job) {
    struct job selection;
    return describe_selection(job, &selection)
               ? job_output_bytes(&selection) + cpu_workspace_topk(&selection)
               : 0;
}
