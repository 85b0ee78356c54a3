/* Reductions that walk along each row: short rows in batches, and long ones in pieces. A row whose
 * elements are not adjacent, or come from a source, is first gathered into the thread's scratch. */
#include "cpu/elements.h"
#include "cpu/reduce/reducing.h"

enum {
    /* Their totals stay in L1, and on the stack. */
    BATCH_ROWS = 256,
    /* What is gathered stays in L2, and a step of cache misses stays short. */
    GATHERED_PIECE_LENGTH = 1 << 15,
    /* A long row is gathered this much at a time, which stays in L1. */
    CHUNK_BYTES = 8192,
    MOST_CHUNKS = GATHERED_PIECE_LENGTH * sizeof(uint64_t) / CHUNK_BYTES,
    /* A batch of a source's short rows is up to this many chunks, and stays there too. */
    BATCH_CHUNKS = 2,
    /* From this length, a position is found by blocks: see position_by_blocks(). */
    BLOCKED_ROW_LENGTH = 1 << 11,
    LEAST_BLOCK_LENGTH = 1 << 8,
    /* Each batch of blocks is this many times what came before, which may have decided the row. */
    BLOCKS_GROWTH = 16,
};

struct batch_totals {
    _Alignas(LINE_BYTES) char first[BATCH_ROWS * TOTAL_MAX_LANE_BYTES + TOTALS_SLACK_BYTES];
    char second[BATCH_ROWS * TOTAL_MAX_LANE_BYTES + TOTALS_SLACK_BYTES];
};

/* Whether no later element of the row can change it. */
static bool is_final(struct reducer reducer, struct partial partial) {
    if (reducer.operator_kind == OPERATOR_INTEGER_SUM)
        return reducer_has(reducer, REDUCE_TRUTH) && partial.value;
    return !reducer_is_ordered(reducer) && partial.value == 0 && partial.extra == 0;
}

/* A min or max is quicker without its position. So take each block's, find the first block that
 * has the best of those, and look for the position in that block alone. */
static struct partial position_by_blocks(const struct reduce_plan *plan, const char *data,
                                         int64_t length, struct totals totals) {
    int64_t block_length = LEAST_BLOCK_LENGTH, size = plan->element_bytes;
    while (block_length * BATCH_ROWS < length || block_length * block_length < 8 * length)
        block_length *= 2;
    struct reducer plain = plan->reducer;
    plain.options &= ~REDUCE_POSITION;
    const struct reduce_kernel *kernel = reduce_kernel_for(&plain, plan->isa);

    uint64_t extremes[BATCH_ROWS + 1];
    struct partial best = partial_identity(plan->reducer);
    for (int64_t done = 0; done * block_length < length && !is_final(plan->reducer, best);) {
        int64_t left = length - done * block_length;
        int64_t count = larger(smaller(left / block_length, BLOCKS_GROWTH * (done + 1)), 1);
        struct row_batch blocks = {
            data + done * block_length * size,   data + length * size, NULL, block_length,
            (size_t)smaller(left, block_length), (size_t)count};
        kernel->rows(&plain, &blocks, totals);
        kernel->results(&plain, totals, &blocks, extremes);
        struct partial found =
            partial_of_elements(plan->kernel, &plan->reducer, (char *)extremes, count, totals);
        best = partial_combine(plan->reducer, best,
                               partial_shift(plan->reducer, found, (uint64_t)done));
        done += count;
    }
    if (best.position == NO_POSITION)
        return best;
    int64_t start = (int64_t)best.position * block_length;
    best = partial_of_elements(plan->kernel, &plan->reducer, data + start * size,
                               smaller(block_length, length - start), totals);
    return partial_shift(plan->reducer, best, (uint64_t)start);
}

static bool goes_by_blocks(const struct reduce_plan *plan, int64_t length) {
    return reducer_has(plan->reducer, REDUCE_POSITION) && length >= BLOCKED_ROW_LENGTH;
}

static struct partial partial_of_packed(const struct reduce_plan *plan, const char *data,
                                        int64_t length, struct totals totals) {
    return goes_by_blocks(plan, length)
               ? position_by_blocks(plan, data, length, totals)
               : partial_of_elements(plan->kernel, &plan->reducer, data, length, totals);
}

static int64_t chunk_length(const struct reduce_plan *plan) {
    return CHUNK_BYTES >> __builtin_ctzll((uint64_t)plan->element_bytes);
}

