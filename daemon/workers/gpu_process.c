#include "workers/gpu_process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "container.h"
#include "core/log.h"
#include "job_check.h"
#include "workers/exports.h"

/* The pause before a dead worker is replaced doubles each time, until a job succeeds. */
enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 5000
};

/* A worker has hung if its count of steps stands still for so many questions. An emulated device
 * is given longer, since one launch on it can take a minute. */
enum {
    WATCHDOG_TICKS = 4,
    EMULATED_PATIENCE = 10
};

/* A disposable worker has so long to heed a cancel, and so stay warm. */
enum {
    GRACE_MS = 100
};

/* A worker that a signal has stopped holds up an impatient task for about this long. */
enum {
    STOP_CHECK_MS = 500
};

/* So that the ring always has room for their cancels. Further jobs go by the socket. */
enum {
    MAX_JOBS_ON_RING = RING_QUEUE_BYTES / RING_MAX_MESSAGE / 2
};

enum trust {
    TRUST_UNASKED,
    TRUST_WANTED,
    TRUST_TESTING,
    TRUST_PASSED,
    TRUST_FAILED
};

/* A task's request to the worker. */
struct worker_request {
    uint64_t id; /* 0 while the worker does not have it */
    int64_t sent_ns;
    bool suspect; /* a worker died with it, so it runs alone */
};

struct gpu_process {
    struct device device;
    struct worker_options options;
    struct child *worker;
    bool is_killed;  /* it has been killed, and has yet to end */
    bool is_stale;   /* it is to be replaced, once that would lose nothing */
    uint64_t client; /* whose task it had last */
    struct task_list waiting, sent;
    struct export_table exports;
    struct failure last_word; /* why the worker ended, if it said */
    uv_timer_t pause;
    uint64_t pause_ms;
    uv_timer_t watchdog, stop_check;
    uint64_t hang_ms, steps;
    int quiet_ticks;
    enum trust trust;
    uint64_t self_test_request;
    bool closing;
};

static void dispatch(struct gpu_process *process);

static struct gpu_process *process_of(struct device *device) {
    return CONTAINER_OF(device, struct gpu_process, device);
}

static struct worker_request *request_of(const struct task *task) {
    return task->device_state;
}

static void finish(struct gpu_process *process, struct task_list *list, struct task *task) {
    TAILQ_REMOVE(list, task, waiting);
    free(task->device_state);
    task->device_state = NULL;
    process->device.finished(task, process->device.context);
}

static uint64_t ask(struct gpu_process *process, Akd__Question question) {
    return child_send(process->worker, question_request(&question), -1);
}

static void kill_worker(struct gpu_process *process) {
    process->is_killed = true;
    child_kill(process->worker);
}

static void replace_if_stale(struct gpu_process *process) {
    const struct device *device = &process->device;
    if (!process->is_stale || !process->worker || device->jobs_active > 0 ||
        device->resident_bytes > 0 || process->trust == TRUST_TESTING)
        return;
    failure_set(&process->last_word, AKD_DEVICE_FAILED, "its worker is replaced by a fresh one");
    kill_worker(process);
}

/* ---- The watchdog ---- */

/* It counts its own ticks and not the time, so that stopping akd itself kills no worker. */
static void on_watchdog(uv_timer_t *timer) {
    struct gpu_process *process = timer->data;
    if (!process->worker || (TAILQ_EMPTY(&process->sent) && process->trust != TRUST_TESTING)) {
        uv_timer_stop(timer);
    } else if (++process->quiet_ticks > WATCHDOG_TICKS) {
        failure_set(&process->last_word, AKD_DEVICE_FAILED,
                    "its worker hung, and got nowhere in %g s", (double)process->hang_ms / 1000);
        kill_worker(process);
    } else {
        ask(process, QUESTION_OF_KIND(STATUS));
    }
}

static void watch(struct gpu_process *process) {
    if (process->options.is_disposable || uv_is_active((uv_handle_t *)&process->watchdog))
        return;
    uint64_t tick_ms = process->hang_ms / WATCHDOG_TICKS;
    process->quiet_ticks = 0;
    uv_timer_start(&process->watchdog, on_watchdog, tick_ms, tick_ms);
}

/* A caller that named the device may be content to wait. But one on `auto` has to name it too, if
 * an array is resident there. */
