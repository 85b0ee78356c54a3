/* A long row's scan. Pieces are whole tiles, and each starts from the total that the one before
 * left, so only their gathering and scattering overlap. */
#include "operations/scan.h"

#include <string.h>

#include "common/scan.h"
#include "pieces/piece.h"

struct relay {
    int64_t pieces_done;
    struct job_extras carry;
};

static int64_t stretch(const struct job *job, int64_t room) {
    int64_t tiles = room / (type_size(job->input->type) + type_size(job->output->type)) / SCAN_TILE;
    return tiles < SCAN_PIECE_LEAST_TILES ? 0 : tiles * SCAN_TILE;
}

static int64_t state_bytes(const struct job *job, int64_t stretch, int64_t pieces, int threads) {
    (void)job, (void)stretch, (void)pieces, (void)threads;
    return sizeof(struct relay);
}

/* An exclusive scan is its first output, and then the inclusive one of all but the last element. */
static int64_t shift_of(const struct pieces_plan *plan) {
    return job_has(plan->job, SCAN_EXCLUSIVE);
}

static void deliver(const struct pieces_plan *plan, const struct job *piece, int64_t position) {
    view_copy(view_of(plan->job, SLOT_OUTPUT, plan->row_index, plan->row.first_index + position),
              view_of(piece, SLOT_OUTPUT, 0, 0), piece->input->length);
}

static akd_status scan_first(struct pieces_plan *plan, int64_t index, int thread,
                             struct failure *failure) {
    struct job piece = piece_model(plan, 1, 1, 1);
    TRY(piece_gather(plan, &piece, index, thread, failure));
    TRY(piece_run(plan, &piece, thread, failure));
    deliver(plan, &piece, 0);
    return AKD_OK;
}

/* False if an earlier piece has failed, whose failure then stands. */
static bool await_turn(struct pieces_plan *plan, int64_t index) {
    const struct relay *relay = plan->state;
    pthread_mutex_lock(&plan->lock);
    while (relay->pieces_done < index && plan->failed_step > index)
        pthread_cond_wait(&plan->changed, &plan->lock);
    bool has_turn = relay->pieces_done == index;
    pthread_mutex_unlock(&plan->lock);
    return has_turn;
}

static void pass_on(struct pieces_plan *plan, const struct job *piece) {
    struct relay *relay = plan->state;
    pthread_mutex_lock(&plan->lock);
    relay->carry.count = SCAN_CARRY_NUMBERS;
    if (piece->output[SCAN_CARRY].data)
        memcpy(relay->carry.numbers, piece->output[SCAN_CARRY].data,
               (size_t)piece->output[SCAN_CARRY].bytes);
    relay->pieces_done++;
    pthread_cond_broadcast(&plan->changed);
    pthread_mutex_unlock(&plan->lock);
}

static akd_status scan_piece(struct pieces_plan *plan, int64_t index, int thread,
                             struct failure *failure) {
    int64_t length = stretch_length(plan, index, plan->row.length - shift_of(plan));
    struct job piece = piece_model(plan, 1, length, 1);
    piece.flags = (piece.flags & ~(uint32_t)SCAN_EXCLUSIVE) | SCAN_PIECE;
    TRY(piece_gather(plan, &piece, index, thread, failure));
    if (!await_turn(plan, index))
        return AKD_OK;
    piece.extras = &((struct relay *)plan->state)->carry;
    TRY(piece_run(plan, &piece, thread, failure));
    pass_on(plan, &piece);
    deliver(plan, &piece, index * plan->stretch + shift_of(plan));
    return AKD_OK;
}

static int64_t begin_round(struct pieces_plan *plan, int round) {
    *(struct relay *)plan->state = (struct relay){0};
    plan->step = round == 0 ? scan_piece : scan_first;
    if (round == 0)
        return divide_up(plan->row.length - shift_of(plan), plan->stretch);
    return round == 1 && shift_of(plan);
}

const struct method scan_method = {stretch, state_bytes, begin_round};
