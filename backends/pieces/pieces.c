#include <inttypes.h>
#include <string.h>

#include "job_check.h"
#include "operations.h"
#include "operations/ordering.h"
#include "operations/scan.h"
#include "pages.h"
#include "pieces/cutter.h"

enum {
    OPERAND_ALIGNMENT = 128,
    /* The operands' padding, the last offset and a scan's carry. */
    TRAY_MARGIN = 8 * OPERAND_ALIGNMENT,
    /* Below this a piece costs more to send than to run. */
    LEAST_WORTHY_BYTES = 1 << 20,
    /* So that the threads finish together. */
    PIECES_PER_THREAD = 2,
    /* Its tray, and its workspace on a device that has no memory of its own. */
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
           !job_has(job, JOB_PARTIAL | SCAN_PIECE);
}

static int64_t room_for(const struct pieces_backend *pieces, const struct job *job) {
    int64_t share = job_traffic(job) / PIECES_PER_THREAD / pieces->backend.threads;
    int64_t least = LEAST_WORTHY_BYTES + batch_element_bytes(job);
    int64_t most =
        smaller(pieces->tray_bytes, pieces->piece_bytes ? pieces->piece_bytes(job) : INT64_MAX);
    return smaller(larger(share, least), most) - TRAY_MARGIN;
}

static int64_t state_bytes(const struct pieces_backend *pieces, const struct job *job) {
    const struct method *method = methods[job->operation];
    int64_t stretch = method->stretch(job, room_for(pieces, job));
    return stretch ? method->state_bytes(job, stretch, job->input->length / stretch + 1,
                                         pieces->backend.threads)
                   : 0;
}

int64_t pieces_workspace_bytes(const struct pieces_backend *pieces, const struct job *job) {
    return state_bytes(pieces, job) +
           HOST_BYTES_PER_PIECE_BYTE * room_for(pieces, job) * pieces->backend.threads;
}

/* ---- One piece ---- */

struct job piece_model(const struct cutter *cutter, int64_t outer, int64_t length, int64_t inner) {
    const struct job *whole = cutter->job;
    struct job piece = {.operation = whole->operation,
                        .flags = whole->flags & ~(uint32_t)JOB_RAGGED,
                        .input = {{.type = whole->input->type},
                                  {.item_bytes = whole->input[SORT_PAYLOAD].item_bytes}},
                        .output[0].type = whole->output->type};
    memcpy(piece.parameters, whole->parameters, sizeof piece.parameters);
    piece.flags |= whole->operation == OPERATION_REDUCE ? JOB_PARTIAL : 0;
    operand_pack(piece.input, outer, length, inner);
    return piece;
}

akd_status piece_lay_out(const struct cutter *cutter, struct job *piece, int thread,
                         struct failure *failure) {
    TRY(job_check(piece, failure));
    char *next = cutter->pieces->trays + thread * cutter->pieces->tray_bytes;
    FOR_EACH_OPERAND (slot, piece) {
        piece->operands[slot].data = piece->operands[slot].bytes ? next : NULL;
        next += round_up((size_t)piece->operands[slot].bytes, OPERAND_ALIGNMENT);
    }
    return AKD_OK;
}

akd_status piece_gather(const struct cutter *cutter, struct job *piece, int64_t index, int thread,
                        struct failure *failure) {
    TRY(piece_lay_out(cutter, piece, thread, failure));
    int64_t position = cutter->row.first_index + index * cutter->stretch;
    for (enum slot slot = 0; slot < SLOT_OUTPUT; slot++)
        if (slot_item_bytes(cutter->job, slot))
            view_copy(view_of(piece, slot, 0, 0),
                      view_of(cutter->job, slot, cutter->row_index, position),
                      piece->input->length);
    return AKD_OK;
}

akd_status piece_run(struct cutter *cutter, const struct job *piece, int thread,
                     struct failure *failure) {
    struct profile profile;
    profile_reset(&profile);
    TRY(cutter->pieces->run(cutter->pieces, cutter->job, piece, thread, &profile, failure));
    pthread_mutex_lock(&cutter->lock);
    cutter->profile.launches += profile.launches;
    cutter->profile.traffic_bytes += profile.traffic_bytes;
    cutter->profile.wants_restart |= profile.wants_restart;
    pthread_mutex_unlock(&cutter->lock);
    return AKD_OK;
}