static bool has_impatient_task(const struct task_list *list) {
    const struct task *task = TAILQ_FIRST(list);
    while (task && !task->stop && !task_is_auto(task) && !job_has_resident_operand(&task->job))
        task = TAILQ_NEXT(task, waiting);
    return task != NULL;
}

/* No task can leave a stopped worker, which might write to its outputs later. To kill the worker
 * would lose what only the device has, so it is continued. */
static void on_stop_check(uv_timer_t *timer) {
    struct gpu_process *process = timer->data;
    if (!process->worker || TAILQ_EMPTY(&process->sent))
        uv_timer_stop(timer);
    else if ((has_impatient_task(&process->sent) || has_impatient_task(&process->waiting)) &&
             child_continue(process->worker))
        log_line("%s: its worker was stopped with a job, and is continued", process->device.id);
}

/* A commit is akd's own code, and is left to finish, or the task's input would be lost. */
static void on_grace_over(uv_timer_t *timer) {
    struct gpu_process *process = timer->data;
    const struct task *task = TAILQ_FIRST(&process->sent);
    bool is_committing =
        task && job_outcome_after_crash(&task->job, &(struct failure){0}) == AKD_INPUT_LOST;
    if (is_committing && (uint64_t)++process->quiet_ticks * GRACE_MS < process->hang_ms)
        return;
    uv_timer_stop(timer);
    if (task && task->stop) {
        failure_set(&process->last_word, AKD_CANCELLED, "a user's code is killed, to stop it");
        kill_worker(process);
    }
}

/* ---- What the worker says, and its end ---- */

static void on_self_test(struct gpu_process *process, const struct failure *outcome) {
    process->trust = outcome->status == AKD_OK ? TRUST_PASSED : TRUST_FAILED;
    if (outcome->status != AKD_OK)
        log_line("`auto` will not use %s, whose self-test failed: %s", process->device.id,
                 outcome->message);
}

static void on_reply(const Akd__Reply *reply, void *context) {
    struct gpu_process *process = context;
    if (reply->id == 0 || reply->status == AKD_DEVICE_FAILED) {
        reply_status(reply, &process->last_word);
        kill_worker(process);
        return;
    }
    const Akd__Daemon *status = reply->answer ? reply->answer->daemon : NULL;
    if (!status || status->steps != process->steps)
        process->quiet_ticks = 0;
    if (status) {
        process->steps = status->steps;
        return;
    }
    if (process->trust == TRUST_TESTING && reply->id == process->self_test_request) {
        struct failure outcome;
        reply_status(reply, &outcome);
        on_self_test(process, &outcome);
        return;
    }
    struct task *task = TAILQ_FIRST(&process->sent);
    while (task && request_of(task)->id != reply->id)
        task = TAILQ_NEXT(task, waiting);
    if (!task)
        return;
    if (reply_status(reply, &task->failure) == AKD_OK && reply->profile) {
        profile_from_message(reply->profile, &task->profile);
        task->profile.queued_ns += request_of(task)->sent_ns - task->arrival_ns;
        process->pause_ms = 0;
        process->is_stale |= task->profile.wants_restart;
    }
    finish(process, &process->sent, task);
    replace_if_stale(process);
    dispatch(process);
}

/* Whether the task has its outcome, now that the worker that had it is gone. */
static bool fail_or_retry(struct gpu_process *process, struct task *task) {
    const struct failure *cause = &process->last_word;
    task->failure.status = job_outcome_after_crash(&task->job, &task->failure);
    if (task->failure.status != AKD_PENDING)
        return true;
    if (task->stop)
        job_fail_as_stopped(task->stop, &task->failure);
    else if (cause->status == AKD_DEVICE_FAILED && process->options.is_disposable)
        failure_set(&task->failure, AKD_KERNEL_FAILED, "the code failed on %s: %s",
                    process->device.id, cause->message);
    else if (cause->status != AKD_DEVICE_FAILED || task_is_auto(task))
        task->failure = *cause;
    else if (request_of(task)->suspect)
        failure_set(&task->failure, AKD_DEVICE_FAILED, "%s failed twice on this job: %s",
                    process->device.id, cause->message);
    return task->failure.status != AKD_PENDING;
}

static void on_pause_over(uv_timer_t *timer) {
    dispatch(timer->data);
}

