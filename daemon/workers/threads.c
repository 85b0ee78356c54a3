#include "workers/threads.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clock.h"
#include "container.h"
#include "core/config.h"
#include "core/placement.h"
#include "counts.h"
#include "machine.h"
#include "run.h"
#include "thread_pool.h"
#include "workers/fair_queue.h"

enum {
    /* Done in a few microseconds, which is less than waking a thread takes. */
    INLINE_JOB_BYTES = 4096,
    /* Done in about one step. These queue apart from their client's bulk work. */
    SMALL_JOB_BYTES = 256 << 10,
    /* Enough to be worth waking one more thread for. */
    THREAD_BYTES = 1 << 20,
    /* A thread that finds a phase's last steps taken waits about one step for the next phase
     * before it sleeps. */
    PHASE_SPIN_NS = 250000,
    /* Long enough for a client to get its reply and send another job. */
    LINGER_NS = 50000,
    /* The loop begins no further step of a task that has had this long. */
    LOOP_NS = 100000,
    /* It starts a job on the CPU that may take no longer: a sort of 256 KiB, or a sum of 2 MiB. */
    LOOP_JOB_NS = 1 << 16,
    /* It spends at most one part in so many of its time on those, over about this long. */
    LOOP_TIME_PARTS = 4,
    LOOP_WINDOW_NS = 2000000,
    /* A device that has been shared within this time is likely to be so again. */
    SHARING_MS = 10000,
    /* A thread yields no more often than this, however short its steps. */
    YIELD_PERIOD_NS = 100000,
    IDLE_TRIM_MS = 10000,
};

/* A task's progress. The lock guards all but `run`, which the counts hand from thread to thread. */
struct task_progress {
    struct fair_entry entry;
    struct task *task;
    struct threads *threads;
    uv_work_t preparation;
    struct run *run; /* NULL until its first turn */
    int64_t steps, next_step;
    int busy; /* threads that are in a step, and holds on the phase; or 1 between phases */
    akd_status stop;
    bool can_stop;
    bool is_on_loop;       /* and so no thread may take a turn of it */
    int64_t delayed_steps; /* the next phase's, while this one only warms the workspace; or 0 */
    int64_t started_ns, thread_ns;
    int64_t widest_phase;
};

struct threads {
    struct device device;
    struct backend *backend;
    bool is_cpu; /* its steps do the work themselves, and wait for no other device */
    struct block_pool blocks;
    /* An eventfd that wakes the loop. With a uv_async_t, a loop that preempts the sender would spin
     * until the sender ran again. */
    int doorbell;
    uv_poll_t wake_loop;
    uv_timer_t idle_timer;
    uv_work_t trimming;
    int holders; /* handles and requests that libuv has yet to give back */
    bool is_trimming;
    int64_t loop_rested_ns; /* when the loop will have made up for the small jobs that it ran */
    uint64_t latest_client;
    int64_t latest_arrival_ns;
    _Atomic int64_t shared_until_ns; /* see is_shared() */

    _Atomic uint64_t steps;
    struct thread_pool pool; /* whose lock guards the rest */
    struct fair_share queue;
    struct task_list ended;
    bool has_news; /* of which the loop has yet to be told */
    int home_cpu;  /* see tell_loop(); or -1 */
    struct time_histogram step_times[OPERATION_END];
};

static struct threads *threads_of(struct device *device) {
    return CONTAINER_OF(device, struct threads, device);
}

static struct task_progress *progress_of(struct fair_entry *entry) {
    return CONTAINER_OF(entry, struct task_progress, entry);
}

/* ---- On the threads ---- */

/* Whether other jobs are likely to arrive, and wait. Short waits are then worth a little speed. */
static bool is_shared(const struct threads *threads, int64_t now_ns) {
    return now_ns < threads->shared_until_ns;
}

static bool has_step(const struct task_progress *progress) {
    return progress->next_step < progress->steps && !(progress->stop && progress->can_stop);
}

/* Under a hypervisor that has taken a huge page back, its first touch can hold a CPU for
 * milliseconds, and nothing preempts that. So warming leaves one thread, and its CPU, to others. */
static bool wants_thread(const struct task_progress *progress) {
    return has_step(progress) &&
           !(progress->delayed_steps && progress->busy >= progress->threads->pool.count - 1);
}

static bool is_ready(struct fair_entry *entry) {
    const struct task_progress *progress = progress_of(entry);
    return !progress->is_on_loop && (progress->busy == 0 || wants_thread(progress));
}

