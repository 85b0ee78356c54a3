#include "schedule/scheduler.h"

#include <stdio.h>

#include "container.h"
#include "counts.h"
#include "operations.h"
#include "pieces/pieces.h"
#include "schedule/piecewise.h"
#include "schedule/route.h"
#include "workers/user_workers.h"

enum {
    PIECE_TRIES = 4,
    DRY_RUN_POOL_BYTES = 1 << 20
};

static void assign(struct scheduler *scheduler, struct task *task, struct device *device);

/* Whether a job that found too little memory on the GPU that it named can run there in pieces. */
static bool can_run_in_pieces(struct scheduler *scheduler, const struct task *task) {
    struct device *device = task->device;
    if (!device->has_own_memory || task->is_piece || !pieces_can_cut(&task->job))
        return false;
    if (!device->piecewise)
        device->piecewise = piecewise_open(scheduler, device->id, 1, device->memory_limit);
    if (device->piecewise)
        device->piecewise->card = device->card;
    return device->piecewise;
}

/* For a task that is in no list and holds no memory. */
static void conclude(struct scheduler *scheduler, struct task *task) {
    struct device *device = task->device;
    device->backlog_ns -= task->expected_ns;
    device->jobs_active--;
    view_name_device(scheduler_view_of(scheduler, task->client), device, task->device_name);
    akd_status status = public_status(task->failure.status);
    bool another_might_do = status == AKD_NO_MEMORY || status == AKD_LIMIT ||
                            status == AKD_NO_DEVICE || status == AKD_DEVICE_FAILED;
    task->shortages += status == AKD_NO_MEMORY || status == AKD_LIMIT;
    if (another_might_do && device->is_splitter && task->shortages == 1 && !task->stop) {
        scheduler_submit(scheduler, task);
        return;
    }
    if (another_might_do && task_is_auto(task) && device != scheduler->own && !task->stop) {
        snprintf(task->reason, sizeof task->reason, "%s could not: %.80s", task->device_name,
                 task->failure.message);
        assign(scheduler, task, scheduler->own);
        return;
    }
    if (status == AKD_NO_MEMORY && !task->stop && task->is_piece && task->shortages < PIECE_TRIES) {
        assign(scheduler, task, device);
        return;
    }
    if (status == AKD_NO_MEMORY && !task->stop && can_run_in_pieces(scheduler, task)) {
        snprintf(task->reason, sizeof task->reason, "in pieces, as the whole does not fit");
        piecewise_size_pieces(task,
                              admission_plan_bytes(&scheduler->admission, device, &task->job));
        assign(scheduler, task, device->piecewise);
        return;
    }
    /* A worker knows only that it was told to cancel. */
    if (status == AKD_CANCELLED && task->stop)
        job_fail_as_stopped(task->stop, &task->failure);
    if (status != AKD_OK && !task->is_piece && strcmp(task->device_name, device->id) != 0 &&
        strstr(task->failure.message, device->id))
        failure_set(&task->failure, task->failure.status, "%s (akd's %s is your %s)",
                    task->failure.message, device->id, task->device_name);
    task->done(task);
}

/* `card` may be NULL. */
static struct worker_options worker_options(const struct scheduler *scheduler, struct card *card) {
    const struct config *config = scheduler->admission.ledger->config;
    return (struct worker_options){.loop = scheduler->loop,
                                   .rings = scheduler->rings,
                                   .liveness_pipe = scheduler->liveness_pipe,
                                   .environment = card ? &card->environment : NULL,
                                   .lock = card ? &card->lock : NULL,
                                   .hang_seconds = config->hang_seconds,
                                   .idle_seconds = config->worker_idle_seconds,
                                   .threads = scheduler->admission.threads};
}

/* Users' code never runs in akd, or in a worker that others share. */
static bool needs_user_worker(const struct scheduler *scheduler, const struct task *task) {
    return operations[task->job.operation]->is_users_code && scheduler->liveness_pipe >= 0;
}

static struct device *runner_of(const struct scheduler *scheduler, const struct task *task) {
    return needs_user_worker(scheduler, task) ? task->device->user_workers : task->device;
}

static akd_status open_user_workers(struct scheduler *scheduler, struct device *device,
                                    struct failure *failure) {
    if (device->user_workers)
        return AKD_OK;
    struct worker_options options = worker_options(scheduler, device->card);
    device->user_workers = user_workers_open(&options, device);
    if (!device->user_workers)
        return fail_errno(failure, "cannot start a worker");
    scheduler_adopt(scheduler, device->user_workers);
    return AKD_OK;
}

static void start(const struct scheduler *scheduler, struct task *task) {
    task->stage = TASK_ON_DEVICE;
    task->failure.status = AKD_OK;
    profile_reset(&task->profile);
    struct device *runner = runner_of(scheduler, task);
    runner->submit(runner, task);
}

void scheduler_admit(struct scheduler *scheduler) {
    if (scheduler->admitting)
        return;
    scheduler->admitting = true;
    for (struct task *task; (task = admission_next(&scheduler->admission));) {
        if (task->failure.status == AKD_OK)
            start(scheduler, task);
        else
            conclude(scheduler, task);
    }
    scheduler->admitting = false;
}