static void on_closed(uv_handle_t *timer) {
    free(timer->data);
}

static void on_stop_check_closed(uv_handle_t *timer) {
    struct gpu_process *process = timer->data;
    uv_close((uv_handle_t *)&process->pause, on_closed);
}

static void on_watchdog_closed(uv_handle_t *timer) {
    struct gpu_process *process = timer->data;
    uv_close((uv_handle_t *)&process->stop_check, on_stop_check_closed);
}

static void on_ended(const char *how, void *context) {
    struct gpu_process *process = context;
    process->worker = NULL;
    process->is_killed = process->is_stale = false;
    exports_forget(&process->exports, &process->device);
    if (process->closing) {
        uv_close((uv_handle_t *)&process->watchdog, on_watchdog_closed);
        return;
    }
    if (process->last_word.status == AKD_OK)
        failure_set(&process->last_word, AKD_DEVICE_FAILED, "its worker %s", how);
    log_line("%s: %s", process->device.id, process->last_word.message);
    process->device.restarts++;
    uv_timer_stop(&process->watchdog);
    if (process->trust == TRUST_TESTING)
        on_self_test(process, &process->last_word);
    bool backs_off = process->pause_ms && !process->options.is_disposable;
    process->pause_ms = backs_off ? 2 * process->pause_ms : FIRST_PAUSE_MS;
    process->pause_ms = process->pause_ms < LONGEST_PAUSE_MS ? process->pause_ms : LONGEST_PAUSE_MS;
    uv_timer_start(&process->pause, on_pause_over, process->pause_ms, 0);

    for (struct task *task; (task = TAILQ_LAST(&process->sent, task_list));) {
        if (fail_or_retry(process, task)) {
            finish(process, &process->sent, task);
            continue;
        }
        *request_of(task) = (struct worker_request){.suspect = true};
        TAILQ_REMOVE(&process->sent, task, waiting);
        TAILQ_INSERT_HEAD(&process->waiting, task, waiting);
    }
}

/* ---- Sending ---- */

static akd_status start_worker(struct gpu_process *process, struct failure *failure) {
    static const struct child_handlers handlers = {on_reply, on_ended};
    watch(process);
    if (process->worker)
        return AKD_OK;
    process->last_word.status = AKD_OK;
    const struct worker_options *options = &process->options;
    char value[2 * DEVICE_NAME_SIZE];
    snprintf(value, sizeof value, "%d,%" PRIu64 ",%s", options->threads, process->hang_ms / 1000,
             process->device.id);
    TRY(child_start_in(options->environment, options->loop, options->liveness_pipe,
                       options->is_disposable ? "--user-worker" : "--worker",
                       options->is_disposable ? value : process->device.id, &handlers, process,
                       &process->worker, failure));
    Akd__Question limit = QUESTION_OF_KIND(LIMIT_MEMORY);
    limit.limit_memory = process->device.memory_limit;
    if (process->device.has_own_memory)
        ask(process, limit);
    /* A user's code may write anywhere, so it shares no memory with akd but its arrays. */
    if (!options->is_disposable)
        child_offer_ring(process->worker, options->rings);
    return AKD_OK;
}

static akd_status send_task(struct gpu_process *process, struct task *task) {
    TRY(start_worker(process, &task->failure));
    /* A stray write must not reach another client's arrays. */
    if (process->options.is_disposable && process->client != task->owner.client)
        exports_revoke_all(&process->exports);
    process->client = task->owner.client;
    struct place places[PLACE_COUNT] = {{0}};
    for (int slot = 0; slot < PLACE_COUNT; slot++) {
        if (!task->buffers[slot])
            continue;
        places[slot] =
            (struct place){exports_add(&process->exports, process->worker, task->buffers[slot]),
                           task->offsets[slot]};
        if (!places[slot].buffer)
            return fail_errno(&task->failure, "cannot pass a buffer to %s", process->device.id);
    }
    struct job_message message;
    job_to_message(&task->job, places, &message);
    Akd__Owner owner = AKD__OWNER__INIT;
    owner.user = task->owner.user;
    owner.user_weight = task->owner.user_weight;
    owner.client = task->owner.client;
    owner.client_weight = task->owner.client_weight;
    message.job.owner = &owner;
    message.job.has_profile = true; /* for the costs, even where the kernels are not to be timed */

    request_of(task)->sent_ns = clock_ns();
    request_of(task)->id = process->device.jobs_active <= MAX_JOBS_ON_RING
                               ? child_post(process->worker, job_request(&message.job))
                               : child_send(process->worker, job_request(&message.job), -1);
    if (!uv_is_active((uv_handle_t *)&process->stop_check))
        uv_timer_start(&process->stop_check, on_stop_check, STOP_CHECK_MS, STOP_CHECK_MS);
    return AKD_OK;
}