/* Gives the size of the next phase: `steps`, unless one must go first to touch new workspace. */
static int64_t warm_first(struct task_progress *progress, int64_t steps) {
    int64_t cold_pages = is_shared(progress->threads, clock_ns())
                             ? workspace_count_cold_pages(&progress->run->workspace)
                             : 0;
    progress->delayed_steps = cold_pages > 0 ? steps : 0;
    return cold_pages > 0 ? cold_pages : steps;
}

/* Gives the size of the next phase, or 0 once the task has its outcome. */
static int64_t next_phase(struct task_progress *progress, akd_status stop) {
    struct task *task = progress->task;
    if (!progress->run) {
        progress->started_ns = clock_ns();
        progress->run = malloc(sizeof *progress->run);
        if (!progress->run) {
            failure_set_errno(&task->failure, "cannot start a job");
            return 0;
        }
        run_init(progress->run, progress->threads->backend, &progress->threads->blocks, &task->job);
    }
    int64_t steps = progress->delayed_steps;
    if (stop)
        job_fail_as_stopped(stop, &task->failure);
    else if (steps == 0)
        task->failure.status = run_advance(progress->run, &steps, &task->failure);
    if (task->failure.status == AKD_OK && steps > 0)
        return warm_first(progress, steps);

    run_finish(progress->run, &task->profile);
    free(progress->run);
    task->profile.queued_ns = progress->started_ns - task->arrival_ns;
    task->profile.run_ns = clock_ns() - progress->started_ns - task->profile.copy_ns;
    return 0;
}

static void end_task(struct threads *threads, struct task_progress *progress) {
    fair_queue_remove(&progress->entry);
    TAILQ_INSERT_TAIL(&threads->ended, progress->task, waiting);
    bool is_last = fair_queue_is_empty(&threads->queue);
    int cpu = progress->task->clients_cpu;
    threads->home_cpu = is_last && thread_pool_is_awake_on(&threads->pool, cpu) ? cpu : -1;
    if (is_last)
        thread_pool_call_spinners(&threads->pool);
}

/* Runs one step, or moves to the next phase, with the lock released meanwhile. */
static void take_turn(struct threads *threads, struct task_progress *progress, int thread) {
    bool stepping = has_step(progress);
    int64_t step = stepping ? progress->next_step++ : 0, steps = 0;
    akd_status stop = progress->can_stop ? progress->stop : AKD_OK;
    progress->busy++;
    thread_pool_unlock(&threads->pool);

    int64_t start = clock_ns();
    if (stepping && progress->delayed_steps)
        workspace_warm_page(&progress->run->workspace, step);
    else if (stepping)
        run_step(progress->run, step, thread);
    else
        steps = next_phase(progress, stop);
    int64_t elapsed = clock_ns() - start;

    thread_pool_lock(&threads->pool);
    progress->busy--;
    progress->thread_ns += elapsed;
    threads->steps++;
    time_histogram_add(&threads->step_times[progress->task->job.operation], elapsed);
    fair_queue_charge(&progress->entry, elapsed);
    if (stepping)
        return;
    progress->widest_phase = larger(progress->widest_phase, steps);
    if (steps == 0) {
        int64_t width = smaller(progress->widest_phase, threads->pool.count);
        progress->task->profile.busy_ns = progress->thread_ns / larger(width, 1);
        end_task(threads, progress);
        threads->has_news = true;
        return;
    }
    progress->steps = steps;
    progress->next_step = 0;
    progress->can_stop = run_can_stop(progress->run);
    if (!progress->is_on_loop)
        thread_pool_call(&threads->pool, steps - 1, -1);
}

/* Wakes the loop to report ended tasks. A wake-up on the same CPU needs no interrupt. So after the
 * last job, the thread on `home_cpu`, which the client left idle, wakes the loop there and sleeps.
 * The other threads spin meanwhile, or the kernel would wake the client on one of their CPUs. */
static void tell_loop(struct threads *threads, const struct pool_thread *thread) {
    bool is_home = thread->cpu >= 0 && thread->cpu == threads->home_cpu;
    threads->has_news = false;
    thread_pool_unlock(&threads->pool);
    placement_keep_loop_to_cpu(is_home ? thread->cpu : -1);
    eventfd_write(threads->doorbell, 1);
    thread_pool_lock(&threads->pool);
}

/* For a thread with nothing to do. One with no CPU of its own might be in another's way. */
static int64_t spin_ns(const struct threads *threads, const struct pool_thread *thread) {
    if (thread->cpu < 0)
        return 0;
    if (!fair_queue_is_empty(&threads->queue))
        return PHASE_SPIN_NS;
    return threads->home_cpu >= 0 && threads->home_cpu != thread->cpu ? LINGER_NS : 0;
}

