/* A long row's sort or top-k, as an external merge sort in two rounds on the device.
 *
 * The first leaves each piece as a sorted run, or the run of its best k, with a companion for each
 * key: its value, id or index. The host then finds by binary search which part of each run belongs
 * in each stretch of the output. The second round merges those parts or, with companions, sorts
 * them in the order of their runs, so that ties stay in the order of the input. */
#include <string.h>

#include "operations/ordering.h"
#include "pieces/piece.h"
#include "sorted_keys.h"

enum {
    /* Arrays of a number for each run: a stretch's two cuts, and two for the search. */
    BOUNDS_PER_BUFFER = 4
};

static bool is_topk(const struct job *job) {
    return job->operation == OPERATION_TOPK;
}

static int64_t companion_bytes(const struct job *job) {
    return job->operation == OPERATION_SORT          ? 0
           : job->operation == OPERATION_SORT_BY_KEY ? job->input[SORT_PAYLOAD].item_bytes
                                                     : (int64_t)sizeof(int64_t);
}

static int64_t run_length(const struct job *job, int64_t piece_length) {
    return is_topk(job) && job->topk.k < piece_length ? job->topk.k : piece_length;
}

static int64_t stretch(const struct job *job, int64_t room) {
    return room / 2 / (type_size(job->input->type) + companion_bytes(job));
}

/* The state is the bounds of each staging buffer and of all, then the runs' keys, then their
 * companions. */
static int64_t state_bytes(const struct job *job, int64_t stretch, int64_t pieces, int buffers) {
    return pieces *
           ((buffers + 1) * BOUNDS_PER_BUFFER * (int64_t)sizeof(int64_t) +
            run_length(job, stretch) * (type_size(job->input->type) + companion_bytes(job)));
}

static int64_t *bounds_of(const struct pieces_plan *plan, int buffer) {
    return (int64_t *)plan->state + plan->piece_count * buffer * BOUNDS_PER_BUFFER;
}

static int64_t *shared_bounds(const struct pieces_plan *plan) {
    return bounds_of(plan, plan->pieces->buffers);
}

static struct view run_keys(const struct pieces_plan *plan, int64_t run, int64_t position) {
    return view_of_vector(bounds_of(plan, plan->pieces->buffers + 1),
                          type_size(plan->job->input->type),
                          run * run_length(plan->job, plan->stretch) + position);
}

static struct view run_companions(const struct pieces_plan *plan, int64_t run, int64_t position) {
    return view_of_vector(run_keys(plan, plan->piece_count, 0).start, companion_bytes(plan->job),
                          run * run_length(plan->job, plan->stretch) + position);
}

/* ---- Cutting the runs ---- */

/* Leaves in `cut` how many of each run are among the first `rank` of all. `spare` is twice as long.
 * The key at that rank is found bit by bit, and its ties go to the earliest runs. */
static void find_cut(const struct pieces_plan *plan, int64_t rank, int64_t *cut, int64_t *spare) {
    const struct job *job = plan->job;
    struct sorted_order order =
        sorted_order_of(job->input->type, job_has(job, JOB_DESCENDING), job_has(job, JOB_NAN_FIRST),
                        job->operation != OPERATION_SORT);
    int64_t runs = plan->piece_count, *end = spare, *trial = spare + runs, taken = 0;
    for (int64_t run = 0; run < runs; run++) {
        cut[run] = 0;
        end[run] = run_length(job, stretch_length(plan, run, plan->row.length));
    }
    for (uint64_t key = 0, bit = UINT64_C(1) << 63; bit; bit >>= 1) {
        int64_t below = 0;
        for (int64_t run = 0; run < runs; run++)
            below += trial[run] =
                cut[run] + sorted_count_below(&order, run_keys(plan, run, cut[run]).start,
                                              end[run] - cut[run], key | bit);
        memcpy(below <= rank ? cut : end, trial, (size_t)runs * sizeof *trial);
        key |= below <= rank ? bit : 0;
        taken = below <= rank ? below : taken;
    }
    for (int64_t run = 0; run < runs; run++) {
        int64_t ties = smaller(end[run] - cut[run], rank - taken);
        cut[run] += ties;
        taken += ties;
    }
}

