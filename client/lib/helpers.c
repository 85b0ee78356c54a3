#include "helpers.h"

#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "clock.h"
#include "container.h"
#include "contention.h"
#include "counts.h"
#include "machine.h"
#include "operations.h"
#include "variables.h"

enum {
    /* A job wakes helper threads once its size, or its steps so far, show that it has this long to
     * go. Waking takes about half of that, and a burst of jobs pays it only once. */
    GAIN_NS = 100000,
    BURST_GAIN_NS = 16000,
    /* A long job calls again this often, for helpers whose CPUs have come free. */
    RECALL_NS = 1000000,
    /* About one step: the wait for the next phase, or for a program's next job. */
    SPIN_NS = 200000,
    /* A thread maps its stack and its scratch and, if it starts another, a malloc arena of 64 MiB.
     * Under `ulimit -v`, the threads after the second may take a quarter of what is left. */
    ADDRESS_ROOM_PER_THREAD = 4 * (68 << 20),
};

/* The last thread waits this long twice at most. */
#define IDLE_NS (4 * NS_PER_SECOND)

/* A run that helpers may take steps of. Thread 0 is its leader's. */
struct shared_run {
    TAILQ_ENTRY(shared_run) next;
    const struct run *run; /* NULL for a loop, which can stop after any step */
    step_function *step;
    void *context;
    int threads;
    int64_t steps, next_step;
    _Atomic int helping;
    bool thread_is_taken[MAX_THREADS];
    int leaders_cpu;
    bool leader_sleeps;
    bool is_disowned; /* this is the child of a fork */
    bool wants_help;
    int64_t started_ns, called_ns;
};

/* ---- How many threads ---- */

static akd_status check_limit(const char *name, long threads, struct failure *failure) {
    if (threads >= 0 && threads <= MAX_THREADS)
        return AKD_OK;
    return fail(failure, AKD_BAD_ARGUMENT,
                "%s is %ld, but must be from 1 to %d, or 0 for the default", name, threads,
                MAX_THREADS);
}

/* OpenMP's variable is a list, and is not akd's to complain of. */
static akd_status read_environment(int *threads, struct failure *failure) {
    const char *own = setting("AKD_THREADS"), *openmps = setting("OMP_NUM_THREADS");
    char *end = "";
    long count = own ? strtol(own, &end, 10) : 0;
    if (*end)
        return fail(failure, AKD_BAD_ARGUMENT, "AKD_THREADS is \"%s\", which is not a whole number",
                    own);
    TRY(check_limit("AKD_THREADS", count, failure));
    if (count == 0 && openmps)
        count = larger(0, smaller(strtol(openmps, NULL, 10), MAX_THREADS));
    *threads = (int)count;
    return AKD_OK;
}

static int limit_on(struct helpers *helpers, cpu_set_t *cpus) {
    if (sched_getaffinity(0, sizeof *cpus, cpus) != 0)
        CPU_ZERO(cpus);
    int chosen = helpers->chosen ? helpers->chosen : helpers->from_environment;
    if (chosen)
        return chosen;
    if (!helpers->quota)
        helpers->quota = (int)smaller(machine_cpu_quota(), MAX_THREADS);
    return (int)smaller(helpers->quota, CPU_COUNT(cpus) ? CPU_COUNT(cpus) : MAX_THREADS);
}

int helpers_limit(struct helpers *helpers) {
    return limit_on(helpers, &(cpu_set_t){0});
}

/* Takes the pool's lock and gives its threads that may be used, or gives 0 and takes none. */
static int lock_open_pool(struct helpers *helpers) {
    struct thread_pool *pool = &helpers->pool;
    cpu_set_t cpus;
    int limit = limit_on(helpers, &cpus);
    if (limit == 1)
        return 0;
    if (limit > 2)
        limit = (int)smaller(limit, 2 + machine_address_room() / ADDRESS_ROOM_PER_THREAD);
    pthread_mutex_lock(&helpers->opening);
    thread_pool_lock(pool);
    if (!helpers->jobs && (pool->count != limit || !CPU_EQUAL(&cpus, &helpers->cpus))) {
        thread_pool_close(pool);
        helpers->cpus = cpus;
        helpers->has_cached = false;
        thread_pool_open(pool, limit, &cpus);
    }
    pthread_mutex_unlock(&helpers->opening);
    int count = (int)smaller(limit, pool->count);
    if (count == 0)
        thread_pool_unlock(pool);
    return count;
}