static void assign(struct scheduler *scheduler, struct task *task, struct device *device) {
    task->device = device;
    task->stage = TASK_UNADMITTED;
    task->expected_ns = costs_expect(&device->costs, &task->job);
    device->backlog_ns += task->expected_ns;
    device->jobs_active++;
    akd_status status = admission_request(&scheduler->admission, task);
    if (status == AKD_OK)
        start(scheduler, task);
    else if (status == AKD_PENDING)
        scheduler_admit(scheduler);
    else
        conclude(scheduler, task);
}

static void on_finished(struct task *task, void *context) {
    struct scheduler *scheduler = context;
    struct device *device = task->device;
    admission_release(task);
    if (task->failure.status == AKD_OK) {
        admission_keep_outputs(task);
        device->jobs_done++;
        device->busy_ns += task->profile.busy_ns;
        if (!job_has_resident_operand(&task->job) && !task->profile.batch)
            costs_learn(&device->costs, &task->job, task->profile.busy_ns);
    }
    conclude(scheduler, task);
    scheduler_admit(scheduler);
}

void scheduler_submit(struct scheduler *scheduler, struct task *task) {
    struct device *device = NULL;
    akd_status status = route(scheduler, task, &device, &task->failure);
    if (status == AKD_OK && needs_user_worker(scheduler, task))
        status = open_user_workers(scheduler, device, &task->failure);
    if (status == AKD_OK)
        assign(scheduler, task, device);
    else if (status == AKD_PENDING)
        TAILQ_INSERT_TAIL(&scheduler->unrouted, task, waiting);
    else
        task->done(task);
}

void scheduler_cancel(struct scheduler *scheduler, struct task *task, akd_status reason) {
    if (task->stop)
        return;
    task->stop = reason;
    if (task->stage == TASK_ON_DEVICE) {
        struct device *runner = runner_of(scheduler, task);
        runner->cancel(runner, task);
        return;
    }
    job_fail_as_stopped(reason, &task->failure);
    if (task->stage == TASK_UNROUTED) {
        TAILQ_REMOVE(&scheduler->unrouted, task, waiting);
        task->done(task);
    } else {
        admission_withdraw(&scheduler->admission, task);
        conclude(scheduler, task);
        scheduler_admit(scheduler);
    }
}

void scheduler_adopt(struct scheduler *scheduler, struct device *device) {
    device->finished = on_finished;
    device->context = scheduler;
}

static struct device *open_card(struct cards *cards, const char *id, const struct gpu_info *info,
                                struct card *card) {
    struct scheduler *scheduler = CONTAINER_OF(cards, struct scheduler, cards);
    const struct config *config = scheduler->admission.ledger->config;
    struct worker_options options = worker_options(scheduler, card);
    struct device *device = gpu_process_open(&options, id, info);
    if (!device)
        return NULL;
    scheduler_adopt(scheduler, device);
    device->memory_limit =
        config->device_memory < info->memory_bytes ? config->device_memory : info->memory_bytes;
    return device;
}

static void on_searched(struct cards *cards) {
    struct scheduler *scheduler = CONTAINER_OF(cards, struct scheduler, cards);
    struct task *last = TAILQ_LAST(&scheduler->unrouted, task_list);
    for (bool more = last != NULL; more;) {
        struct task *task = TAILQ_FIRST(&scheduler->unrouted);
        more = task != last;
        TAILQ_REMOVE(&scheduler->unrouted, task, waiting);
        scheduler_submit(scheduler, task);
    }
    scheduler->discovered(scheduler);
}

void scheduler_init(struct scheduler *scheduler) {
    TAILQ_INIT(&scheduler->unrouted);
    TAILQ_INIT(&scheduler->admission.waiting);
    block_pool_init(&scheduler->admission.dry_run_pool, DRY_RUN_POOL_BYTES);
    scheduler_adopt(scheduler, scheduler->own);
    scheduler->cards.loop = scheduler->loop;
    scheduler->cards.liveness_pipe = scheduler->liveness_pipe;
    scheduler->cards.open = open_card;
    scheduler->cards.searched = on_searched;
    cards_init(&scheduler->cards);
}

static void close_device(struct device *device) {
    if (device->piecewise)
        device->piecewise->close(device->piecewise);
    if (device->user_workers)
        device->user_workers->close(device->user_workers);
    device->close(device);
}

void scheduler_close(struct scheduler *scheduler) {
    cards_close(&scheduler->cards);
    for (int at = 0; at < MAX_DEVICES; at++)
        if (scheduler->splitters[at])
            close_device(scheduler->splitters[at]);
    close_device(scheduler->own);
    for (int at = 0; at < scheduler->cards.count; at++)
        close_device(scheduler->cards.all[at]->device);
}

void scheduler_free(struct scheduler *scheduler) {
    cards_free(&scheduler->cards);
    block_pool_trim(&scheduler->admission.dry_run_pool);
}
