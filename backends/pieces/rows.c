/* Batches of whole rows, each a job like the whole. */
#include "pieces/cutter.h"

/* What a batch needs of a tray. */
struct weights {
    int64_t element, row;
};

static struct weights weigh(const struct job *job) {
    struct weights weights = {0, job_has(job, JOB_RAGGED) ? sizeof(int64_t) : 0};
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

static void copy_batch(const struct job *piece, const struct job *whole, struct batch batch,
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

static akd_status run_batch(struct cutter *cutter, int64_t index, int thread,
                            struct failure *failure) {
    const struct job *job = cutter->job;
    struct batch batch = cutter->batches[index];
    bool is_ragged = job_has(job, JOB_RAGGED);
    int64_t inner = is_ragged || batch.rows > job->input->inner ? job->input->inner : batch.rows;
    struct job piece = piece_model(cutter, is_ragged ? 1 : batch.rows / inner, batch.length, inner);
    piece.flags |= job->flags & JOB_RAGGED;
    piece.ragged_rows = is_ragged ? batch.rows : 0;
    TRY(piece_lay_out(cutter, &piece, thread, failure));

    int64_t *offsets = piece.offsets.data;
    for (int64_t at = 0; is_ragged && at <= batch.rows; at++)
        offsets[at] = at ? job_offsets(job)[batch.first_row + at] - batch.start : 0;
    for (enum slot slot = 0; slot < SLOT_OUTPUT; slot++)
        copy_batch(&piece, job, batch, slot);
    TRY(piece_run(cutter, &piece, thread, failure));

    if (job->operation == OPERATION_REDUCE) {
        for (int64_t row = 0; row < batch.rows; row++)
            TRY(reduce_deliver(job, batch.first_row + row,
                               view_of(&piece, SLOT_OUTPUT, row, 0).start, failure));
        return AKD_OK;
    }
    shift_indices(&piece, batch.start);
    FOR_EACH_OUTPUT (slot, job)
        if (!job->operands[slot].is_unwanted)
            copy_batch(&piece, job, batch, slot);
    return AKD_OK;
}

/* A box of the input: some of one plane's rows, or whole planes. */
static struct batch next_equal_rows(const struct cutter *cutter, struct weights weights) {
    const struct job *job = cutter->job;
    int64_t first = cutter->next_row, left = job_rows(job) - first;
    int64_t rows = cutter->room / (job->input->length * weights.element + weights.row);
    int64_t rest_of_plane = job->input->inner - first % job->input->inner;
    rows = smaller(rows, left);
    if (rows > rest_of_plane)
        rows = first % job->input->inner ? rest_of_plane : rows - rows % job->input->inner;
    return (struct batch){first, rows, 0, job->input->length};
}

static struct batch next_ragged_rows(const struct cutter *cutter, struct weights weights) {
    const int64_t *offsets = job_offsets(cutter->job) + cutter->next_row;
    int64_t low = 0, high = cutter->job->ragged_rows - cutter->next_row;
    while (low < high) {
        int64_t rows = high - (high - low) / 2;
        if ((offsets[rows] - offsets[0]) * weights.element + rows * weights.row <= cutter->room)
            low = rows;
        else
            high = rows - 1;
    }
    return (struct batch){cutter->next_row, low, offsets[0], offsets[low] - offsets[0]};
}

/* It has no length once all that lies before and after the ragged rows is done. */
static struct batch next_outside(struct cutter *cutter, struct weights weights) {
    const struct job *job = cutter->job;
    if (!job_has(job, JOB_RAGGED) || !slot_is_shaped(job, SLOT_OUTPUT))
        return (struct batch){0};
    int64_t first = job_offsets(job)[0], last = job_offsets(job)[job->ragged_rows];
    int64_t start = cutter->outside_done == first ? last : cutter->outside_done;
    int64_t left = (start < first ? first : job->input->length) - start;
    int64_t most = cutter->room / weights.element;
    struct batch batch = {.start = start, .length = smaller(left, most)};
    cutter->outside_done = start + batch.length;
    return batch;
}

int64_t batches_begin(struct cutter *cutter) {
    const struct job *job = cutter->job;
    struct weights weights = weigh(job);
    cutter->step = run_batch;
    for (int64_t count = 0; count < BATCHES_PER_PHASE; count++) {
        struct batch *batch = &cutter->batches[count];
        *batch = next_outside(cutter, weights);
        if (batch->length > 0)
            continue;
        *batch = (job_has(job, JOB_RAGGED) ? next_ragged_rows : next_equal_rows)(cutter, weights);
        if (batch->rows == 0)
            return count;
        cutter->next_row += batch->rows;
    }
    return BATCHES_PER_PHASE;
}
