/* Top-k for a large k: select, compact, sort. Each phase has a step for each slice of each row.
 *
 * The first phases find each slice's share of the winners (search.h). The slices then write
 * those in input order, and the CPU's sort puts them in order of rank. */
#include <stdatomic.h>

#include "cpu/topk/search.h"
#include "job_check.h"
#include "operations/ordering.h"

enum bulk_phase {
    PHASE_NEW,
    PHASE_GUESS,
    PHASE_HISTOGRAM,
    PHASE_PLACE,
    PHASE_SORT
};

struct bulk {
    struct cpu_selection selection;
    const struct cpu_backend *cpu;
    struct workspace *workspace;
    struct kth_search *searches;
    struct slice *slices;
    int64_t slice_count;
    enum bulk_phase phase;
    atomic_bool ties_differ;
    struct job sort_job;
    struct plan *sort;
};

static void write_chunk(struct bulk *bulk, const struct destination *to,
                        const struct candidates *winners) {
    const struct cpu_selection *selection = &bulk->selection;
    if (winners->positions) {
        selection->kernels->write(to, winners, NULL, winners->count);
        return;
    }
    selection->kernels->write_values(to, winners);
    if (selection->kernels->ties_may_differ(winners->elements, winners->count, &selection->order))
        atomic_store_explicit(&bulk->ties_differ, true, memory_order_relaxed);
}

static void place_slice(struct bulk *bulk, struct topk_scratch *scratch,
                        const struct slice *slice) {
    const struct cpu_selection *selection = &bulk->selection;
    const struct kth_search *search = slice->search;
    int64_t index = search - bulk->searches, rank = slice->first_rank;
    struct cut cut = slice->cut;
    struct candidates winners = scratch->held;
    if (selection->job->output[OUTPUT_INDICES].is_unwanted)
        winners.positions = NULL;
    for (int64_t at = 0; rank < slice->end_rank; at += CHUNK_LENGTH) {
        struct candidates chunk = read_chunk(selection, scratch, slice, at);
        if (chunk.count == 0)
            break;
        selection->kernels->apply_cut(&winners, &chunk, &cut, &selection->order);
        winners.count = (size_t)smaller((int64_t)winners.count, slice->end_rank - rank);
        struct destination to = destination_of(selection, index, search->row, rank,
                                               slice->start + (search->pooled ? 0 : at));
        write_chunk(bulk, &to, &winners);
        rank += (int64_t)winners.count;
    }
    pad_ranks(selection, index, rank, slice->end_rank);
    pad_ranks(selection, index, larger(slice->start, search->wanted),
              smaller(slice->start + SLICE_LENGTH, selection->job->topk.k));
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct bulk *bulk = (struct bulk *)plan;
    const struct cpu_selection *selection = &bulk->selection;
    if (bulk->phase == PHASE_SORT) {
        bulk->sort->step(bulk->sort, index, thread);
        return;
    }
    struct topk_scratch scratch =
        scratch_at(selection, scratch_index(bulk->slice_count, selection->threads, index, thread));
    if (bulk->phase == PHASE_GUESS)
        guess_range(selection, &scratch, &bulk->slices[index]);
    else if (bulk->phase == PHASE_HISTOGRAM)
        count_slices(selection, &scratch, &bulk->slices[index]);
    else
        place_slice(bulk, &scratch, &bulk->slices[index]);
}

/* A ragged row's winners and its padding are sorted apart, as two rows. */
static akd_status cut_sorted_rows(struct bulk *bulk, struct failure *failure) {
    const struct job *job = bulk->selection.job;
    struct job *sort = &bulk->sort_job;
    operand_pack(sort->input, 1, operand_items(job->output), 1);
    sort->ragged_rows = 2 * job->ragged_rows;
    int64_t *offsets =
        workspace_take(bulk->workspace, (size_t)(sort->ragged_rows + 1) * sizeof *offsets, failure);
    if (!offsets)
        return AKD_NO_MEMORY;
    offsets[0] = 0;
    for (int64_t row = 0; row < job->ragged_rows; row++) {
        int64_t wanted = bulk->searches[row].wanted;
        offsets[2 * row + 1] =
            row * job->topk.k + (job_has(job, JOB_REVERSE) ? job->topk.k - wanted : wanted);
        offsets[2 * row + 2] = (row + 1) * job->topk.k;
    }
    sort->offsets.data = offsets;
    return AKD_OK;
}

/* With `reverse` the winners were written backward, and a stable sort in the opposite order gives
 * the exact mirror image. Values alone need no stable sort, unless some tie and yet differ. */