/* Linux does not always let the loop or a client preempt this thread as it wakes, and then looks
 * again only at its next tick, up to 10 ms later. A yield has it look now. */
static bool yield_if_due(struct threads *threads, int64_t *due_ns) {
    int64_t now = clock_ns();
    if (now < *due_ns || !is_shared(threads, now))
        return false;
    thread_pool_unlock(&threads->pool);
    sched_yield();
    *due_ns = clock_ns() + YIELD_PERIOD_NS;
    thread_pool_lock(&threads->pool);
    return true;
}

static void serve(struct pool_thread *thread) {
    struct threads *threads = CONTAINER_OF(thread->pool, struct threads, pool);
    if (threads->is_cpu)
        placement_shorten_slice();
    int64_t yield_due_ns = 0;
    for (bool may_spin = false; !threads->pool.is_closing;) {
        struct fair_entry *entry = fair_queue_pick(&threads->queue, is_ready);
        int64_t spin = entry || !may_spin ? 0 : spin_ns(threads, thread);
        may_spin = true;
        if (threads->has_news && spin != LINGER_NS)
            tell_loop(threads, thread);
        else if (entry && yield_if_due(threads, &yield_due_ns))
            continue;
        else if (entry)
            take_turn(threads, progress_of(entry), thread->number);
        else if (spin > 0)
            may_spin = pool_thread_spin(thread, spin);
        else
            pool_thread_sleep(thread, 0);
    }
}

/* ---- On the loop ---- */

static void release_handle(struct threads *threads) {
    if (--threads->holders > 0)
        return;
    block_pool_trim(&threads->blocks);
    close(threads->doorbell);
    free(threads);
}

static void trim(uv_work_t *request) {
    struct threads *threads = request->data;
    block_pool_trim(&threads->blocks);
    if (threads->backend->trim)
        threads->backend->trim(threads->backend);
}

static void trimmed(uv_work_t *request, int status) {
    (void)status;
    struct threads *threads = request->data;
    threads->is_trimming = false;
    release_handle(threads);
}

static void start_trimming(struct threads *threads) {
    if (threads->is_trimming)
        return;
    threads->is_trimming = true;
    threads->holders++;
    uv_queue_work(threads->idle_timer.loop, &threads->trimming, trim, trimmed);
}

static void on_idle(uv_timer_t *timer) {
    placement_keep_loop_to_cpu(-1);
    start_trimming(timer->data);
}

static void report(struct threads *threads, struct task *task) {
    threads->device.jobs_queued--;
    free(task->device_state);
    task->device_state = NULL;
    uv_timer_start(&threads->idle_timer, on_idle, IDLE_TRIM_MS, 0);
    threads->device.finished(task, threads->device.context);
}

static void report_ended(uv_poll_t *wake, int status, int events) {
    (void)status, (void)events;
    struct threads *threads = wake->data;
    eventfd_read(threads->doorbell, &(eventfd_t){0});
    struct task_list ended = TAILQ_HEAD_INITIALIZER(ended);
    thread_pool_lock(&threads->pool);
    TAILQ_CONCAT(&ended, &threads->ended, waiting);
    thread_pool_unlock(&threads->pool);
    for (struct task *task = TAILQ_FIRST(&ended), *next; task; task = next) {
        next = TAILQ_NEXT(task, waiting);
        report(threads, task);
    }
}

/* With the lock held, for the only task. Most GPU jobs end within one step, and to wake the thread
 * and be woken by it would take longer than they do. */
static void take_turns_on_loop(struct threads *threads, struct task_progress *progress) {
    do
        take_turn(threads, progress, 0);
    while (progress->entry.share &&
           (!has_step(progress) || (progress->steps == 1 && progress->thread_ns < LOOP_NS)));
}

/* Nothing bounds a step of a user's own code. */
static bool suits_loop(const struct job *job) {
    return job_least_ns(job) <= LOOP_JOB_NS && !operations[job->operation]->is_users_code;
}

/* With the lock held. A small job then waits for no other's step, and for no thread that another
 * process may be keeping from its CPU. */
static void run_small_job_on_loop(struct threads *threads, struct task_progress *progress) {
    int64_t now = progress->task->arrival_ns;
    if (threads->loop_rested_ns - now > LOOP_WINDOW_NS ||
        TAILQ_FIRST(&progress->entry.share->entries) != &progress->entry)
        return;
    placement_keep_loop_to_cpu(-1);
    progress->is_on_loop = true;
    do
        take_turn(threads, progress, 0);
    while (progress->entry.share && (!has_step(progress) || progress->thread_ns < LOOP_NS));
    progress->is_on_loop = false;
    threads->loop_rested_ns =
        larger(threads->loop_rested_ns, now) + LOOP_TIME_PARTS * progress->thread_ns;
}

