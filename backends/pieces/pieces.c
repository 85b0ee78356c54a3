#include <inttypes.h>

#include "operations.h"
#include "operations/scan.h"
#include "pieces/piece.h"

enum {
    /* The operands' padding, the last offset and a scan's carry. */
    STAGING_MARGIN = 8 * OPERAND_ALIGNMENT,
    /* Below this a piece costs more to send than to run. */
    LEAST_WORTHY_BYTES = 1 << 20,
    /* So that the threads finish together. */
    PIECES_PER_THREAD = 2,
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
           !job_has(job, JOB_PARTIAL | SCAN_PIECE);
}

static int64_t room_for(const struct pieces_backend *pieces, const struct job *job) {
    int64_t share = job_traffic(job) / PIECES_PER_THREAD / pieces->backend.threads;
    int64_t least = LEAST_WORTHY_BYTES + batch_element_bytes(job);
    int64_t most =
        smaller(pieces->staging_bytes, pieces->piece_bytes ? pieces->piece_bytes(job) : INT64_MAX);
    return smaller(larger(share, least), most) - STAGING_MARGIN;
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

static void step(struct plan *base, int64_t index, int thread) {
    struct pieces_plan *plan = (struct pieces_plan *)base;
    pthread_mutex_lock(&plan->lock);
    bool is_needed = index < plan->failed_step;
    pthread_mutex_unlock(&plan->lock);
    struct failure failure;
    if (!is_needed || plan->step(plan, index, thread, &failure) == AKD_OK)
        return;
    pthread_mutex_lock(&plan->lock);
    if (index < plan->failed_step) {
        plan->failed_step = index;
        plan->failure = failure;
    }
    pthread_cond_broadcast(&plan->changed);
    pthread_mutex_unlock(&plan->lock);
}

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

static akd_status advance(struct plan *base, int64_t *steps, struct failure *failure) {
    struct pieces_plan *plan = (struct pieces_plan *)base;
    if (plan->failure.status != AKD_OK) {
        *failure = plan->failure;
        return failure_status(failure);
    }
    for (;;) {
        if (plan->round >= 0) {
            *steps = methods[plan->job->operation]->begin_round(plan, plan->round++);
            if (*steps > 0)
                return AKD_OK;
            plan->round = -1;
        }
        *steps = batches_begin(plan);
        if (*steps > 0 || plan->next_row == job_rows(plan->job))
            return AKD_OK;
        TRY(begin_long_row(plan, failure));
    }
}

static void finish(struct plan *base, struct profile *profile) {
    const struct pieces_plan *plan = (struct pieces_plan *)base;
    profile->launches += plan->profile.launches;
    profile->traffic_bytes += plan->profile.traffic_bytes;
    profile->wants_restart |= plan->profile.wants_restart;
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
    if (!plan)
        return AKD_NO_MEMORY;
    *plan = (struct pieces_plan){.base = {advance, step, finish},
                                 .pieces = pieces,
                                 .job = job,
                                 .workspace = workspace,
                                 .room = room_for(pieces, job),
                                 .round = -1,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER,
                                 .failed_step = INT64_MAX};
    *made = &plan->base;
    return AKD_OK;
}

void pieces_init(struct pieces_backend *pieces, int threads) {
    pieces->backend = (struct backend){.threads = threads, .plan = make_plan, .prepare = prepare};
}