/* ---- The pool's threads ---- */

static bool is_leaders_cpu(const struct helpers *helpers, const struct pool_thread *thread) {
    for (struct shared_run *shared = TAILQ_FIRST(&helpers->runs); shared;
         shared = TAILQ_NEXT(shared, next))
        if (pool_thread_keeps_to(thread, shared->leaders_cpu))
            return true;
    return false;
}

static struct shared_run *run_to_help(const struct helpers *helpers) {
    struct shared_run *best = NULL;
    for (struct shared_run *shared = TAILQ_FIRST(&helpers->runs); shared;
         shared = TAILQ_NEXT(shared, next))
        if (shared->next_step < shared->steps && shared->helping < shared->threads - 1 &&
            (!best || shared->helping < best->helping))
            best = shared;
    return best;
}

/* A helper keeps one thread number where it can, since that number's scratch is in its cache. */
static void help(struct helpers *helpers, struct shared_run *shared, int number) {
    int others = shared->threads - 1, thread = 1 + number % others;
    while (shared->thread_is_taken[thread])
        thread = 1 + thread % others;
    int64_t step = shared->next_step++;
    shared->thread_is_taken[thread] = true;
    shared->helping++;
    thread_pool_unlock(&helpers->pool);
    shared->step(shared->context, step, thread);
    thread_pool_lock(&helpers->pool);
    shared->thread_is_taken[thread] = false;
    if (--shared->helping == 0 && shared->leader_sleeps)
        pthread_cond_broadcast(&helpers->phase_ended);
}

static void lead_next_submission(struct helpers *helpers) {
    struct submission *submission = TAILQ_FIRST(&helpers->queue);
    TAILQ_REMOVE(&helpers->queue, submission, next);
    submission->is_queued = false;
    thread_pool_unlock(&helpers->pool);
    submission->lead(submission);
    thread_pool_lock(&helpers->pool);
    helpers->jobs--;
}

static bool is_last_thread(const struct pool_thread *thread) {
    for (int at = 0; at < thread->pool->count; at++)
        if (at != thread->number && thread->pool->threads[at].is_running)
            return false;
    return true;
}

/* Whether a thread whose idle wait has timed out may exit. */
static bool may_end(struct helpers *helpers, const struct pool_thread *thread) {
    if (!is_last_thread(thread))
        return true;
    if (atomic_exchange(&helpers->has_cached, false))
        return false;
    thread_pool_unlock(&helpers->pool);
    helpers->trim(helpers->context);
    thread_pool_lock(&helpers->pool);
    return !helpers->has_cached && TAILQ_EMPTY(&helpers->queue);
}

static void serve(struct pool_thread *thread) {
    struct thread_pool *pool = thread->pool;
    struct helpers *helpers = CONTAINER_OF(pool, struct helpers, pool);
    struct contention contention = {0};
    fesetenv(FE_DFL_ENV);
    contention_begin(&contention);
    for (bool may_spin = false; !pool->is_closing;) {
        int64_t now = clock_ns();
        bool is_free = thread->rest_until_ns <= now && !is_leaders_cpu(helpers, thread);
        struct shared_run *shared = is_free ? run_to_help(helpers) : NULL;
        if (!TAILQ_EMPTY(&helpers->queue)) {
            lead_next_submission(helpers);
            contention_begin(&contention);
        } else if (shared && contention_is_due(&contention, now)) {
            thread_pool_unlock(pool);
            int64_t rest_ns = contention_check(&contention);
            thread_pool_lock(pool);
            thread->rest_until_ns = rest_ns ? clock_ns() + rest_ns : 0;
            may_spin = true;
        } else if (shared) {
            help(helpers, shared, thread->number);
            may_spin = true;
        } else if (is_free && may_spin) {
            may_spin = pool_thread_spin(thread, SPIN_NS);
        } else if (pool_thread_sleep(thread, IDLE_NS) || !may_end(helpers, thread)) {
            contention_begin(&contention);
            may_spin = false;
        } else {
            return;
        }
    }
}