static void enqueue(struct threads *threads, struct task_progress *progress, bool starts_on_loop) {
    struct task *task = progress->task;
    int64_t work_bytes = job_work(&task->job);
    bool is_small = work_bytes <= SMALL_JOB_BYTES;
    const struct share_name path[SHARE_DEPTH] = {{task->owner.user, task->owner.user_weight},
                                                 {task->owner.client, task->owner.client_weight},
                                                 {is_small, USUAL_WEIGHT}};
    thread_pool_lock(&threads->pool);
    bool added = fair_queue_add(&threads->queue, path, &progress->entry);
    if (added && starts_on_loop)
        take_turns_on_loop(threads, progress);
    else if (added && threads->is_cpu && suits_loop(&task->job))
        run_small_job_on_loop(threads, progress);
    bool has_ended = added && !progress->entry.share;
    if (has_ended) {
        TAILQ_REMOVE(&threads->ended, task, waiting);
        threads->has_news &= !TAILQ_EMPTY(&threads->ended);
    } else {
        /* Those for a large job wake while the first is planning it. */
        thread_pool_call(&threads->pool, is_small ? 1 : 2 + work_bytes / THREAD_BYTES, -1);
    }
    thread_pool_unlock(&threads->pool);
    if (!added)
        failure_set(&task->failure, AKD_NO_MEMORY, "there is no memory to queue a job");
    if (!added || has_ended)
        report(threads, task);
}

static void prepare(uv_work_t *request) {
    struct task_progress *progress = request->data;
    struct backend *backend = progress->threads->backend;
    struct task *task = progress->task;
    task->failure.status = backend->prepare(backend, &task->job, &task->failure);
}

static void prepared(uv_work_t *request, int status) {
    (void)status;
    struct task_progress *progress = request->data;
    progress->threads->steps++;
    if (progress->task->failure.status == AKD_OK)
        enqueue(progress->threads, progress, false);
    else
        report(progress->threads, progress->task);
}

static void run_inline(struct threads *threads, struct task *task) {
    placement_keep_loop_to_cpu(-1);
    task->failure.status = run_here(threads->backend, &threads->blocks, &task->job, NULL,
                                    &task->profile, &task->failure);
    task->profile.busy_ns = task->profile.run_ns = clock_ns() - task->arrival_ns;
    threads->device.finished(task, threads->device.context);
}

static void note_arrival(struct threads *threads, const struct task *task) {
    const int64_t sharing_ns = SHARING_MS * NS_PER_MS;
    bool follows_another = task->owner.client != threads->latest_client &&
                           task->arrival_ns - threads->latest_arrival_ns < sharing_ns;
    if (follows_another || threads->device.jobs_queued > 0)
        atomic_store_explicit(&threads->shared_until_ns, task->arrival_ns + sharing_ns,
                              memory_order_relaxed);
    threads->latest_client = task->owner.client;
    threads->latest_arrival_ns = task->arrival_ns;
}

static void submit(struct device *device, struct task *task) {
    struct threads *threads = threads_of(device);
    if (threads->is_cpu)
        note_arrival(threads, task);
    if (!threads->backend->prepare && job_work(&task->job) <= INLINE_JOB_BYTES) {
        run_inline(threads, task);
        return;
    }
    device->jobs_queued++;
    struct task_progress *progress = task->device_state = malloc(sizeof *progress);
    if (!progress) {
        failure_set_errno(&task->failure, "cannot queue a job");
        report(threads, task);
        return;
    }
    *progress = (struct task_progress){
        .task = task, .threads = threads, .can_stop = true, .widest_phase = 1};
    progress->preparation.data = progress;
    struct backend *backend = threads->backend;
    bool starts_on_loop = task->is_alone && device->jobs_queued == 1 && backend->is_prepared &&
                          backend->is_prepared(backend, &task->job);
    if (backend->prepare && !starts_on_loop)
        uv_queue_work(threads->wake_loop.loop, &progress->preparation, prepare, prepared);
    else
        enqueue(threads, progress, starts_on_loop);
}

static void cancel(struct device *device, struct task *task) {
    struct threads *threads = threads_of(device);
    struct task_progress *progress = task->device_state;
    thread_pool_lock(&threads->pool);
    progress->stop = task->stop;
    /* It may be far down its client's queue, even if it has begun. */
    if (progress->entry.share && progress->busy == 0 && progress->steps == 0) {
        job_fail_as_stopped(task->stop, &task->failure);
        end_task(threads, progress);
        eventfd_write(threads->doorbell, 1);
    } else if (progress->entry.share) {
        fair_queue_hasten(&progress->entry);
    }
    thread_pool_unlock(&threads->pool);
}