/* ---- The rounds ---- */

static enum slot companion_slot(const struct job *job) {
    return job->operation == OPERATION_SORT_BY_KEY ? SLOT_OUTPUT + SORTED_PAYLOAD
                                                   : SLOT_OUTPUT + OUTPUT_INDICES;
}

static struct view output_at(const struct pieces_plan *plan, enum slot slot, int64_t rank) {
    const struct job *job = plan->job;
    if (!is_topk(job))
        return view_of(job, slot, plan->row_index, plan->row.first_index + rank);
    bool reverses = job_has(job, JOB_REVERSE);
    struct view view =
        view_of(job, slot, plan->row_index, reverses ? job->topk.k - 1 - rank : rank);
    view.stride *= reverses ? -1 : 1;
    return view;
}

static void deliver(const struct pieces_plan *plan, const struct job *piece, int64_t rank) {
    const enum slot to[] = {SLOT_OUTPUT, companion_slot(plan->job)};
    const enum slot from[] = {SLOT_OUTPUT, companion_slot(piece)};
    for (int at = 0; at < 2; at++)
        if (plan->job->operands[to[at]].bytes && !plan->job->operands[to[at]].is_unwanted)
            view_copy(output_at(plan, to[at], rank), view_of(piece, from[at], 0, 0),
                      run_length(piece, piece->input->length));
}

static struct job sort_model(const struct pieces_plan *plan, int64_t length) {
    struct job piece = piece_model(plan, 1, length, 1);
    piece.flags &= JOB_DESCENDING | JOB_NAN_FIRST;
    piece.input[SORT_PAYLOAD].item_bytes = companion_bytes(plan->job);
    piece.operation = piece.input[SORT_PAYLOAD].item_bytes ? OPERATION_SORT_BY_KEY : OPERATION_SORT;
    return piece;
}

static int64_t first_index_of(const struct pieces_plan *plan, const struct staged_piece *piece) {
    return plan->row.first_index + piece->index * plan->stretch;
}

static akd_status gather_run(struct pieces_plan *plan, struct staged_piece *piece,
                             struct failure *failure) {
    const struct job *whole = plan->job;
    int64_t length = stretch_length(plan, piece->index, plan->row.length);
    piece->job = is_topk(whole) ? piece_model(plan, 1, length, 1) : sort_model(plan, length);
    piece->job.flags &= ~(uint32_t)(JOB_REVERSE | JOB_UNSORTED);
    piece->job.topk.k = run_length(whole, length);
    TRY(piece_gather(plan, piece, failure));
    if (whole->operation == OPERATION_ARGSORT) {
        int64_t *indices = piece->job.input[SORT_PAYLOAD].data, first = first_index_of(plan, piece);
        for (int64_t at = 0; at < length; at++)
            indices[at] = first + at;
    }
    return AKD_OK;
}

static akd_status keep_run(struct pieces_plan *plan, const struct staged_piece *piece,
                           struct failure *failure) {
    (void)failure;
    const struct job *job = &piece->job;
    shift_indices(job, first_index_of(plan, piece));
    view_copy(run_keys(plan, piece->index, 0), view_of(job, SLOT_OUTPUT, 0, 0), job->topk.k);
    if (companion_bytes(plan->job))
        view_copy(run_companions(plan, piece->index, 0), view_of(job, companion_slot(job), 0, 0),
                  job->topk.k);
    return AKD_OK;
}