/* Has some thread look for work, on another CPU than the caller's if that can be. False if there is
 * none, and none can be started. */
static bool call_any_thread(struct thread_pool *pool) {
    struct pool_thread *best = NULL;
    int cpu = sched_getcpu(), best_merit = -1;
    bool any_is_running = false;
    for (struct pool_thread *thread = pool->threads; thread < pool->threads + pool->count;
         thread++) {
        int merit = 2 * !pool_thread_keeps_to(thread, cpu) + thread->is_running;
        any_is_running |= thread->is_running;
        if (thread->state != THREAD_WORKING && merit > best_merit)
            best = thread, best_merit = merit;
    }
    if (best && pool_thread_call(best) == 0)
        return true;
    for (int at = 0; at < pool->count; at++)
        if (pool->threads[at].is_running && pool->threads[at].state != THREAD_WORKING)
            return pool_thread_call(&pool->threads[at]) == 0;
    return any_is_running;
}

/* ---- Leading a job ---- */

int helpers_admit(struct helpers *helpers, int64_t job_ns, const struct submission *submission) {
    struct thread_pool *pool = &helpers->pool;
    /* The pool's own thread leads a submitted job, and its affinity says nothing of the limit. */
    int most = submission ? submission->threads : lock_open_pool(helpers);
    if (most == 0)
        return 1;
    if (submission)
        thread_pool_lock(pool);
    int threads = 1, cpu = sched_getcpu();
    int64_t end_ns = clock_ns() + job_ns;
    for (int at = 0; at < pool->count && threads < most; at++)
        threads += !pool_thread_keeps_to(&pool->threads[at], cpu) &&
                   pool->threads[at].rest_until_ns < end_ns;
    helpers->jobs += threads > 1;
    thread_pool_unlock(pool);
    return threads;
}

/* For a leader that is about to take a step. */
static void call_for_help(struct helpers *helpers, struct shared_run *shared) {
    int64_t now = clock_ns(), left = shared->steps - shared->next_step,
            done = shared->next_step - 1;
    if (done == 0)
        shared->started_ns = now;
    bool is_new = done == 0 || !shared->wants_help;
    shared->wants_help |= done > 0 && (now - shared->started_ns) / done * left > GAIN_NS;
    if (left == 0 || (!is_new && now - shared->called_ns < RECALL_NS))
        return;
    shared->called_ns = now;
    shared->leaders_cpu = sched_getcpu();
    if (shared->wants_help)
        thread_pool_call(&helpers->pool, smaller(left, shared->threads - 1 - shared->helping),
                         shared->leaders_cpu);
    else
        thread_pool_call_spinners(&helpers->pool);
}

static void await_helpers(struct helpers *helpers, struct shared_run *shared) {
    if (shared->helping == 0)
        return;
    thread_pool_unlock(&helpers->pool);
    for (int64_t end = clock_ns() + SPIN_NS; shared->helping > 0 && clock_ns() < end;)
        continue;
    thread_pool_lock(&helpers->pool);
    shared->leader_sleeps = true;
    while (shared->helping > 0)
        pthread_cond_wait(&helpers->phase_ended, &helpers->pool.lock);
    shared->leader_sleeps = false;
}

/* The guard is asked while the leader holds no step, since an `interrupt` may take any time. */
static akd_status lead_phase(struct helpers *helpers, struct shared_run *shared, int64_t steps,
                             const struct run_guard *guard, struct failure *failure) {
    struct thread_pool *pool = &helpers->pool;
    akd_status status = AKD_OK;
    thread_pool_lock(pool);
    shared->steps = steps;
    shared->next_step = 0;
    while (status == AKD_OK && shared->next_step < shared->steps) {
        int64_t step = shared->next_step++;
        call_for_help(helpers, shared);
        thread_pool_unlock(pool);
        shared->step(shared->context, step, 0);
        if (guard && (!shared->run || run_can_stop(shared->run)))
            status = guard->check(guard->context, failure);
        thread_pool_lock(pool);
    }
    shared->steps = 0;
    await_helpers(helpers, shared);
    if (shared->is_disowned)
        status = fail(failure, AKD_CANCELLED, "the job belongs to the parent process");
    thread_pool_unlock(pool);
    return status;
}

