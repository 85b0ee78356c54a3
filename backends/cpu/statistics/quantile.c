/* Quantiles. In the first phase, a step selects those of the rows that start in its share, but only
 * samples a long one, which brackets.h then takes on. A job with many quantiles is sorted instead.
 */
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/shares.h"
#include "cpu/statistics/brackets.h"
#include "cpu/statistics/packing.h"
#include "operations/statistics.h"
#include "pages.h"

enum {
    /* In a step of the first phase: enough to repay a thread, and no more than take about 200 µs.
     */
    LEAST_STEP_ELEMENTS = 1 << 13,
    MOST_STEP_ELEMENTS = 1 << 16,
    /* Rows that lie side by side are copied together: up to a cache line of them, and this much. */
    MOST_TILE_BYTES = 2 << 20,
    /* A quantile of a row takes about as long as this many more elements would. */
    RESULT_COST = 8,
    READ_PER_STEP = 1 << 13
};

struct quantile_plan {
    struct plan plan;
    const struct cpu_backend *cpu;
    const struct job *job;
    struct quantile_request request;
    struct long_rows long_rows;
    int64_t step_weight, row_steps;
    int64_t tile_elements;
    /* For each thread: two lists of keys, and a tile. */
    char *scratch;
    size_t list_bytes, scratch_bytes;
    int64_t scratch_steps; /* see scratch_index() */
    _Atomic int64_t empty_row;
    struct plan *sorting; /* takes over if selection gives up */
};

/* ---- Rows that are sorted already ---- */

struct quantile_reader {
    struct plan plan;
    const struct job *job;
    _Atomic int64_t empty_row;
};

static u64 element_at(const struct job *job, struct row row, int64_t rank) {
    return FOR_SIZE(job->input->item_bytes, load_sized, input_at(job, row, rank), 0);
}

static int64_t count_last_nans(const struct job *job, struct row row) {
    int64_t numbers = 0, nans_from = row.length;
    /* Most rows have no NaN, which their last element shows. */
    for (int64_t at = row.length - 1; numbers < nans_from; at = (numbers + nans_from) / 2) {
        if (element_is_nan(element_at(job, row, at), type_format(job->input->type)))
            nans_from = at;
        else
            numbers = at + 1;
    }
    return row.length - numbers;
}

static void read_quantiles(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct quantile_reader *reader = (struct quantile_reader *)plan;
    const struct job *job = reader->job;
    const struct operand *output = job->output;
    const struct quantile_rule rule = quantile_rule_of(job);
    const double *levels = job->input[QUANTILE_LEVELS].data;
    const int64_t end = step_end(index, operand_items(output), READ_PER_STEP);
    for (int64_t next = index * READ_PER_STEP; next < end;) {
        const int64_t number = next / output->length;
        const int64_t start = job_packed_start(job, number, output->length);
        const struct row row = job_row(job, number);
        const int64_t count = quantile_population(rule, row.length, count_last_nans(job, row));
        if (row.length == 0 && quantile_may_fail(job))
            note_fault(&reader->empty_row, number);
        for (int64_t at = next % output->length; at < output->length && next < end; at++, next++) {
            u64 result = format_nan(rule.result);
            if (count > 0) {
                struct quantile_place place = quantile_place_of(rule.method, levels[at], count);
                result = quantile_result(rule, element_at(job, row, place.below),
                                         element_at(job, row, place.above), place.weight);
            }
            store_element(output->data, start + at * output->inner, output->item_bytes, result);
        }
    }
}

static akd_status advance_reader(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct quantile_reader *reader = (struct quantile_reader *)plan;
    *steps = plan->step ? 0 : divide_up(operand_items(reader->job->output), READ_PER_STEP);
    plan->step = read_quantiles;
    return reader->empty_row == NO_FAULT ? AKD_OK
                                         : quantile_fail(reader->job, reader->empty_row, failure);
}

static akd_status plan_reader(const struct job *job, struct workspace *workspace,
                              struct plan **plan, struct failure *failure) {
    struct quantile_reader *reader = workspace_take(workspace, sizeof *reader, failure);
    if (!reader)
        return AKD_NO_MEMORY;
    *reader = (struct quantile_reader){{.advance = advance_reader}, job, NO_FAULT};
    *plan = &reader->plan;
    return AKD_OK;
}

