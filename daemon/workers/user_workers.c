#include "workers/user_workers.h"

#include <stdlib.h>

#include "container.h"

enum {
    MAX_WORKERS = 16,
    /* A task waits so long for a warm worker, and then another is started. So a queue of short
     * tasks shares one, and a task that never ends holds up no other. */
    WARM_WAIT_MS = 500
};

struct worker_slot {
    struct device *process; /* NULL while there is none */
    struct task *task;
    uint64_t client; /* of its latest task */
    uint64_t idle_since_ms;
};

struct user_workers {
    struct device device;
    struct worker_options options;
    struct worker_slot slots[MAX_WORKERS];
    struct task_list waiting;
    uint64_t latest_start_ms;
    uv_timer_t timer; /* until a task has waited enough, or a worker has been idle enough */
    bool dispatching;
};

static void dispatch(struct user_workers *workers);

static struct user_workers *workers_of(struct device *device) {
    return CONTAINER_OF(device, struct user_workers, device);
}

static struct worker_slot *slot_of(struct user_workers *workers, const struct task *task) {
    for (struct worker_slot *slot = workers->slots; slot < workers->slots + MAX_WORKERS; slot++)
        if (slot->task == task)
            return slot;
    return NULL;
}

static void on_finished(struct task *task, void *context) {
    struct user_workers *workers = context;
    struct worker_slot *slot = slot_of(workers, task);
    slot->task = NULL;
    slot->idle_since_ms = uv_now(workers->options.loop);
    workers->device.finished(task, workers->device.context);
    dispatch(workers);
}

/* A warm one, and if possible one that has the client's buffers; or else an empty one; or NULL. */
static struct worker_slot *choose_slot(struct user_workers *workers, const struct task *task) {
    struct worker_slot *warm = NULL, *empty = NULL;
    bool any_is_busy = false;
    for (struct worker_slot *slot = workers->slots; slot < workers->slots + MAX_WORKERS; slot++) {
        any_is_busy |= slot->task != NULL;
        if (!slot->process)
            empty = empty ? empty : slot;
        else if (!slot->task && slot->client == task->owner.client)
            return slot;
        else if (!slot->task && !warm)
            warm = slot;
    }
    bool waited = uv_now(workers->options.loop) - workers->latest_start_ms >= WARM_WAIT_MS;
    return warm ? warm : waited || !any_is_busy ? empty : NULL;
}

static void start(struct user_workers *workers, struct worker_slot *slot, struct task *task) {
    if (!slot->process)
        slot->process =
            gpu_process_open(&workers->options, workers->device.id, &workers->device.info);
    if (!slot->process) {
        failure_set_errno(&task->failure, "cannot start a worker");
        workers->device.finished(task, workers->device.context);
        return;
    }
    slot->process->finished = on_finished;
    slot->process->context = workers;
    slot->process->has_own_memory = workers->device.has_own_memory;
    slot->process->memory_limit = workers->device.memory_limit;
    slot->task = task;
    slot->client = task->owner.client;
    workers->latest_start_ms = uv_now(workers->options.loop);
    slot->process->submit(slot->process, task);
}

static void close_idle(struct user_workers *workers, uint64_t idle_ms) {
    for (struct worker_slot *slot = workers->slots; slot < workers->slots + MAX_WORKERS; slot++) {
        if (slot->process && !slot->task &&
            uv_now(workers->options.loop) - slot->idle_since_ms >= idle_ms) {
            slot->process->close(slot->process);
            slot->process = NULL;
        }
    }
}

static void on_timer(uv_timer_t *timer) {
    dispatch(timer->data);
}

/* A task may finish, and others arrive, within `start`. */
static void dispatch(struct user_workers *workers) {
    if (workers->dispatching || uv_is_closing((uv_handle_t *)&workers->timer))
        return;
    workers->dispatching = true;
    struct task *task;
    for (struct worker_slot *slot;
         (task = TAILQ_FIRST(&workers->waiting)) && (slot = choose_slot(workers, task));) {
        TAILQ_REMOVE(&workers->waiting, task, waiting);
        start(workers, slot, task);
    }
    workers->dispatching = false;
    uint64_t idle_ms = workers->options.idle_seconds * 1000;
    close_idle(workers, idle_ms);
    uint64_t waited_ms = uv_now(workers->options.loop) - workers->latest_start_ms;
    uv_timer_start(&workers->timer, on_timer,
                   task && waited_ms < WARM_WAIT_MS ? WARM_WAIT_MS - waited_ms : idle_ms, 0);
}

static void submit(struct device *device, struct task *task) {
    TAILQ_INSERT_TAIL(&workers_of(device)->waiting, task, waiting);
    dispatch(workers_of(device));
}

static void cancel(struct device *device, struct task *task) {
    struct user_workers *workers = workers_of(device);
    struct worker_slot *slot = slot_of(workers, task);
    if (slot) {
        slot->process->cancel(slot->process, task);
        return;
    }
    TAILQ_REMOVE(&workers->waiting, task, waiting);
    job_fail_as_stopped(task->stop, &task->failure);
    device->finished(task, device->context);
}

static void on_closed(uv_handle_t *timer) {
    free(timer->data);
}

static void close_device(struct device *device) {
    close_idle(workers_of(device), 0);
    uv_close((uv_handle_t *)&workers_of(device)->timer, on_closed);
}

struct device *user_workers_open(const struct worker_options *options,
                                 const struct device *device) {
    struct user_workers *workers = malloc(sizeof *workers);
    if (!workers)
        return NULL;
    *workers = (struct user_workers){.device = {.info = device->info,
                                                .has_own_memory = device->has_own_memory,
                                                .memory_limit = device->memory_limit,
                                                .submit = submit,
                                                .cancel = cancel,
                                                .close = close_device},
                                     .options = *options};
    workers->options.is_disposable = true;
    memcpy(workers->device.id, device->id, sizeof device->id);
    TAILQ_INIT(&workers->waiting);
    uv_timer_init(options->loop, &workers->timer);
    workers->timer.data = workers;
    return &workers->device;
}