static akd_status plan_sort(struct bulk *bulk, struct failure *failure) {
    const struct cpu_selection *selection = &bulk->selection;
    const struct job *job = selection->job;
    bool stable = !job->output[OUTPUT_INDICES].is_unwanted || bulk->ties_differ;
    uint32_t order = JOB_DESCENDING | JOB_NAN_FIRST;
    bulk->sort_job = (struct job){
        .operation = stable ? OPERATION_SORT_BY_KEY : OPERATION_SORT,
        .flags = (job->flags & (order | JOB_RAGGED)) ^ (job_has(job, JOB_REVERSE) ? order : 0),
        .input = {*job->output, [SORT_PAYLOAD] = job->output[OUTPUT_INDICES]},
        .output = {*job->output, [SORTED_PAYLOAD] = job->output[OUTPUT_INDICES]},
    };
    bulk->sort_job.input->data = selection->values;
    bulk->sort_job.input[SORT_PAYLOAD].data = selection->indices;
    if (job_has(job, JOB_RAGGED))
        TRY(cut_sorted_rows(bulk, failure));
    TRY(job_check(&bulk->sort_job, failure));
    return cpu_plan_sort(bulk->cpu, &bulk->sort_job, bulk->workspace, &bulk->sort, failure);
}

static enum bulk_phase next_phase(const struct bulk *bulk) {
    bool settled = true;
    for (int64_t row = 0; row < job_rows(bulk->selection.job); row++) {
        settled &= bulk->searches[row].settled;
        begin_histogram(&bulk->selection, &bulk->searches[row]);
    }
    if (bulk->phase == PHASE_NEW)
        return PHASE_GUESS;
    if (bulk->phase >= PHASE_PLACE)
        return PHASE_SORT;
    return settled ? PHASE_PLACE : PHASE_HISTOGRAM;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct bulk *bulk = (struct bulk *)plan;
    const struct job *job = bulk->selection.job;
    bulk->phase = next_phase(bulk);
    *steps = bulk->slice_count;
    if (bulk->phase != PHASE_SORT)
        return AKD_OK;
    *steps = 0;
    if (job_has(job, JOB_UNSORTED))
        return AKD_OK;
    if (!bulk->sort)
        TRY(plan_sort(bulk, failure));
    return bulk->sort->advance(bulk->sort, steps, failure);
}

static akd_status start_searches(struct bulk *bulk, struct failure *failure) {
    struct cpu_selection *selection = &bulk->selection;
    int64_t held = 0, read = 0;
    for (int64_t row = 0; row < job_rows(selection->job); row++) {
        struct kth_search *search = &bulk->searches[row];
        TRY(search_init(search, selection, row, bulk->slices + bulk->slice_count, bulk->workspace,
                        failure));
        bulk->slice_count += search->slice_count;
        held = larger(held, search_most_held(search));
        read = larger(read, search_most_read(selection, search));
    }
    return take_scratch(
        selection, scratch_count(bulk->slice_count, selection->threads), (size_t)larger(held, read),
        topk_work_bytes((size_t)read, (size_t)selection->element_size), bulk->workspace, failure);
}

akd_status plan_bulk(const struct cpu_backend *cpu, const struct job *job,
                     struct workspace *workspace, struct plan **plan, struct failure *failure) {
    int64_t rows = job_rows(job), slice_count = 0;
    for (int64_t row = 0; row < rows; row++)
        slice_count += slices_in_row(job, row);
    struct bulk *bulk = workspace_take(workspace, sizeof *bulk, failure);
    if (!bulk)
        return AKD_NO_MEMORY;
    *bulk = (struct bulk){
        .selection.plan = {.advance = advance, .step = step},
        .cpu = cpu,
        .workspace = workspace,
        .searches = workspace_take(workspace, (size_t)rows * sizeof *bulk->searches, failure),
        .slices = workspace_take(workspace, (size_t)slice_count * sizeof *bulk->slices, failure),
    };
    struct cpu_selection *selection = &bulk->selection;
    selection_init(selection, cpu, job);
    if (!job_has(job, JOB_UNSORTED)) {
        selection->values = workspace_take(workspace, (size_t)job->output->bytes, failure);
        selection->indices =
            workspace_take(workspace, (size_t)job->output[OUTPUT_INDICES].bytes, failure);
    }
    if (!bulk->searches || !bulk->slices || !selection->values || !selection->indices)
        return AKD_NO_MEMORY;
    *plan = &selection->plan;
    return start_searches(bulk, failure);
}

/* Each row's search, its slices and its candidates; then the winners, and their sort as pairs of up
 * to 16 bytes. */
int64_t bulk_workspace(const struct job *job) {
    int64_t rows = job_rows(job), winners = rows * job->topk.k;
    int64_t slices = rows + (job_elements(job) + winners) / SLICE_LENGTH;
    int64_t sorted = job_has(job, JOB_UNSORTED) ? 0 : job_output_bytes(job) + 16 * winners;
    return rows * (int64_t)sizeof(struct kth_search) + slices * (int64_t)sizeof(struct slice) +
           search_store_bytes(job) + sorted;
}
