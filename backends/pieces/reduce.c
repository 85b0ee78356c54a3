/* A long row's reduction. Each piece is a node of the tree that defines a float sum. */
#include <string.h>

#include "pieces/piece.h"
#include "reduction.h"

akd_status reduce_deliver(const struct job *job, int64_t row, const void *partial,
                          struct failure *failure) {
    return reduction_finish_row(job, row, *(const struct partial *)partial,
                                view_of(job, SLOT_OUTPUT, row, 0).start, failure);
}

static int64_t stretch(const struct job *job, int64_t room) {
    int64_t most = room / type_size(job->input->type);
    return most < LEAF_LENGTH ? 0 : INT64_C(1) << (63 - __builtin_clzll((uint64_t)most));
}

static int64_t state_bytes(const struct job *job, int64_t stretch, int64_t pieces, int threads) {
    (void)job, (void)stretch, (void)threads;
    return pieces * JOB_PARTIAL_BYTES;
}

static akd_status reduce_piece(struct pieces_plan *plan, int64_t index, int thread,
                               struct failure *failure) {
    struct job piece = piece_model(plan, 1, stretch_length(plan, index, plan->row.length), 1);
    TRY(piece_gather(plan, &piece, index, thread, failure));
    TRY(piece_run(plan, &piece, thread, failure));
    memcpy((struct partial *)plan->state + index, piece.output->data, JOB_PARTIAL_BYTES);
    return AKD_OK;
}

static akd_status combine(struct pieces_plan *plan, int64_t index, int thread,
                          struct failure *failure) {
    (void)index, (void)thread;
    struct partial total = reduction_fold(plan->job, plan->state, plan->piece_count, plan->stretch);
    return reduce_deliver(plan->job, plan->row_index, &total, failure);
}

static int64_t begin_round(struct pieces_plan *plan, int round) {
    plan->step = round == 0 ? reduce_piece : combine;
    return round == 0 ? plan->piece_count : round == 1;
}

const struct method reduce_method = {stretch, state_bytes, begin_round};
