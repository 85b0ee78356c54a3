#include "workers/gpu_process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "container.h"
#include "core/backoff.h"
#include "core/log.h"
#include "job_check.h"
#include "workers/exports.h"
#include "workers/self_test_record.h"

/* The pause before a dead worker is replaced doubles each time, until a job succeeds. */
enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 5000
};

/* A worker has hung if its count of steps stands still for so many questions. An emulated device
 * is given longer, since one launch on it can take a minute. */
enum {
    WATCHDOG_TICKS = 4,
    EMULATED_SLOWDOWN = 10
};

/* A disposable worker that does not end a cancelled task in this time is killed. */
enum {
    GRACE_MS = 100
};

/* How often akd looks whether a signal has stopped a worker that has tasks. */
enum {
    STOP_CHECK_MS = 500
};

/* So that the ring always has room for their cancels. Further jobs go by the socket. */
enum {
    MAX_JOBS_ON_RING = RING_QUEUE_BYTES / RING_MAX_MESSAGE / 2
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
    struct task_list waiting, sent;
    uint64_t client; /* whose task it had last */

    struct child *worker;
    struct card_claim claim;
    struct export_table exports;
    bool wants_warm_up;
    bool has_answered;        /* so it has its context */
    bool is_stale;            /* it is to be replaced, once that would lose nothing */
    bool is_killed;           /* and has yet to end */
    bool is_retired;          /* it was killed because it is not needed */
    struct failure last_word; /* why the worker ended, if it said */

    uv_timer_t pause, watchdog, stop_check, idle;
    int open_timers;
    uint64_t pause_ms, hang_ms, steps;
    int quiet_ticks;