/* ---- Selection ---- */

static struct row_weights weights_of(const struct job *job) {
    return (struct row_weights){.element = 1, .row = RESULT_COST * job->output->length};
}

static struct select_scratch scratch_of(const struct quantile_plan *quantiles, int64_t step,
                                        int thread) {
    int64_t own =
        scratch_index(quantiles->scratch_steps, quantiles->cpu->backend.threads, step, thread);
    char *keys = quantiles->scratch + (size_t)own * quantiles->scratch_bytes;
    return (struct select_scratch){keys, keys + quantiles->list_bytes};
}

static void select_in_batch(struct quantile_plan *quantiles, int64_t first,
                            const struct packed_rows *rows, struct select_scratch scratch) {
    const struct job *job = quantiles->job;
    const struct operand *output = job->output;
    for (size_t at = 0; quantile_may_fail(job) && at < rows->count; at++)
        if (rows->ends[at] == (at ? rows->ends[at - 1] : 0))
            note_fault(&quantiles->empty_row, first + (int64_t)at);
    const bool is_direct = output->inner == 1 || output->length == 1;
    u64 results[MOST_MOVED_ROWS * MOST_SELECTED_QUANTILES];
    quantiles->long_rows.kernels->rows(
        is_direct ? (char *)output->data + first * output->length * output->item_bytes
                  : (char *)results,
        rows->elements, rows->ends, rows->count, &quantiles->request, scratch.keys, scratch.spare);
    if (!is_direct)
        place_results(job, first, (int64_t)rows->count, (char *)results);
}

static void select_in_rows(struct plan *plan, int64_t index, int thread) {
    struct quantile_plan *quantiles = (struct quantile_plan *)plan;
    const struct job *job = quantiles->job;
    const struct select_scratch scratch = scratch_of(quantiles, index, thread);
    const struct row_packer packer = {
        job, quantiles->cpu->isa, scratch.spare + quantiles->list_bytes, quantiles->tile_elements};
    const struct row_weights weights = weights_of(job);
    const int64_t start = weight_before(job, weights, 0) + index * quantiles->step_weight;
    const int64_t stop = first_row_from(job, weights, start + quantiles->step_weight);
    for (int64_t row = first_row_from(job, weights, start); row < stop;) {
        struct packed_rows rows;
        pack_rows(&rows, &packer, row, stop, LONGEST_CACHED_LIST);
        if (rows.count == 0)
            long_rows_add(&quantiles->long_rows, row++, scratch);
        else
            select_in_batch(quantiles, row, &rows, scratch);
        row += (int64_t)rows.count;
    }
}

static void filter(struct plan *plan, int64_t index, int thread) {
    struct quantile_plan *quantiles = (struct quantile_plan *)plan;
    long_rows_filter(&quantiles->long_rows, index, scratch_of(quantiles, index, thread));
}

static void conclude(struct plan *plan, int64_t index, int thread) {
    struct quantile_plan *quantiles = (struct quantile_plan *)plan;
    long_rows_conclude(&quantiles->long_rows, index, scratch_of(quantiles, index, thread));
}

static void sort_instead(struct plan *plan, int64_t index, int thread) {
    struct plan *sorting = ((struct quantile_plan *)plan)->sorting;
    sorting->step(sorting, index, thread);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct quantile_plan *quantiles = (struct quantile_plan *)plan;
    struct long_rows *long_rows = &quantiles->long_rows;
    if (quantiles->empty_row != NO_FAULT)
        return quantile_fail(quantiles->job, quantiles->empty_row, failure);
    if (long_rows->has_given_up) {
        if (!quantiles->sorting)
            TRY(cpu_plan_composite(quantiles->cpu, quantiles->job, long_rows->workspace,
                                   &quantiles->sorting, failure));
        plan->step = sort_instead;
        return quantiles->sorting->advance(quantiles->sorting, steps, failure);
    }
    if (!plan->step) {
        plan->step = select_in_rows;
        *steps = quantiles->row_steps;
    } else if (plan->step == filter) {
        plan->step = conclude;
        *steps = long_rows->search_count;
    } else {
        plan->step = filter;
        TRY(long_rows_begin_round(long_rows, steps, failure));
    }
    return AKD_OK;
}