static bool gathers(const struct reduce_plan *plan) {
    return plan->source || plan->job->input->stride != 1;
}

/* Puts elements from that position of a row on, in the scratch. */
static void gather_part(const struct reduce_plan *plan, struct row row, int64_t start,
                        int64_t length, struct step_scratch scratch) {
    if (plan->source)
        plan->source->write(plan->source, scratch.thread,
                            (struct source_part){row.start + start, length, 0}, scratch.memory);
    else
        gather_elements(plan->isa, scratch.memory, input_at(plan->job, row, start),
                        plan->job->input->stride, length, plan->element_bytes);
}

/* Gathers and reduces a chunk at a time. Chunks are nodes of a float sum's tree. */
static struct partial partial_of_gathered(const struct reduce_plan *plan, struct row row,
                                          int64_t start, int64_t length,
                                          struct step_scratch scratch, struct totals totals) {
    struct partial chunks[MOST_CHUNKS];
    int64_t count = 0, done = 0;
    do {
        int64_t part = smaller(chunk_length(plan), length - done);
        gather_part(plan, row, start + done, part, scratch);
        chunks[count++] = partial_shift(
            plan->reducer, partial_of_packed(plan, scratch.memory, part, totals), (uint64_t)done);
        done += part;
    } while (done < length && !is_final(plan->reducer, chunks[count - 1]));
    return partial_of_chunks(&plan->reducer, chunks, count);
}

static struct partial partial_of_part(const struct reduce_plan *plan, struct row row, int64_t start,
                                      int64_t length, struct step_scratch scratch,
                                      struct totals totals) {
    struct partial partial =
        gathers(plan) ? partial_of_gathered(plan, row, start, length, scratch, totals)
                      : partial_of_packed(plan, input_at(plan->job, row, start), length, totals);
    return partial_shift(plan->reducer, partial, (uint64_t)start);
}

static void combine_pieces(void *context, void *left, const void *right) {
    const struct reduce_plan *plan = context;
    struct partial *partial = left;
    *partial = partial_combine(plan->reducer, *partial, *(const struct partial *)right);
}

static void reduce_piece(struct reduce_plan *plan, struct piece piece, struct step_scratch scratch,
                         struct totals totals) {
    /* The row's first piece has this number, and the others follow. */
    int64_t first = piece.row * plan->shares.most_pieces;
    int64_t deciding = atomic_load_explicit(&plan->deciding_piece, memory_order_relaxed) - first;
    struct partial partial = partial_identity(plan->reducer);
    if (deciding < 0 || deciding >= piece.index)
        partial = partial_of_part(plan, job_row(plan->job, piece.row), piece.start, piece.length,
                                  scratch, totals);
    if (is_final(plan->reducer, partial))
        atomic_store_explicit(&plan->deciding_piece, first + piece.index, memory_order_relaxed);

    struct partial *value = tree_take(&plan->tree);
    *value = partial;
    value = tree_add(&plan->tree, value, piece, combine_pieces, plan);
    if (value) {
        store_partial(plan, piece.row, *value);
        tree_give_back(&plan->tree, value);
    }
}

static struct row_batch ragged_batch(const struct reduce_plan *plan, int64_t first, int64_t count,
                                     struct step_scratch scratch) {
    const struct job *job = plan->job;
    const int64_t *offsets = job_offsets(job) + first;
    for (int64_t row = 1; row < count && reducer_has(plan->reducer, REDUCE_POSITION); row++)
        if (goes_by_blocks(plan, offsets[row + 1] - offsets[row]))
            count = row;
    int64_t length = offsets[count] - offsets[0], size = plan->element_bytes;
    struct row_batch rows = {scratch.memory, scratch.memory + length * size, offsets,
                             .count = (size_t)count};
    if (!gathers(plan)) {
        rows.data = input_at(job, job_row(job, first), 0);
        rows.end = plan->input_end;
    } else if (length > 0) {
        gather_part(plan, job_row(job, first), 0, length, scratch);
    }
    return rows;
}

/* A source's rows lie end to end. */
static struct row_batch computed_batch(const struct reduce_plan *plan, int64_t first, int64_t count,
                                       struct step_scratch scratch) {
    int64_t length = plan->job->input->length;
    if (count * length > BATCH_CHUNKS * chunk_length(plan))
        count = BATCH_CHUNKS * chunk_length(plan) / length;
    gather_part(plan, job_row(plan->job, first), 0, count * length, scratch);
    return (struct row_batch){scratch.memory, scratch.memory + count * length * plan->element_bytes,
                              NULL,           length,
                              (size_t)length, (size_t)count};
}