    struct self_test_record self_test;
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

static bool is_at_rest(const struct gpu_process *process) {
    return process->worker && !process->is_killed && TAILQ_EMPTY(&process->sent) &&
           process->self_test.state != SELF_TEST_RUNNING;
}

/* ---- Ending a worker that is sound ---- */

static void retire_worker(struct gpu_process *process) {
    process->is_retired = true;
    kill_worker(process);
}

static void replace_if_stale(struct gpu_process *process) {
    const struct device *device = &process->device;
    if (!process->is_stale || !is_at_rest(process) || device->jobs_active > 0 ||
        device->resident_bytes > 0)
        return;
    failure_set(&process->last_word, AKD_DEVICE_FAILED, "its worker is replaced by a fresh one");
    kill_worker(process);
}

static void release_card_if_wanted(struct gpu_process *process) {
    if (!card_lock_is_wanted(&process->claim) || !is_at_rest(process))
        return;
    if (process->device.resident_bytes == 0) {
        retire_worker(process);
        return;
    }
    struct failure refusal;
    failure_set(&refusal, AKD_LIMIT,
                "%s admits one process at a time, and its worker holds the only copy of a resident "
                "array: fetch or free that first",
                process->device.id);
    card_lock_refuse_waiters(&process->claim, &refusal);
}

/* A context takes hundreds of megabytes of the card. The timer repeats, since a resident array may
 * be freed at any time. */
static void on_idle(uv_timer_t *timer) {
    struct gpu_process *process = timer->data;
    if (!is_at_rest(process) || exports_any_is_resident(&process->exports))
        return;
    log_line("%s: ending its worker, which is idle", process->device.id);
    retire_worker(process);
}

/* Disposable workers are timed by their owner. */
static void restart_idle_timer(struct gpu_process *process) {
    uint64_t idle_ms = process->options.idle_seconds * 1000;
    if (!process->options.is_disposable)
        uv_timer_start(&process->idle, on_idle, idle_ms, idle_ms);
}

/* ---- The watchdog ---- */

/* It counts its own ticks and not the time, so that stopping akd itself kills no worker. */
static void on_watchdog(uv_timer_t *timer) {
    struct gpu_process *process = timer->data;
    if (!process->worker ||
        (TAILQ_EMPTY(&process->sent) && process->self_test.state != SELF_TEST_RUNNING)) {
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

/* A caller that chose the device waits for a stopped worker. A task on `auto`, on a resident array
 * or with a cancel must not. */
static bool has_urgent_task(const struct task_list *list) {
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
    else if ((has_urgent_task(&process->sent) || has_urgent_task(&process->waiting)) &&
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

static void on_reply(const Akd__Reply *reply, void *context) {
    struct gpu_process *process = context;
    if (process->self_test.state == SELF_TEST_RUNNING && reply->id == process->self_test.request) {
        struct failure outcome;
        reply_status(reply, &outcome);
        self_test_record_outcome(&process->self_test, &process->device, &outcome);
    }
    if (reply->id == 0 || reply->status == AKD_DEVICE_FAILED) {
        reply_status(reply, &process->last_word);
        kill_worker(process);
        return;
    }
    process->has_answered = true;
    const Akd__Daemon *status = reply->answer ? reply->answer->daemon : NULL;
    if (!status || status->steps != process->steps)
        process->quiet_ticks = 0;
    if (status) {
        process->steps = status->steps;
        return;
    }
    restart_idle_timer(process);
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

static void on_timer_closed(uv_handle_t *timer) {
    struct gpu_process *process = timer->data;
    if (--process->open_timers == 0)
        free(process);
}

#define TIMERS_OF(process) \
    { &(process)->pause, &(process)->watchdog, &(process)->stop_check, &(process)->idle, NULL }

static void free_process(struct gpu_process *process) {
    uv_timer_t *timers[] = TIMERS_OF(process);
    for (uv_timer_t **timer = timers; *timer; timer++)
        uv_close((uv_handle_t *)*timer, on_timer_closed);
    card_lock_release(&process->claim);
}

static void recover(struct gpu_process *process, const char *how) {
    if (process->last_word.status == AKD_OK)
        failure_set(&process->last_word, AKD_DEVICE_FAILED, "its worker %s", how);
    log_line("%s: %s", process->device.id, process->last_word.message);
    process->device.restarts++;
    if (process->self_test.state == SELF_TEST_RUNNING)
        self_test_postpone(&process->self_test, &process->device, &process->last_word);
    process->pause_ms = backoff_next(process->options.is_disposable ? 0 : process->pause_ms,
                                     FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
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

static void on_ended(const char *how, void *context) {
    struct gpu_process *process = context;
    bool was_retired = process->is_retired;
    process->worker = NULL;
    process->has_answered = process->is_stale = process->is_killed = process->is_retired = false;
    exports_forget(&process->exports, &process->device);
    if (process->closing) {
        free_process(process);
        return;
    }
    uv_timer_stop(&process->watchdog);
    uv_timer_stop(&process->idle);
    card_lock_release(&process->claim);
    if (was_retired)
        dispatch(process);
    else
        recover(process, how);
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
    restart_idle_timer(process);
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
            (struct place){exports_add(&process->exports, process->worker, task->buffers[slot],
                                       slot < SLOT_COUNT && task->job.operands[slot].is_resident),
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

static void warm_up(struct gpu_process *process) {
    struct failure failure;
    process->wants_warm_up = false;
    if (start_worker(process, &failure) != AKD_OK) {
        if (process->self_test.state == SELF_TEST_DUE)
            self_test_postpone(&process->self_test, &process->device, &failure);
    } else if (process->self_test.state == SELF_TEST_DUE) {
        process->self_test.request = ask(process, QUESTION_OF_KIND(SELF_TEST));
        process->self_test.state = SELF_TEST_RUNNING;
    } else {
        ask(process, QUESTION_OF_KIND(STATUS));
    }
}

static bool is_pausing(const struct gpu_process *process) {
    return uv_is_active((const uv_handle_t *)&process->pause);
}

/* A worker that must release an exclusive card gets no more tasks, so that others have a turn. */
static bool may_use_card(struct gpu_process *process) {
    if (process->worker)
        return !card_lock_is_wanted(&process->claim);
    return !process->device.info.is_exclusive ||
           card_lock_take(process->options.lock, &process->claim);
}

static void send_waiting(struct gpu_process *process) {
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

static void dispatch(struct gpu_process *process) {
    release_card_if_wanted(process);
    if (is_pausing(process) || process->is_killed || process->closing)
        return;
    bool has_work = process->wants_warm_up || !TAILQ_EMPTY(&process->waiting);
    if (has_work && !may_use_card(process))
        return;
    if (process->wants_warm_up)
        warm_up(process);
    send_waiting(process);
    if (!process->worker)
        card_lock_release(&process->claim);
}

static void on_card_news(struct card_claim *claim, const struct failure *refusal) {
    struct gpu_process *process = CONTAINER_OF(claim, struct gpu_process, claim);
    for (struct task *task; refusal && (task = TAILQ_FIRST(&process->waiting));) {
        task->failure = *refusal;
        finish(process, &process->waiting, task);
    }
    if (!refusal)
        dispatch(process);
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
        free_process(process);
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
        .claim.notify = on_card_news,
        .hang_ms = options->hang_seconds * 1000 * (info->emulated ? EMULATED_SLOWDOWN : 1),
    };
    snprintf(process->device.id, sizeof process->device.id, "%s", id);
    TAILQ_INIT(&process->waiting);
    TAILQ_INIT(&process->sent);
    uv_timer_t *timers[] = TIMERS_OF(process);
    for (uv_timer_t **timer = timers; *timer; timer++, process->open_timers++) {
        uv_timer_init(options->loop, *timer);
        (*timer)->data = process;
    }
    return &process->device;
}

enum gpu_readiness gpu_process_readiness(const struct device *device) {
    const struct gpu_process *process = CONTAINER_OF(device, const struct gpu_process, device);
    if (self_test_bars_device(&process->self_test) || is_pausing(process) || process->is_killed)
        return GPU_UNFIT;
    if (process->self_test.state == SELF_TEST_DUE || !process->worker)
        return GPU_COLD;
    return process->self_test.state == SELF_TEST_PASSED && process->has_answered ? GPU_READY
                                                                                 : GPU_WARMING;
}

void gpu_process_warm_up(struct device *device) {
    struct gpu_process *process = process_of(device);
    process->wants_warm_up = true;
    dispatch(process);
}

void gpu_process_renew(struct device *device) {
    struct gpu_process *process = process_of(device);
    process->is_stale = process->worker;
    replace_if_stale(process);
}