static void on_handle_closed(uv_handle_t *handle) {
    release_handle(handle->data);
}

static void close_device(struct device *device) {
    struct threads *threads = threads_of(device);
    thread_pool_lock(&threads->pool);
    thread_pool_close(&threads->pool);
    thread_pool_unlock(&threads->pool);
    uv_close((uv_handle_t *)&threads->wake_loop, on_handle_closed);
    uv_close((uv_handle_t *)&threads->idle_timer, on_handle_closed);
}

/* Each keeps to a CPU where there is one for each. Gives an errno, or 0. */
static int start_threads(struct threads *threads) {
    struct thread_pool *pool = &threads->pool;
    int count = threads->backend->threads;
    thread_pool_init(pool, serve, false);
    thread_pool_lock(pool);
    placement_begin_spawning();
    cpu_set_t cpus;
    bool has_cpu_each = sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == count;
    int error = thread_pool_open(pool, count, has_cpu_each ? &cpus : NULL) ? 0 : ENOMEM;
    for (int at = 0; !error && at < count; at++)
        error = pool_thread_call(&pool->threads[at]);
    placement_end_spawning();
    thread_pool_unlock(pool);
    return error;
}

akd_status threads_open(uv_loop_t *loop, const char *id, struct backend *backend,
                        struct device **device, struct failure *failure) {
    int doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct threads *threads = doorbell >= 0 ? malloc(sizeof *threads) : NULL;
    if (!threads) {
        failure_set_errno(failure, "cannot start %d threads", backend->threads);
        if (doorbell >= 0)
            close(doorbell);
        return failure_status(failure);
    }
    *threads = (struct threads){
        .device = {.submit = submit, .cancel = cancel, .close = close_device},
        .backend = backend,
        .is_cpu = strcmp(id, "cpu") == 0,
        .latest_arrival_ns = -SHARING_MS * NS_PER_MS,
        .holders = 2,
        .doorbell = doorbell,
        .home_cpu = -1,
    };
    snprintf(threads->device.id, sizeof threads->device.id, "%s", id);
    snprintf(threads->device.info.name, sizeof threads->device.info.name, "%s",
             backend->description);
    threads->device.info.memory_bytes = machine_memory_bytes();
    block_pool_init(&threads->blocks, threads->device.info.memory_bytes / 4);
    fair_queue_init(&threads->queue);
    TAILQ_INIT(&threads->ended);
    uv_poll_init(loop, &threads->wake_loop, doorbell);
    uv_poll_start(&threads->wake_loop, UV_READABLE, report_ended);
    uv_timer_init(loop, &threads->idle_timer);
    threads->wake_loop.data = threads->idle_timer.data = threads->trimming.data = threads;

    int error = start_threads(threads);
    if (error) {
        close_device(&threads->device);
        errno = error;
        return fail_errno(failure, "cannot start %d threads", backend->threads);
    }
    *device = &threads->device;
    return AKD_OK;
}

void threads_hold_phase(struct device *device, struct task *task) {
    struct threads *threads = threads_of(device);
    struct task_progress *progress = task->device_state;
    thread_pool_lock(&threads->pool);
    progress->busy++;
    thread_pool_unlock(&threads->pool);
}

void threads_add_step(struct device *device, struct task *task) {
    struct threads *threads = threads_of(device);
    struct task_progress *progress = task->device_state;
    thread_pool_lock(&threads->pool);
    progress->busy--;
    progress->steps++;
    thread_pool_call(&threads->pool, 1, -1);
    thread_pool_unlock(&threads->pool);
}

size_t threads_workspace_bytes(struct device *device) {
    return block_pool_mapped_bytes(&threads_of(device)->blocks);
}

void threads_limit_workspace(struct device *device, size_t bytes) {
    struct threads *threads = threads_of(device);
    block_pool_limit(&threads->blocks, bytes);
    if (block_pool_mapped_bytes(&threads->blocks) > bytes)
        start_trimming(threads);
}

uint64_t threads_steps(struct device *device) {
    return threads_of(device)->steps;
}

struct time_histogram threads_step_times(struct device *device, uint32_t operation) {
    struct threads *threads = threads_of(device);
    struct time_histogram times = {0};
    thread_pool_lock(&threads->pool);
    if (operation < OPERATION_END)
        times = threads->step_times[operation];
    thread_pool_unlock(&threads->pool);
    return times;
}