static struct row_batch equal_batch(const struct reduce_plan *plan, int64_t first, int64_t count,
                                    struct step_scratch scratch) {
    const struct job *job = plan->job;
    size_t length = (size_t)job->input->length;
    if (length == 0)
        return (struct row_batch){scratch.memory, scratch.memory, .count = (size_t)count};
    if (plan->source)
        return computed_batch(plan, first, count, scratch);
    const char *data = input_at(job, job_row(job, first), 0);
    if (job->input->stride == 1 && job->input->inner == 1)
        return (struct row_batch){data,   plan->input_end, NULL, job->input->outer_stride,
                                  length, (size_t)count};
    int64_t column = first % job->input->inner, size = plan->element_bytes;
    if (job->input->stride == 1)
        return (struct row_batch){data,   plan->input_end,
                                  NULL,   job->input->inner_stride,
                                  length, (size_t)smaller(count, job->input->inner - column)};

    char *to = scratch.memory;
    for (int64_t row = 0; row < count; row++, to += job->input->length * size) {
        if (row > 0 && ++column == job->input->inner) {
            data += (job->input->outer_stride - (column - 1) * job->input->inner_stride) * size;
            column = 0;
        } else if (row > 0) {
            data += job->input->inner_stride * size;
        }
        gather_elements(plan->isa, to, data, job->input->stride, job->input->length, size);
    }
    return (struct row_batch){scratch.memory, to, NULL, job->input->length, length, (size_t)count};
}

/* Reduces the first row, and as many after it as make one batch. Returns how many in all. */
static int64_t reduce_rows(struct reduce_plan *plan, int64_t first, int64_t count,
                           struct step_scratch scratch, struct totals totals) {
    struct row row = job_row(plan->job, first);
    if (goes_by_blocks(plan, row.length) || (gathers(plan) && row.length > chunk_length(plan))) {
        store_partial(plan, first, partial_of_part(plan, row, 0, row.length, scratch, totals));
        return 1;
    }
    struct row_batch rows = (job_has(plan->job, JOB_RAGGED) ? ragged_batch : equal_batch)(
        plan, first, smaller(count, BATCH_ROWS), scratch);
    plan->kernel->rows(&plan->reducer, &rows, totals);
    store_totals(plan, first, &rows, totals);
    return (int64_t)rows.count;
}

static void step_along(struct plan *base, int64_t step, int thread) {
    struct reduce_plan *plan = (struct reduce_plan *)base;
    struct batch_totals arrays;
    struct totals totals = {arrays.first, arrays.second};
    struct step_scratch scratch = reduce_scratch(plan, step, thread);
    struct step_share share = share_of_step(&plan->shares, step);
    if (share.before.count)
        reduce_piece(plan, share.before, scratch, totals);
    for (int64_t row = share.first_row; row < share.end_row;)
        row += reduce_rows(plan, row, share.end_row - row, scratch, totals);
    if (share.after.count)
        reduce_piece(plan, share.after, scratch, totals);
}

akd_status plan_along(struct reduce_plan *plan, struct workspace *workspace,
                      struct failure *failure) {
    const struct job *job = plan->job;
    int64_t piece_length = reduce_step_length(plan);
    piece_length = gathers(plan) ? smaller(piece_length, GATHERED_PIECE_LENGTH) : piece_length;
    int64_t row_bytes = plan->usual_results ? ROW_COST_BYTES : FINISHED_ROW_COST_BYTES;
    plan->shares =
        shares_of(job, piece_length, row_bytes >> __builtin_ctzll((uint64_t)plan->element_bytes));
    plan->plan.step = step_along;
    plan->steps = plan->shares.steps;
    /* A step's last whole row may start at the very end of its stretch. */
    int64_t gathered = gathers(plan) ? smaller(2 * piece_length, job_elements(job)) : 0;
    plan->scratch_bytes = (size_t)(gathered * plan->element_bytes);
    if (plan->shares.most_pieces == 1)
        return AKD_OK;
    return tree_init(&plan->tree, plan->steps, plan->shares.most_pieces, plan->threads,
                     sizeof(struct partial), workspace, failure);
}
