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

static int64_t state_bytes(const struct job *job, int64_t stretch, int64_t pieces, int buffers) {
    (void)job, (void)stretch, (void)buffers;
    return pieces * JOB_PARTIAL_BYTES;
}

static akd_status gather(struct pieces_plan *plan, struct staged_piece *piece,
                         struct failure *failure) {
    piece->job = piece_model(plan, 1, stretch_length(plan, piece->index, plan->row.length), 1);
    return piece_gather(plan, piece, failure);
}

static akd_status keep_partial(struct pieces_plan *plan, const struct staged_piece *piece,
                               struct failure *failure) {
    (void)failure;
    memcpy((struct partial *)plan->state + piece->index, piece->job.output->data,
           JOB_PARTIAL_BYTES);
    return AKD_OK;
}

static akd_status combine(struct pieces_plan *plan, struct staged_piece *piece,
                          struct failure *failure) {
    (void)piece;
    struct partial total = reduction_fold(plan->job, plan->state, plan->piece_count, plan->stretch);
    return reduce_deliver(plan->job, plan->row_index, &total, failure);
}

static int64_t begin_round(struct pieces_plan *plan, int round) {
    static const struct piece_steps partials = {.gather = gather, .scatter = keep_partial},
                                    total = {.gather = combine};
    plan->steps = round == 0 ? &partials : &total;
    return round == 0 ? plan->piece_count : round == 1;
}

const struct method reduce_method = {stretch, state_bytes, begin_round};