static void begin_sharing(struct helpers *helpers, struct shared_run *shared, int64_t least_ns) {
    shared->leaders_cpu = sched_getcpu();
    thread_pool_lock(&helpers->pool);
    bool is_in_burst = clock_ns() - helpers->latest_end_ns < SPIN_NS;
    shared->wants_help = least_ns > (is_in_burst ? BURST_GAIN_NS : GAIN_NS);
    TAILQ_INSERT_TAIL(&helpers->runs, shared, next);
    thread_pool_unlock(&helpers->pool);
}

static void end_sharing(struct helpers *helpers, struct shared_run *shared) {
    thread_pool_lock(&helpers->pool);
    if (!shared->is_disowned) {
        TAILQ_REMOVE(&helpers->runs, shared, next);
        helpers->jobs--;
    }
    helpers->latest_end_ns = clock_ns();
    thread_pool_unlock(&helpers->pool);
}

static void step_of_run(void *run, int64_t index, int thread) {
    run_step(run, index, thread);
}

akd_status helpers_run(struct helpers *helpers, struct run *run, const struct run_guard *guard,
                       struct failure *failure) {
    struct shared_run shared = {
        .run = run, .step = step_of_run, .context = run, .threads = run->backend->threads};
    begin_sharing(helpers, &shared, job_least_ns(run->job));
    int64_t steps;
    akd_status status = run_advance(run, &steps, failure);
    while (status == AKD_OK && steps > 0) {
        status = lead_phase(helpers, &shared, steps, guard, failure);
        if (status == AKD_OK)
            status = run_advance(run, &steps, failure);
    }
    end_sharing(helpers, &shared);
    return status;
}

akd_status helpers_loop(struct helpers *helpers, const struct step_loop *loop,
                        const struct run_guard *guard, struct failure *failure) {
    int threads = loop->steps > 1 ? helpers_admit(helpers, loop->least_ns, NULL) : 1;
    if (threads == 1) {
        for (int64_t index = 0; index < loop->steps; index++) {
            loop->step(loop->context, index, 0);
            TRY(guard->check(guard->context, failure));
        }
        return AKD_OK;
    }
    struct shared_run shared = {.step = loop->step, .context = loop->context, .threads = threads};
    begin_sharing(helpers, &shared, loop->least_ns);
    akd_status status = lead_phase(helpers, &shared, loop->steps, guard, failure);
    end_sharing(helpers, &shared);
    return status;
}

/* ---- Submitted jobs, and caches ---- */

bool helpers_submit(struct helpers *helpers, struct submission *submission) {
    submission->threads = lock_open_pool(helpers);
    if (submission->threads == 0)
        return false;
    bool has_thread = submission->is_queued = call_any_thread(&helpers->pool);
    if (has_thread) {
        TAILQ_INSERT_TAIL(&helpers->queue, submission, next);
        helpers->first_deadline_ns = smaller(helpers->first_deadline_ns, submission->deadline_ns);
        helpers->jobs++;
    }
    thread_pool_unlock(&helpers->pool);
    return has_thread;
}

static void dequeue_unstarted(struct helpers *helpers, struct submission *submission) {
    TAILQ_REMOVE(&helpers->queue, submission, next);
    submission->is_queued = false;
    helpers->jobs--;
}

bool helpers_withdraw(struct helpers *helpers, struct submission *submission) {
    thread_pool_lock(&helpers->pool);
    bool was_queued = submission->is_queued;
    if (was_queued)
        dequeue_unstarted(helpers, submission);
    thread_pool_unlock(&helpers->pool);
    return was_queued;
}

