#include <inttypes.h>

#include "operations.h"
#include "operations/scan.h"
#include "pages.h"
#include "pieces/piece.h"

enum {
    /* The operands' padding, and the last offset, a merge's offsets or a scan's carry. */
    STAGING_MARGIN = 8 * OPERAND_ALIGNMENT,
    /* Below this a piece costs more to send than to run. */
    LEAST_WORTHY_BYTES = 1 << 20,
    /* So that the staging buffers finish together. */
    PIECES_PER_BUFFER = 2,
    /* Its staging buffer, and its workspace on a device that has no memory of its own. */
    HOST_BYTES_PER_PIECE_BYTE = 3,
    /* Finding a sort's cuts takes time in the square of this. */
    MAX_PIECES = 1 << 14
};

static const struct method *const methods[OPERATION_END] = {
    [OPERATION_SORT] = &sort_method,        [OPERATION_ARGSORT] = &sort_method,
    [OPERATION_SORT_BY_KEY] = &sort_method, [OPERATION_TOPK] = &sort_method,
    [OPERATION_REDUCE] = &reduce_method,    [OPERATION_SCAN] = &scan_method};

bool pieces_can_cut(const struct job *job) {
    return methods[job->operation] && !job_has_resident_operand(job) &&
           !job_has(job, JOB_PARTIAL | JOB_GROUPED | SCAN_PIECE);
}

static int64_t room_for(const struct pieces_backend *pieces, const struct job *job) {
    int64_t share = job_traffic(job) / PIECES_PER_BUFFER / pieces->buffers;
    int64_t least = LEAST_WORTHY_BYTES + batch_element_bytes(job);
    int64_t most =
        smaller(pieces->staging_bytes, pieces->piece_bytes ? pieces->piece_bytes(job) : INT64_MAX);
    return smaller(larger(share, least), most) - STAGING_MARGIN;
}

static int64_t state_bytes(const struct pieces_backend *pieces, const struct job *job) {
    const struct method *method = methods[job->operation];
    int64_t stretch = method->stretch(job, room_for(pieces, job));
    return stretch ? method->state_bytes(job, stretch, job->input->length / stretch + 1,
                                         pieces->buffers)
                   : 0;
}

static int64_t buffer_bytes(const struct pieces_backend *pieces, const struct job *job) {
    return (int64_t)round_up((size_t)(room_for(pieces, job) + STAGING_MARGIN), OPERAND_ALIGNMENT);
}

int64_t pieces_staging_bytes(const struct pieces_backend *pieces, const struct job *job) {
    return pieces->buffers * buffer_bytes(pieces, job);
}

int64_t pieces_workspace_bytes(const struct pieces_backend *pieces, const struct job *job) {
    return state_bytes(pieces, job) +
           HOST_BYTES_PER_PIECE_BYTE * room_for(pieces, job) * pieces->buffers;
}

/* ---- One piece's life ---- */

static void record_failure(struct pieces_plan *plan, const struct staged_piece *piece,
                           const struct failure *failure) {
    pthread_mutex_lock(&plan->lock);
    if (piece->index < plan->failed_index) {
        plan->failed_index = piece->index;
        plan->failure = *failure;
    }
    pthread_mutex_unlock(&plan->lock);
}

/* Takes a piece that is in that state, and has that index unless it is negative. Needs the lock. */
static struct staged_piece *claim(struct pieces_plan *plan, enum piece_state state, int64_t index) {
    for (struct staged_piece *piece = plan->in_flight; piece < plan->in_flight + plan->first_steps;
         piece++) {
        if (piece->state == state && (index < 0 || piece->index == index)) {
            piece->state = PIECE_IN_HAND;
            return piece;
        }
    }
    return NULL;
}

/* Whether it has ended already. */
static bool start(struct pieces_plan *plan, struct staged_piece *piece) {
    profile_reset(&piece->profile);
    return plan->pieces->start(plan->pieces, plan->job, piece);
}

/* For a piece that has ended. Gives one that was awaiting its turn, if that has now ended too. */
static struct staged_piece *conclude(struct pieces_plan *plan, struct staged_piece *piece) {
    if (piece->failure.status != AKD_OK) {
        record_failure(plan, piece, &piece->failure);
        return NULL;
    }
    if (plan->steps->pass_on)
        plan->steps->pass_on(plan, piece);
    pthread_mutex_lock(&plan->lock);
    plan->profile.launches += piece->profile.launches;
    plan->profile.traffic_bytes += piece->profile.traffic_bytes;
    struct staged_piece *next = claim(plan, PIECE_AWAITING_TURN, ++plan->passed_on);
    pthread_mutex_unlock(&plan->lock);
    bool next_has_ended = next && start(plan, next);

    struct failure failure;
    if (plan->steps->scatter(plan, piece, &failure) != AKD_OK)
        record_failure(plan, piece, &failure);
    return next_has_ended ? next : NULL;
}

/* Puts the round's next piece in a free buffer. Whether it has started, and ended already. */
static bool refill(struct pieces_plan *plan, struct staged_piece *piece) {
    pthread_mutex_lock(&plan->lock);
    bool has_next = plan->next_index < plan->round_pieces && plan->failure.status == AKD_OK;
    piece->index = plan->next_index;
    plan->next_index += has_next;
    pthread_mutex_unlock(&plan->lock);
    if (!has_next)
        return false;
    struct failure failure;
    piece->is_needless = !plan->steps->scatter;
    if (plan->steps->gather(plan, piece, &failure) != AKD_OK) {
        record_failure(plan, piece, &failure);
        return false;
    }
    pthread_mutex_lock(&plan->lock);
    bool has_turn = !plan->steps->pass_on || piece->index == plan->passed_on;
    piece->state = has_turn ? PIECE_IN_HAND : PIECE_AWAITING_TURN;
    pthread_mutex_unlock(&plan->lock);
    return has_turn && !piece->is_needless && start(plan, piece);
}

