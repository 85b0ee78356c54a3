/* Histograms, in four phases: find the range, make the edges, count, and add the counts up. Each
 * thread counts in a table of its own, unless that would be large. */
#include "common/histogram.h"

#include <math.h>

#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/shares.h"
#include "operations/statistics.h"
#include "simd/statistics/histogram.h"

enum {
    /* Elements in a step: enough to repay a thread, and no more than take about 200 µs. */
    LEAST_STEP_ELEMENTS = 1 << 15,
    MOST_STEP_ELEMENTS = 1 << 17,
    BINS_PER_STEP = 1 << 14,
    /* A strided input is gathered this much at a time, which stays in L1. */
    GATHERED_ELEMENTS = 1024,
    /* A table of up to this many bins has copies, which all stay in L1... */
    MOST_COPIED_BINS = 1024,
    /* ...and one of more than this many is shared by the threads. */
    MOST_PRIVATE_BINS = 1 << 20,
    COUNTERS_PER_LINE = LINE_BYTES / sizeof(u64)
};

enum histogram_phase {
    HISTOGRAM_STARTING,
    HISTOGRAM_RANGING,
    HISTOGRAM_EDGING,
    HISTOGRAM_COUNTING,
    HISTOGRAM_TOTALLING
};

struct thread_range {
    _Alignas(LINE_BYTES) double ends[2];
};

struct histogram_plan {
    struct plan plan;
    const struct job *job;
    const struct histogram_kernels *kernels;
    enum isa isa;
    enum histogram_phase phase;
    int threads;
    int64_t step_elements, input_steps;
    struct thread_range *ranges;
    struct even_bins even_bins;
    struct binning binning;
    double *thresholds;
    _Atomic double doubt;
    _Atomic int64_t wrong_edge;
    /* The tables and their copies follow each other, `table_stride` counters apart. */
    u64 *counters;
    int64_t tables, copies, table_stride;
};

static bool finds_range(const struct job *job) {
    return !job_has(job, HISTOGRAM_BY_EDGES | HISTOGRAM_BY_RANGE);
}

static void read_input(struct plan *plan, int64_t index, int thread) {
    const struct histogram_plan *histogram = (struct histogram_plan *)plan;
    const struct operand *input = histogram->job->input;
    const int64_t own = scratch_index(histogram->input_steps, histogram->threads, index, thread);
    const bool is_shared =
        histogram->tables < scratch_count(histogram->input_steps, histogram->threads);
    const struct slot_table table = {
        histogram->counters + (is_shared ? 0 : own * histogram->copies * histogram->table_stride),
        histogram->copies > 1 ? histogram->table_stride : 0, is_shared};
    const int64_t end = step_end(index, input->length, histogram->step_elements);
    for (int64_t at = index * histogram->step_elements, count; at < end; at += count) {
        u64 gathered[GATHERED_ELEMENTS];
        const void *elements = input_at(histogram->job, (struct row){0}, at);
        count = input->stride == 1 ? end - at : smaller(end - at, GATHERED_ELEMENTS);
        if (input->stride != 1) {
            gather_elements(histogram->isa, gathered, elements, input->stride, count,
                            input->item_bytes);
            elements = gathered;
        }
        if (histogram->phase == HISTOGRAM_RANGING)
            histogram->kernels->widen_range(histogram->ranges[own].ends, elements, count,
                                            histogram->binning.input);
        else
            histogram->kernels->count(&table, elements, count, &histogram->binning);
    }
}

static double edge_at(const struct histogram_plan *histogram, int64_t index) {
    const struct job *job = histogram->job;
    return job_has(job, HISTOGRAM_BY_EDGES)
               ? ((const double *)job->input[HISTOGRAM_BOUNDS].data)[index]
               : even_edge(histogram->even_bins, index);
}

/* Also clears the counters of the slots that start at those edges. */
static void make_edges(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct histogram_plan *histogram = (struct histogram_plan *)plan;
    const struct operand *found = &histogram->job->output[HISTOGRAM_EDGES];
    const int64_t first = index * BINS_PER_STEP;
    const int64_t end = step_end(index, histogram->binning.bins + 1, BINS_PER_STEP);
    double before = first ? edge_at(histogram, first - 1) : -INFINITY;
    double doubt = 0;
    for (int64_t at = first; at < end; at++) {
        double edge = histogram->thresholds[at] = edge_at(histogram, at);
        if (!(edge >= before))
            note_fault(&histogram->wrong_edge, at);
        if (found->bytes)
            ((double *)found->data)[at] = edge;
        double off = fabs(binning_position(&histogram->binning, edge) - (double)at);
        doubt = off <= doubt ? doubt : off < MOST_DOUBT ? off : MOST_DOUBT;
        before = edge;
    }
    double seen = histogram->doubt;
    while (doubt > seen && !atomic_compare_exchange_weak(&histogram->doubt, &seen, doubt))
        continue;
    const int64_t first_slot = first ? first + 1 : 0;
    for (int64_t table = 0; table < histogram->tables * histogram->copies; table++)
        memset(histogram->counters + table * histogram->table_stride + first_slot, 0,
               (size_t)(end + 1 - first_slot) * sizeof(u64));
}

static void add_up(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    const struct histogram_plan *histogram = (struct histogram_plan *)plan;
    const int64_t first = index * BINS_PER_STEP;
    const int64_t count = step_end(index, histogram->binning.bins, BINS_PER_STEP) - first;
    u64 *totals = histogram->counters + 1 + first;
    for (int64_t table = 1; table < histogram->tables * histogram->copies; table++)
        for (int64_t bin = 0; bin < count; bin++)
            totals[bin] += totals[table * histogram->table_stride + bin];
    memcpy((u64 *)histogram->job->output->data + first, totals, (size_t)count * sizeof *totals);
}