static void start_self_test(struct gpu_process *process) {
    /* A lack of memory or descriptors is no verdict on the device. */
    if (start_worker(process, &(struct failure){0}) != AKD_OK) {
        process->trust = TRUST_UNASKED;
        return;
    }
    process->self_test_request = ask(process, QUESTION_OF_KIND(SELF_TEST));
    process->trust = TRUST_TESTING;
}

static bool is_pausing(const struct gpu_process *process) {
    return uv_is_active((const uv_handle_t *)&process->pause);
}

static void dispatch(struct gpu_process *process) {
    if (is_pausing(process) || process->is_killed || process->closing)
        return;
    if (process->trust == TRUST_WANTED)
        start_self_test(process);
    for (struct task *task; (task = TAILQ_FIRST(&process->waiting));) {
        const struct task *running = TAILQ_FIRST(&process->sent);
        if (running && (request_of(running)->suspect || request_of(task)->suspect))
            return;
        if (send_task(process, task) != AKD_OK) {
            finish(process, &process->waiting, task);
            continue;
        }
        TAILQ_REMOVE(&process->waiting, task, waiting);
        TAILQ_INSERT_TAIL(&process->sent, task, waiting);
    }
}

static void submit(struct device *device, struct task *task) {
    struct gpu_process *process = process_of(device);
    TAILQ_INSERT_TAIL(&process->waiting, task, waiting);
    task->device_state = calloc(1, sizeof(struct worker_request));
    if (!task->device_state) {
        failure_set_errno(&task->failure, "cannot queue a job");
        finish(process, &process->waiting, task);
    }
    dispatch(process);
}

static void cancel(struct device *device, struct task *task) {
    struct gpu_process *process = process_of(device);
    if (!request_of(task)->id) {
        job_fail_as_stopped(task->stop, &task->failure);
        finish(process, &process->waiting, task);
        dispatch(process);
    } else if (process->worker) {
        child_cancel(process->worker, request_of(task)->id);
        if (process->options.is_disposable) {
            process->quiet_ticks = 0;
            uv_timer_start(&process->watchdog, on_grace_over, GRACE_MS, GRACE_MS);
        }
    }
}

static void close_device(struct device *device) {
    struct gpu_process *process = process_of(device);
    process->closing = true;
    if (process->worker)
        kill_worker(process);
    else
        uv_close((uv_handle_t *)&process->watchdog, on_watchdog_closed);
}

struct device *gpu_process_open(const struct worker_options *options, const char *id,
                                const struct gpu_info *info) {
    struct gpu_process *process = malloc(sizeof *process);
    if (!process)
        return NULL;
    *process = (struct gpu_process){
        .device = {.info = *info,
                   .has_own_memory = true,
                   .submit = submit,
                   .cancel = cancel,
                   .close = close_device},
        .options = *options,
        .hang_ms = options->hang_seconds * 1000 * (info->emulated ? EMULATED_PATIENCE : 1),
    };
    snprintf(process->device.id, sizeof process->device.id, "%s", id);
    TAILQ_INIT(&process->waiting);
    TAILQ_INIT(&process->sent);
    uv_timer_init(options->loop, &process->pause);
    uv_timer_init(options->loop, &process->watchdog);
    uv_timer_init(options->loop, &process->stop_check);
    process->pause.data = process->watchdog.data = process->stop_check.data = process;
    return &process->device;
}

bool gpu_process_is_trusted(struct device *device) {
    struct gpu_process *process = process_of(device);
    if (process->trust == TRUST_UNASKED) {
        process->trust = TRUST_WANTED;
        dispatch(process);
    }
    return process->trust == TRUST_PASSED && !is_pausing(process);
}

void gpu_process_renew(struct device *device) {
    struct gpu_process *process = process_of(device);
    process->is_stale = process->worker;
    replace_if_stale(process);
}