static void conclude_all(struct pieces_plan *plan, struct staged_piece *piece) {
    while (piece)
        piece = conclude(plan, piece);
}

/* A phase's first steps fill the buffers. Each later one was added for a piece that has ended. */
static void step(struct plan *base, int64_t index, int thread) {
    (void)thread;
    struct pieces_plan *plan = (struct pieces_plan *)base;
    bool is_first = index < plan->first_steps;
    pthread_mutex_lock(&plan->lock);
    struct staged_piece *piece = is_first ? &plan->in_flight[index] : claim(plan, PIECE_ENDED, -1);
    pthread_mutex_unlock(&plan->lock);
    if (!is_first)
        conclude_all(plan, piece);
    if (refill(plan, piece))
        conclude_all(plan, piece);
}

/* ---- The plan ---- */

static akd_status begin_long_row(struct pieces_plan *plan, struct failure *failure) {
    const struct job *job = plan->job;
    plan->row_index = plan->next_row++;
    plan->row = job_row(job, plan->row_index);
    plan->stretch = methods[job->operation]->stretch(job, plan->room);
    if (plan->stretch == 0 || plan->row.length / plan->stretch >= MAX_PIECES)
        return fail(failure, AKD_NO_MEMORY,
                    "a row of this %s would take over %d of the pieces that the device's memory "
                    "holds, which are %" PRId64 " bytes",
                    operations[job->operation]->name, MAX_PIECES, plan->room);
    plan->piece_count = divide_up(plan->row.length, plan->stretch);
    plan->round = 0;
    if (!plan->state)
        plan->state =
            workspace_take(plan->workspace, (size_t)state_bytes(plan->pieces, job), failure);
    return plan->state ? AKD_OK : AKD_NO_MEMORY;
}

/* Leaves `round_pieces` 0 once the job is done. */
static akd_status begin_round(struct pieces_plan *plan, struct failure *failure) {
    plan->next_index = plan->passed_on = 0;
    for (;;) {
        if (plan->round >= 0) {
            plan->round_pieces = methods[plan->job->operation]->begin_round(plan, plan->round++);
            if (plan->round_pieces > 0)
                return AKD_OK;
            plan->round = -1;
        }
        plan->round_pieces = batches_begin(plan);
        if (plan->round_pieces > 0 || plan->next_row == job_rows(plan->job))
            return AKD_OK;
        TRY(begin_long_row(plan, failure));
    }
}

/* A round takes several phases if its pieces end at once, since no steps are added for those. */
static akd_status advance(struct plan *base, int64_t *steps, struct failure *failure) {
    struct pieces_plan *plan = (struct pieces_plan *)base;
    if (plan->failure.status != AKD_OK) {
        *failure = plan->failure;
        return failure_status(failure);
    }
    if (plan->next_index == plan->round_pieces)
        TRY(begin_round(plan, failure));
    *steps = plan->first_steps =
        smaller(plan->round_pieces - plan->next_index, plan->pieces->buffers);
    return AKD_OK;
}

static void finish(struct plan *base, struct profile *profile) {
    const struct pieces_plan *plan = (struct pieces_plan *)base;
    profile->launches += plan->profile.launches;
    profile->traffic_bytes += plan->profile.traffic_bytes;
}

static akd_status prepare(struct backend *backend, const struct job *job, struct failure *failure) {
    (void)backend;
    return pieces_can_cut(job) ? AKD_OK
                               : fail(failure, AKD_NO_DEVICE, "this %s cannot be cut into pieces",
                                      operations[job->operation]->name);
}

static akd_status make_plan(struct backend *backend, const struct job *job,
                            struct workspace *workspace, struct plan **made,
                            struct failure *failure) {
    struct pieces_backend *pieces = (struct pieces_backend *)backend;
    TRY(prepare(backend, job, failure));
    if (batch_element_bytes(job) > room_for(pieces, job))
        return fail(failure, AKD_NO_MEMORY,
                    "one element of this %s needs %" PRId64
                    " bytes, and the device's memory holds pieces of only %" PRId64,
                    operations[job->operation]->name, batch_element_bytes(job),
                    room_for(pieces, job));
    struct pieces_plan *plan = workspace_take(workspace, sizeof *plan, failure);
    struct staged_piece *in_flight =
        plan ? workspace_take(workspace, (size_t)pieces->buffers * sizeof *in_flight, failure)
             : NULL;
    if (!in_flight)
        return AKD_NO_MEMORY;
    for (int at = 0; at < pieces->buffers; at++) {
        in_flight[at].buffer = at;
        in_flight[at].state = PIECE_IN_HAND;
    }
    *plan = (struct pieces_plan){.base = {advance, step, finish},
                                 .pieces = pieces,
                                 .job = job,
                                 .workspace = workspace,
                                 .room = room_for(pieces, job),
                                 .staging = pieces->staging_of(pieces, job),
                                 .buffer_bytes = buffer_bytes(pieces, job),
                                 .in_flight = in_flight,
                                 .round = -1,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .failed_index = INT64_MAX};
    *made = &plan->base;
    return AKD_OK;
}

void pieces_init(struct pieces_backend *pieces, int threads) {
    pieces->backend = (struct backend){.threads = threads, .plan = make_plan, .prepare = prepare};
}