static akd_status settle_range(struct histogram_plan *histogram, struct failure *failure) {
    const struct job *job = histogram->job;
    struct binning *binning = &histogram->binning;
    if (!job_has(job, HISTOGRAM_BY_EDGES)) {
        double range[2] = {INFINITY, -INFINITY};
        for (int64_t at = scratch_count(histogram->input_steps, histogram->threads); at-- > 0;) {
            range[0] = fmin(range[0], histogram->ranges[at].ends[0]);
            range[1] = fmax(range[1], histogram->ranges[at].ends[1]);
        }
        if (!finds_range(job))
            memcpy(range, job->input[HISTOGRAM_BOUNDS].data, sizeof range);
        histogram->even_bins =
            even_bins_of(range[0], range[1], finds_range(job), binning->bins, binning->input);
        if (histogram->even_bins.count == 0)
            return histogram_fail(job, 0, failure);
    }
    binning->origin = edge_at(histogram, 0);
    binning->scale = binning->bins / (edge_at(histogram, binning->bins) - binning->origin);
    return AKD_OK;
}

static akd_status settle_edges(struct histogram_plan *histogram, struct failure *failure) {
    if (histogram->wrong_edge != NO_FAULT)
        return histogram_fail(histogram->job, histogram->wrong_edge, failure);
    histogram->binning.doubt = histogram->doubt;
    /* The last bin holds its upper edge. Nothing reaches a threshold of NaN. */
    double *last = &histogram->thresholds[histogram->binning.bins];
    *last = *last < INFINITY ? nextafter(*last, INFINITY) : NAN;
    return AKD_OK;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct histogram_plan *histogram = (struct histogram_plan *)plan;
    for (*steps = 0; *steps == 0 && histogram->phase < HISTOGRAM_TOTALLING;) {
        switch (++histogram->phase) {
        case HISTOGRAM_RANGING:
            plan->step = read_input;
            *steps = finds_range(histogram->job) ? histogram->input_steps : 0;
            break;
        case HISTOGRAM_EDGING:
            TRY(settle_range(histogram, failure));
            plan->step = make_edges;
            *steps = divide_up(histogram->binning.bins + 1, BINS_PER_STEP);
            break;
        case HISTOGRAM_COUNTING:
            TRY(settle_edges(histogram, failure));
            plan->step = read_input;
            *steps = histogram->input_steps;
            break;
        default:
            plan->step = add_up;
            *steps = divide_up(histogram->binning.bins, BINS_PER_STEP);
        }
    }
    return AKD_OK;
}

akd_status cpu_plan_histogram(const struct cpu_backend *cpu, const struct job *job,
                              struct workspace *workspace, struct plan **plan,
                              struct failure *failure) {
    const int threads = cpu->backend.threads;
    const int64_t bins = job->histogram.bins, length = job->input->length;
    /* Uneven edges are searched, and many counters miss the cache. */
    const bool is_slow = job_has(job, HISTOGRAM_BY_EDGES) || bins > BINS_PER_STEP;
    const int64_t step_elements = step_length(length, threads, LEAST_STEP_ELEMENTS,
                                              is_slow ? LEAST_STEP_ELEMENTS : MOST_STEP_ELEMENTS);
    const int64_t steps = divide_up(length, step_elements);
    const int64_t readers = larger(scratch_count(steps, threads), 1);
    /* Tables and copies are worth clearing only where there are more elements than counters. */
    const int64_t tables =
        bins <= MOST_PRIVATE_BINS && bins * (readers - 1) <= length ? readers : 1;
    const int64_t copies = bins <= MOST_COPIED_BINS && bins * HISTOGRAM_COPIES * tables < length
                               ? HISTOGRAM_COPIES
                               : 1;
    /* A spare line keeps the processor from prefetching another thread's. */
    const int64_t table_stride = (divide_up(bins + 2, COUNTERS_PER_LINE) + 1) * COUNTERS_PER_LINE;

    struct histogram_plan *histogram = workspace_take(workspace, sizeof *histogram, failure);
    struct thread_range *ranges =
        workspace_take(workspace, (size_t)readers * sizeof *ranges, failure);
    double *thresholds = workspace_take(workspace, (size_t)(bins + 1) * sizeof(double), failure);
    u64 *counters =
        workspace_take(workspace, (size_t)(tables * copies * table_stride) * sizeof(u64), failure);
    if (!histogram || !ranges || !thresholds || !counters)
        return AKD_NO_MEMORY;
    for (int64_t at = 0; at < readers; at++)
        ranges[at] = (struct thread_range){{INFINITY, -INFINITY}};
    *histogram = (struct histogram_plan){
        .plan.advance = advance,
        .job = job,
        .kernels = histogram_kernels_for(cpu->isa),
        .isa = cpu->isa,
        .threads = threads,
        .step_elements = step_elements,
        .input_steps = steps,
        .ranges = ranges,
        .binning = {.input = type_format(job->input->type), (u32)bins, thresholds},
        .thresholds = thresholds,
        .wrong_edge = NO_FAULT,
        .counters = counters,
        .tables = tables,
        .copies = copies,
        .table_stride = table_stride};
    *plan = &histogram->plan;
    return AKD_OK;
}

/* The thresholds and one table. Each other table is a thread's scratch. */
int64_t cpu_workspace_histogram(const struct job *job) {
    return 2 * job->output->bytes;
}