void helpers_end_overdue(struct helpers *helpers, int64_t now_ns) {
    if (now_ns < helpers->first_deadline_ns)
        return;
    TAILQ_HEAD(, submission) overdue = TAILQ_HEAD_INITIALIZER(overdue);
    struct submission *each, *following;
    int64_t first_ns = NO_DEADLINE;
    thread_pool_lock(&helpers->pool);
    for (each = TAILQ_FIRST(&helpers->queue); each; each = following) {
        following = TAILQ_NEXT(each, next);
        if (now_ns < each->deadline_ns) {
            first_ns = smaller(first_ns, each->deadline_ns);
        } else {
            dequeue_unstarted(helpers, each);
            TAILQ_INSERT_TAIL(&overdue, each, next);
        }
    }
    helpers->first_deadline_ns = first_ns;
    thread_pool_unlock(&helpers->pool);
    /* A job that has ended may be freed at once. */
    for (each = TAILQ_FIRST(&overdue); each; each = following) {
        following = TAILQ_NEXT(each, next);
        each->lead(each);
    }
}

bool helpers_note_cached(struct helpers *helpers) {
    if (helpers->has_cached)
        return true;
    struct thread_pool *pool = &helpers->pool;
    thread_pool_lock(pool);
    bool has_thread = false;
    for (int at = 0; at < pool->count; at++)
        has_thread |= pool->threads[at].is_running && !pool->is_closing;
    if (!has_thread) {
        thread_pool_unlock(pool);
        if (!lock_open_pool(helpers))
            return false;
        has_thread = pool->alive > 0 || call_any_thread(pool);
    }
    helpers->has_cached = has_thread;
    thread_pool_unlock(pool);
    return has_thread;
}

/* ---- The start, the end, and fork ---- */

akd_status helpers_init(struct helpers *helpers, int threads, void (*trim)(void *context),
                        void *context, struct failure *failure) {
    *helpers = (struct helpers){.chosen = threads,
                                .trim = trim,
                                .context = context,
                                .first_deadline_ns = NO_DEADLINE,
                                .opening = PTHREAD_MUTEX_INITIALIZER,
                                .phase_ended = PTHREAD_COND_INITIALIZER};
    thread_pool_init(&helpers->pool, serve, true);
    TAILQ_INIT(&helpers->runs);
    TAILQ_INIT(&helpers->queue);
    TRY(check_limit("threads", threads, failure));
    return read_environment(&helpers->from_environment, failure);
}

/* With `opening` held. Nothing would be left to give the caches back later. */
static void close_if_idle(struct helpers *helpers) {
    thread_pool_lock(&helpers->pool);
    bool is_idle = helpers->jobs == 0 && helpers->pool.alive > 0;
    if (is_idle) {
        thread_pool_close(&helpers->pool);
        helpers->has_cached = false;
    }
    thread_pool_unlock(&helpers->pool);
    if (is_idle)
        helpers->trim(helpers->context);
}

void helpers_stop(struct helpers *helpers) {
    pthread_mutex_lock(&helpers->opening);
    thread_pool_lock(&helpers->pool);
    thread_pool_close(&helpers->pool);
    thread_pool_unlock(&helpers->pool);
    pthread_mutex_unlock(&helpers->opening);
}

akd_status helpers_set_limit(struct helpers *helpers, int threads, struct failure *failure) {
    TRY(check_limit("threads", threads, failure));
    helpers->chosen = threads;
    pthread_mutex_lock(&helpers->opening);
    if (helpers_limit(helpers) == 1)
        close_if_idle(helpers);
    pthread_mutex_unlock(&helpers->opening);
    return AKD_OK;
}

void helpers_before_fork(struct helpers *helpers) {
    pthread_mutex_lock(&helpers->opening);
    close_if_idle(helpers);
}

void helpers_after_fork(struct helpers *helpers, bool in_child) {
    if (in_child) {
        /* The thread that forked may be leading one, from within its `interrupt`. */
        for (struct shared_run *shared; (shared = TAILQ_FIRST(&helpers->runs));) {
            TAILQ_REMOVE(&helpers->runs, shared, next);
            shared->is_disowned = true;
            shared->steps = 0;
            shared->helping = 0;
        }
        for (struct submission *queued; (queued = TAILQ_FIRST(&helpers->queue));) {
            TAILQ_REMOVE(&helpers->queue, queued, next);
            queued->is_queued = false;
        }
        helpers->jobs = 0;
        helpers->quota = 0;
        helpers->has_cached = false;
        helpers->phase_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
        thread_pool_forget(&helpers->pool);
    }
    thread_pool_unlock(&helpers->pool);
    pthread_mutex_unlock(&helpers->opening);
}
