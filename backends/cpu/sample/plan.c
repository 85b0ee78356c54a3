/* Sampling. How many passes a row takes is not known beforehand, so a step has a budget: it draws
 * from one row after another until that is spent, and a later step goes on from there.
 *
 * Where all rows have one small top-k, a top-k job goes first, and the draws are among its winners,
 * which it leaves in their order in the row. */
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "job_check.h"
#include "operations/sample.h"
#include "simd/sample/sample.h"

enum {
    /* Some 150 µs of passes over packed logits of up to 32 bits. */
    STEP_BUDGET = 1 << 20,
    /* Logits that are apart take this many times as long, or that many in a cache line each. */
    GATHERING_COST = 4,
    FAR_COST = 16,
    /* A row's options and its search cost as much as this many logits. */
    ROW_COST = 2048,
    /* What a logit costs in a draw with no filter. */
    USUAL_PASSES = 4,
    /* A top-k job repays itself if it drops all but this part of a row. */
    SELECTED_PARTS = 16
};

/* A row that is being drawn from. There is one for each thread. */
struct row_cursor {
    _Alignas(WORKSPACE_ALIGNMENT) _Atomic enum {
        ROW_NONE,
        ROW_SUSPENDED,
        ROW_BUSY
    } state;
    int64_t row;
    void *draw;
};

struct token_sampler {
    struct plan plan;
    const struct job *job;
    const struct sample_kernel *kernel;
    struct job selection;    /* the top-k job, if `selecting` was ever set */
    struct plan *selecting;  /* its plan, until that ends */
    const struct job *drawn; /* whose input's rows are drawn from: `job`, or `winners` */
    struct job winners;
    int64_t budget;
    int threads;
    struct row_cursor *cursors;
    _Atomic int64_t wrong_row;
    _Alignas(WORKSPACE_ALIGNMENT) _Atomic int64_t next_row;
};

/* False if there are no more, or this one's options are wrong. */
static bool start_row(struct token_sampler *sampling, struct row_cursor *cursor) {
    cursor->row = sampling->next_row++;
    if (cursor->row >= job_rows(sampling->job))
        return false;
    struct sampler sampler = sample_read_options(sampling->job, cursor->row);
    if (sampler_wrong_option(sampler) != SAMPLE_OPTIONS) {
        note_fault(&sampling->wrong_row, cursor->row);
        return false;
    }
    const struct job *drawn = sampling->drawn;
    sampling->kernel->start(cursor->draw, input_at(drawn, job_row(drawn, cursor->row), 0),
                            drawn->input->stride, (u32)drawn->input->length, sampler);
    return true;
}

static void write_token(const struct token_sampler *sampling, int64_t row, int64_t token) {
    const struct job *drawn = sampling->drawn;
    const int64_t *indices = sampling->selection.output[OUTPUT_INDICES].data;
    if (indices && token >= 0)
        token = indices[job_row(drawn, row).start + token * drawn->input->stride];
    ((int64_t *)sampling->job->output[OUTPUT_INDICES].data)[row] = token;
}

/* The thread's own if that has anything to do, since its row is in the cache. Or NULL. */
static struct row_cursor *take_cursor(struct token_sampler *sampling, int thread, bool *has_row) {
    bool rows_are_left = sampling->next_row < job_rows(sampling->job);
    for (int at = 0; at < sampling->threads; at++) {
        struct row_cursor *cursor = &sampling->cursors[(thread + at) % sampling->threads];
        __auto_type state = atomic_load(&cursor->state);
        *has_row = state == ROW_SUSPENDED;
        if ((*has_row || (state == ROW_NONE && rows_are_left)) &&
            atomic_compare_exchange_strong(&cursor->state, &state, ROW_BUSY))
            return cursor;
    }
    return NULL;
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct token_sampler *sampling = (struct token_sampler *)plan;
    if (sampling->selecting) {
        sampling->selecting->step(sampling->selecting, index, thread);
        return;
    }
    bool has_row;
    struct row_cursor *cursor = take_cursor(sampling, thread, &has_row);
    if (!cursor)
        return;
    for (int64_t budget = sampling->budget; budget > 0 && (has_row || start_row(sampling, cursor));
         budget -= ROW_COST) {
        int64_t token = sampling->kernel->resume(cursor->draw, &budget);
        has_row = token == SAMPLE_UNFINISHED;
        if (!has_row)
            write_token(sampling, cursor->row, token);
    }
    cursor->state = has_row ? ROW_SUSPENDED : ROW_NONE;
}

/* A guess, on the high side: a step that finds no work costs less than another phase. */
static int64_t drawing_steps(const struct token_sampler *sampling) {
    int64_t rows = larger(job_rows(sampling->job) - sampling->next_row, 0);
    for (int at = 0; at < sampling->threads; at++)
        rows += sampling->cursors[at].state == ROW_SUSPENDED;
    int64_t row_cost = USUAL_PASSES * sampling->drawn->input->length + ROW_COST;
    return divide_up(rows, larger(sampling->budget / (2 * row_cost), 1));
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct token_sampler *sampling = (struct token_sampler *)plan;
    if (sampling->selecting) {
        TRY(sampling->selecting->advance(sampling->selecting, steps, failure));
        if (*steps > 0)
            return AKD_OK;
        sampling->selecting = NULL;
    }
    *steps = drawing_steps(sampling);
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

static int64_t step_budget(const struct operand *logits) {
    int64_t spread = llabs(logits->stride) * logits->item_bytes;
    int64_t cost = logits->stride == 1 ? 1 : spread < LINE_BYTES ? GATHERING_COST : FAR_COST;
    return STEP_BUDGET / (logits->type == AKD_F64 ? 2 : 1) / cost;
}

static akd_status take_cursors(struct token_sampler *sampling, struct workspace *workspace,
                               struct failure *failure) {
    size_t chunks = (size_t)divide_up(sampling->drawn->input->length, SAMPLE_CHUNK);
    size_t draw_bytes = sampling->kernel->draw_bytes + chunks * sizeof(struct chunk_summary);
    sampling->cursors =
        workspace_take(workspace, (size_t)sampling->threads * sizeof *sampling->cursors, failure);
    for (int at = 0; sampling->cursors && at < sampling->threads; at++) {
        struct row_cursor *cursor = &sampling->cursors[at];
        *cursor =
            (struct row_cursor){ROW_NONE, .draw = workspace_take(workspace, draw_bytes, failure)};
        if (!cursor->draw)
            return AKD_NO_MEMORY;
    }
    return sampling->cursors ? AKD_OK : AKD_NO_MEMORY;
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
        .threads = cpu->backend.threads,
        .wrong_row = NO_FAULT,
        .kernel = sample_kernel_for(type_format(job->input->type), cpu->isa)};
    if (describe_selection(job, &sampling->selection))
        TRY(plan_selection(sampling, cpu, workspace, failure));
    sampling->budget = step_budget(sampling->drawn->input);
    *plan = &sampling->plan;
    return take_cursors(sampling, workspace, failure);
}

int64_t cpu_workspace_sample(const struct job *job) {
    struct job selection;
    return describe_selection(job, &selection)
               ? job_output_bytes(&selection) + cpu_workspace_topk(&selection)
               : 0;
}