/* ---- The plan ---- */

static void step(struct plan *plan, int64_t index, int thread) {
    struct cutter *cutter = (struct cutter *)plan;
    pthread_mutex_lock(&cutter->lock);
    bool is_needed = index < cutter->failed_step;
    pthread_mutex_unlock(&cutter->lock);
    struct failure failure;
    if (!is_needed || cutter->step(cutter, index, thread, &failure) == AKD_OK)
        return;
    pthread_mutex_lock(&cutter->lock);
    if (index < cutter->failed_step) {
        cutter->failed_step = index;
        cutter->failure = failure;
    }
    pthread_cond_broadcast(&cutter->changed);
    pthread_mutex_unlock(&cutter->lock);
}

static akd_status begin_long_row(struct cutter *cutter, struct failure *failure) {
    const struct job *job = cutter->job;
    cutter->row_index = cutter->next_row++;
    cutter->row = job_row(job, cutter->row_index);
    cutter->stretch = methods[job->operation]->stretch(job, cutter->room);
    if (cutter->stretch == 0 || cutter->row.length / cutter->stretch >= MAX_PIECES)
        return fail(failure, AKD_NO_MEMORY,
                    "a row of this %s would take over %d of the pieces that the device's memory "
                    "holds, which are %" PRId64 " bytes",
                    operations[job->operation]->name, MAX_PIECES, cutter->room);
    cutter->piece_count = divide_up(cutter->row.length, cutter->stretch);
    cutter->round = 0;
    if (!cutter->state)
        cutter->state =
            workspace_take(cutter->workspace, (size_t)state_bytes(cutter->pieces, job), failure);
    return cutter->state ? AKD_OK : AKD_NO_MEMORY;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct cutter *cutter = (struct cutter *)plan;
    if (cutter->failure.status != AKD_OK) {
        *failure = cutter->failure;
        return failure_status(failure);
    }
    for (;;) {
        if (cutter->round >= 0) {
            *steps = methods[cutter->job->operation]->begin_round(cutter, cutter->round++);
            if (*steps > 0)
                return AKD_OK;
            cutter->round = -1;
        }
        *steps = batches_begin(cutter);
        if (*steps > 0 || cutter->next_row == job_rows(cutter->job))
            return AKD_OK;
        TRY(begin_long_row(cutter, failure));
    }
}

static void finish(struct plan *plan, struct profile *profile) {
    const struct cutter *cutter = (struct cutter *)plan;
    profile->launches += cutter->profile.launches;
    profile->traffic_bytes += cutter->profile.traffic_bytes;
    profile->wants_restart |= cutter->profile.wants_restart;
}

static akd_status prepare(struct backend *backend, const struct job *job, struct failure *failure) {
    (void)backend;
    return pieces_can_cut(job) ? AKD_OK
                               : fail(failure, AKD_NO_DEVICE, "this %s cannot be cut into pieces",
                                      operations[job->operation]->name);
}

static akd_status make_plan(struct backend *backend, const struct job *job,
                            struct workspace *workspace, struct plan **plan,
                            struct failure *failure) {
    struct pieces_backend *pieces = (struct pieces_backend *)backend;
    TRY(prepare(backend, job, failure));
    if (batch_element_bytes(job) > room_for(pieces, job))
        return fail(failure, AKD_NO_MEMORY,
                    "one element of this %s needs %" PRId64
                    " bytes, and the device's memory holds pieces of only %" PRId64,
                    operations[job->operation]->name, batch_element_bytes(job),
                    room_for(pieces, job));
    struct cutter *cutter = workspace_take(workspace, sizeof *cutter, failure);
    if (!cutter)
        return AKD_NO_MEMORY;
    *cutter = (struct cutter){.plan = {advance, step, finish},
                              .pieces = pieces,
                              .job = job,
                              .workspace = workspace,
                              .room = room_for(pieces, job),
                              .round = -1,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .failed_step = INT64_MAX};
    *plan = &cutter->plan;
    return AKD_OK;
}

void pieces_init(struct pieces_backend *pieces, int threads) {
    pieces->backend = (struct backend){.threads = threads, .plan = make_plan, .prepare = prepare};
}
