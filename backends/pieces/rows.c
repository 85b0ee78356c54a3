/* Batches of whole rows, each a job like the whole. */
#include "partition.h"
#include "pieces/piece.h"

/* The bytes that a batch needs of a staging buffer. */
static struct row_weights weigh(const struct job *job) {
    struct row_weights weights = {0, job_has(job, JOB_RAGGED) ? sizeof(int64_t) : 0};
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        int64_t size = slot_item_bytes(job, slot);
        if (size && slot == SLOT_OUTPUT + OUTPUT_INDICES)
            size = sizeof(int64_t);
        if (slot == SLOT_OUTPUT && job->operation == OPERATION_REDUCE)
            size = JOB_PARTIAL_BYTES;
        if (slot_is_shaped(job, slot))
            weights.element += size;
        else
            weights.row += size * job->operands[slot].length;
    }
    return weights;
}

int64_t batch_element_bytes(const struct job *job) {
    return weigh(job).element;
}

static void copy_batch(const struct job *piece, const struct job *whole, struct piece_rows batch,
                       enum slot slot) {
    if (!slot_item_bytes(piece, slot))
        return;
    bool is_shaped = slot_is_shaped(whole, slot);
    struct view near = view_of(piece, slot, 0, 0);
    struct view far = view_of(whole, slot, batch.first_row, is_shaped ? batch.start : 0);
    bool is_input = slot < SLOT_OUTPUT;
    view_copy_box(is_input ? near : far, is_input ? far : near,
                  is_shaped ? piece->input->outer : batch.rows / piece->input->inner,
                  piece->operands[slot].length, piece->input->inner);
}

static akd_status gather_batch(struct pieces_plan *plan, struct staged_piece *piece,
                               struct failure *failure) {
    const struct job *job = plan->job;
    struct piece_rows batch = plan->batches[piece->index];
    bool is_ragged = job_has(job, JOB_RAGGED);
    int64_t inner = is_ragged || batch.rows > job->input->inner ? job->input->inner : batch.rows;
    piece->job = piece_model(plan, is_ragged ? 1 : batch.rows / inner, batch.length, inner);
    piece->job.flags |= job->flags & JOB_RAGGED;
    piece->job.ragged_rows = is_ragged ? batch.rows : 0;
    TRY(piece_lay_out(plan, piece, failure));

    int64_t *offsets = piece->job.offsets.data;
    for (int64_t at = 0; is_ragged && at <= batch.rows; at++)
        offsets[at] = at ? job_offsets(job)[batch.first_row + at] - batch.start : 0;
    for (enum slot slot = 0; slot < SLOT_OUTPUT; slot++)
        copy_batch(&piece->job, job, batch, slot);
    return AKD_OK;
}

static akd_status scatter_batch(struct pieces_plan *plan, const struct staged_piece *piece,
                                struct failure *failure) {
    const struct job *job = plan->job;
    struct piece_rows batch = plan->batches[piece->index];
    if (job->operation == OPERATION_REDUCE) {
        for (int64_t row = 0; row < batch.rows; row++)
            TRY(reduce_deliver(job, batch.first_row + row,
                               view_of(&piece->job, SLOT_OUTPUT, row, 0).start, failure));
        return AKD_OK;
    }
    shift_indices(&piece->job, batch.start);
    FOR_EACH_OUTPUT (slot, job)
        if (!job->operands[slot].is_unwanted)
            copy_batch(&piece->job, job, batch, slot);
    return AKD_OK;
}

/* A box of the input: some of one plane's rows, or whole planes. */
static struct piece_rows next_equal_rows(const struct pieces_plan *plan,
                                         struct row_weights weights) {
    const struct job *job = plan->job;
    int64_t first = plan->next_row, left = job_rows(job) - first;
    int64_t rows = plan->room / (job->input->length * weights.element + weights.row);
    int64_t rest_of_plane = job->input->inner - first % job->input->inner;
    rows = smaller(rows, left);
    if (rows > rest_of_plane)
        rows = first % job->input->inner ? rest_of_plane : rows - rows % job->input->inner;
    return (struct piece_rows){first, rows, 0, job->input->length};
}

static struct piece_rows next_ragged_rows(const struct pieces_plan *plan,
                                          struct row_weights weights) {
    const struct job *job = plan->job;
    const int64_t *offsets = job_offsets(job);
    int64_t first = plan->next_row, limit = weight_before(job, weights, first) + plan->room;
    int64_t end = first_row_from(job, weights, limit + 1);
    end -= weight_before(job, weights, end) > limit;
    return (struct piece_rows){first, end - first, offsets[first], offsets[end] - offsets[first]};
}

/* It has no length once all that lies before and after the ragged rows is done. */
static struct piece_rows next_outside(struct pieces_plan *plan, struct row_weights weights) {
    const struct job *job = plan->job;
    if (!job_has(job, JOB_RAGGED) || !slot_is_shaped(job, SLOT_OUTPUT))
        return (struct piece_rows){0};
    int64_t first = job_offsets(job)[0], last = job_offsets(job)[job->ragged_rows];
    int64_t start = plan->outside_done == first ? last : plan->outside_done;
    int64_t left = (start < first ? first : job->input->length) - start;
    int64_t most = plan->room / weights.element;
    struct piece_rows batch = {.start = start, .length = smaller(left, most)};
    plan->outside_done = start + batch.length;
    return batch;
}

int64_t batches_begin(struct pieces_plan *plan) {
    const struct job *job = plan->job;
    struct row_weights weights = weigh(job);
    static const struct piece_steps steps = {.gather = gather_batch, .scatter = scatter_batch};
    plan->steps = &steps;
    for (int64_t count = 0; count < BATCHES_PER_ROUND; count++) {
        struct piece_rows *batch = &plan->batches[count];
        *batch = next_outside(plan, weights);
        if (batch->length > 0)
            continue;
        *batch = (job_has(job, JOB_RAGGED) ? next_ragged_rows : next_equal_rows)(plan, weights);
        if (batch->rows == 0)
            return count;
        plan->next_row += batch->rows;
    }
    return BATCHES_PER_ROUND;
}
