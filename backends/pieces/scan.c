/* A long row's scan. Pieces are whole tiles, and each starts from the total that the one before
 * left, so only their gathering and scattering overlap. */
#include "operations/scan.h"

#include <string.h>

#include "common/scan.h"
#include "pieces/piece.h"

static int64_t stretch(const struct job *job, int64_t room) {
    int64_t tiles = room / (type_size(job->input->type) + type_size(job->output->type)) / SCAN_TILE;
    return tiles < SCAN_PIECE_LEAST_TILES ? 0 : tiles * SCAN_TILE;
}

/* The state is the carry, as the next piece takes it. */
static int64_t state_bytes(const struct job *job, int64_t stretch, int64_t pieces, int buffers) {
    (void)job, (void)stretch, (void)pieces, (void)buffers;
    return sizeof(struct job_extras);
}

/* An exclusive scan is its first output, and then the inclusive one of all but the last element. */
static int64_t shift_of(const struct pieces_plan *plan) {
    return job_has(plan->job, SCAN_EXCLUSIVE);
}

static akd_status gather_first(struct pieces_plan *plan, struct staged_piece *piece,
                               struct failure *failure) {
    piece->job = piece_model(plan, 1, 1, 1);
    return piece_gather(plan, piece, failure);
}

static akd_status gather(struct pieces_plan *plan, struct staged_piece *piece,
                         struct failure *failure) {
    int64_t length = stretch_length(plan, piece->index, plan->row.length - shift_of(plan));
    piece->job = piece_model(plan, 1, length, 1);
    piece->job.flags = (piece->job.flags & ~(uint32_t)SCAN_EXCLUSIVE) | SCAN_PIECE;
    TRY(piece_gather(plan, piece, failure));
    piece->job.extras = plan->state;
    return AKD_OK;
}

static void pass_on(struct pieces_plan *plan, const struct staged_piece *piece) {
    struct job_extras *carry = plan->state;
    const struct operand *total = &piece->job.output[SCAN_CARRY];
    carry->count = SCAN_CARRY_NUMBERS;
    if (total->data)
        memcpy(carry->numbers, total->data, (size_t)total->bytes);
}

static akd_status scatter(struct pieces_plan *plan, const struct staged_piece *piece,
                          struct failure *failure) {
    (void)failure;
    int64_t position =
        job_has(&piece->job, SCAN_PIECE) ? piece->index * plan->stretch + shift_of(plan) : 0;
    view_copy(view_of(plan->job, SLOT_OUTPUT, plan->row_index, plan->row.first_index + position),
              view_of(&piece->job, SLOT_OUTPUT, 0, 0), piece->job.input->length);
    return AKD_OK;
}

static int64_t begin_round(struct pieces_plan *plan, int round) {
    static const struct piece_steps inclusive = {gather, pass_on, scatter},
                                    first = {gather_first, NULL, scatter};
    *(struct job_extras *)plan->state = (struct job_extras){0};
    plan->steps = round == 0 ? &inclusive : &first;
    if (round == 0)
        return divide_up(plan->row.length - shift_of(plan), plan->stretch);
    return round == 1 && shift_of(plan);
}

const struct method scan_method = {stretch, state_bytes, begin_round};