static void finish(struct plan *plan, struct profile *profile) {
    struct plan *sorting = ((struct quantile_plan *)plan)->sorting;
    if (sorting)
        sorting->finish(sorting, profile);
}

/* Of each of a thread's two lists of keys. */
static size_t list_bytes_of(const struct job *job) {
    int64_t keys = larger(smaller(job->input->length, LONGEST_CACHED_LIST),
                          smaller(job_elements(job), SORTED_TOGETHER));
    return round_up((size_t)keys * select_key_size(type_format(job->input->type)), LINE_BYTES) +
           SELECT_SPARE_BYTES;
}

/* Sets the steps of the first phase, and the most elements that it packs at once. */
static void share_out(struct quantile_plan *quantiles) {
    const struct job *job = quantiles->job;
    const struct operand *input = job->input;
    const struct row_weights weights = weights_of(job);
    const int64_t origin = weight_before(job, weights, 0);
    const int64_t last = weight_before(job, weights, job_rows(job) - 1) - origin;
    int64_t step =
        step_length(last, quantiles->cpu->backend.threads, LEAST_STEP_ELEMENTS, MOST_STEP_ELEMENTS);
    if (!job_has(job, JOB_RAGGED))
        step = larger(step, input->length + weights.row);
    if (rows_lie_side_by_side(job) && input->length <= LONGEST_CACHED_LIST)
        step = larger(step, smaller((input->length + weights.row) * LINE_BYTES, MOST_TILE_BYTES) /
                                input->item_bytes);
    quantiles->step_weight = step;
    quantiles->row_steps = divide_up(last + 1, step);
    quantiles->tile_elements = smaller(
        larger(rows_lie_side_by_side(job) && input->length <= LONGEST_CACHED_LIST ? step : 0,
               LONGEST_CACHED_LIST),
        job_elements(job));
}

static bool is_sorted_instead(const struct job *job) {
    return job->output->length > MOST_SELECTED_QUANTILES;
}

akd_status cpu_plan_quantile(const struct cpu_backend *cpu, const struct job *job,
                             struct workspace *workspace, struct plan **plan,
                             struct failure *failure) {
    if (job_has(job, QUANTILE_SORTED))
        return plan_reader(job, workspace, plan, failure);
    if (is_sorted_instead(job))
        return cpu_plan_composite(cpu, job, workspace, plan, failure);
    struct quantile_plan *quantiles = workspace_take(workspace, sizeof *quantiles, failure);
    if (!quantiles)
        return AKD_NO_MEMORY;
    *quantiles = (struct quantile_plan){
        .plan = {.advance = advance, .finish = finish},
        .cpu = cpu,
        .job = job,
        .request = quantile_request_of(quantile_rule_of(job)),
        .long_rows = {job, &quantiles->request,
                      select_kernels_for(cpu->isa, type_format(job->input->type)), cpu->isa,
                      .workspace = workspace},
        .list_bytes = list_bytes_of(job),
        .empty_row = NO_FAULT};
    quantiles->request.count = (size_t)job->output->length;
    memcpy(quantiles->request.levels, job->input[QUANTILE_LEVELS].data,
           quantiles->request.count * sizeof(double));
    share_out(quantiles);

    const int64_t tile_bytes =
        rows_need_packing(job) ? quantiles->tile_elements * job->input->item_bytes : 0;
    quantiles->scratch_bytes = 2 * quantiles->list_bytes + round_up((size_t)tile_bytes, LINE_BYTES);
    quantiles->scratch_steps =
        job->input->length > LONGEST_CACHED_LIST ? INT64_MAX : quantiles->row_steps;
    quantiles->scratch =
        workspace_take(workspace,
                       (size_t)scratch_count(quantiles->scratch_steps, cpu->backend.threads) *
                           quantiles->scratch_bytes,
                       failure);
    if (!quantiles->scratch)
        return AKD_NO_MEMORY;
    *plan = &quantiles->plan;
    return long_rows_open(&quantiles->long_rows, failure);
}

int64_t cpu_workspace_quantile(const struct job *job) {
    if (job_has(job, QUANTILE_SORTED))
        return 0;
    return is_sorted_instead(job) ? cpu_workspace_composite(job)
                                  : 2 * (int64_t)list_bytes_of(job) + long_rows_workspace(job);
}