static akd_status gather_stretch(struct pieces_plan *plan, struct staged_piece *piece,
                                 struct failure *failure) {
    struct job *job = &piece->job;
    int64_t runs = plan->piece_count, rank = piece->index * plan->stretch;
    int64_t length = stretch_length(plan, piece->index, run_length(plan->job, plan->row.length));
    int64_t *first = bounds_of(plan, piece->buffer), *end = first + runs, *spare = end + runs;
    find_cut(plan, rank, first, spare);
    find_cut(plan, rank + length, end, spare);
    *job = sort_model(plan, length);
    if (job->operation == OPERATION_SORT && runs <= MERGE_MOST_ROWS) {
        job->operation = OPERATION_MERGE;
        job->flags |= JOB_RAGGED;
        job->ragged_rows = runs - 1;
    }
    TRY(piece_lay_out(plan, piece, failure));
    for (int64_t run = 0, filled = 0; run < runs; run++) {
        int64_t count = end[run] - first[run];
        if (count < 0 || count > length - filled)
            return fail(failure, AKD_DEVICE_FAILED, "a piece came back unsorted");
        view_copy(view_of(job, SLOT_INPUT, 0, filled), run_keys(plan, run, first[run]), count);
        if (job->input[SORT_PAYLOAD].item_bytes)
            view_copy(view_of(job, SLOT_INPUT + SORT_PAYLOAD, 0, filled),
                      run_companions(plan, run, first[run]), count);
        if (job->offsets.data)
            ((int64_t *)job->offsets.data)[run] = filled;
        filled += count;
    }
    return AKD_OK;
}

static akd_status scatter_stretch(struct pieces_plan *plan, const struct staged_piece *piece,
                                  struct failure *failure) {
    (void)failure;
    deliver(plan, &piece->job, piece->index * plan->stretch);
    return AKD_OK;
}

/* An unsorted top-k is each piece's own share of the best, in its order. */
static akd_status gather_share(struct pieces_plan *plan, struct staged_piece *piece,
                               struct failure *failure) {
    piece->job = piece_model(plan, 1, stretch_length(plan, piece->index, plan->row.length), 1);
    piece->job.flags &= ~(uint32_t)JOB_REVERSE;
    piece->job.topk.k = shared_bounds(plan)[piece->index];
    piece->is_needless = piece->job.topk.k == 0;
    return piece->is_needless ? AKD_OK : piece_gather(plan, piece, failure);
}

static akd_status scatter_share(struct pieces_plan *plan, const struct staged_piece *piece,
                                struct failure *failure) {
    (void)failure;
    int64_t rank = 0;
    for (int64_t run = 0; run < piece->index; run++)
        rank += shared_bounds(plan)[run];
    shift_indices(&piece->job, first_index_of(plan, piece));
    deliver(plan, &piece->job, rank);
    return AKD_OK;
}

static int64_t padding(const struct pieces_plan *plan) {
    int64_t missing = is_topk(plan->job) ? plan->job->topk.k - plan->row.length : 0;
    return larger(missing, 0);
}

static akd_status pad(struct pieces_plan *plan, struct staged_piece *piece,
                      struct failure *failure) {
    (void)failure;
    int64_t rank = plan->row.length + piece->index * plan->stretch;
    int64_t count = stretch_length(plan, piece->index, padding(plan));
    view_fill(output_at(plan, SLOT_OUTPUT, rank), format_nan(type_format(plan->job->input->type)),
              count);
    view_fill(output_at(plan, SLOT_OUTPUT + OUTPUT_INDICES, rank), UINT64_MAX, count);
    return AKD_OK;
}

static int64_t begin_round(struct pieces_plan *plan, int round) {
    static const struct piece_steps make_runs = {.gather = gather_run, .scatter = keep_run},
                                    select_shares = {.gather = gather_share,
                                                     .scatter = scatter_share},
                                    sort_stretches = {.gather = gather_stretch,
                                                      .scatter = scatter_stretch},
                                    fill_padding = {.gather = pad};
    int64_t found = run_length(plan->job, plan->row.length), runs = plan->piece_count;
    /* An empty ragged row is all padding. */
    round += runs == 0 ? 2 : 0;
    if (round == 0) {
        plan->steps = &make_runs;
        return runs;
    }
    if (round == 1 && job_has(plan->job, JOB_UNSORTED)) {
        find_cut(plan, found, shared_bounds(plan), shared_bounds(plan) + runs);
        plan->steps = &select_shares;
        return runs;
    }
    plan->steps = round == 1 ? &sort_stretches : &fill_padding;
    int64_t items = round == 1 ? found : round == 2 ? padding(plan) : 0;
    return divide_up(items, plan->stretch);
}

const struct method sort_method = {stretch, state_bytes, begin_round};
