#include "thread_pool.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"

enum {
    /* On other CPUs, before a thread gets on with its own work. */
    WAKES_PER_THREAD = 3,
    /* The lock is held for well under this, and to sleep on it would cost ten times as much. */
    LOCK_SPIN_NS = 4000,
    /* A step needs about 100 KiB. The usual 8 MiB each would count against `ulimit -v`. */
    GUEST_STACK_BYTES = 1 << 20,
    /* Before a thread that could not be started is tried again. */
    RETRY_NS = 100 * NS_PER_MS,
};

void thread_pool_init(struct thread_pool *pool, void (*serve)(struct pool_thread *thread),
                      bool is_guest) {
    *pool = (struct thread_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .serve = serve,
                                 .is_guest = is_guest,
                                 .spared_cpu = -1,
                                 .emptied = PTHREAD_COND_INITIALIZER};
}

void thread_pool_lock(struct thread_pool *pool) {
    if (pthread_mutex_trylock(&pool->lock) == 0)
        return;
    for (int64_t end = clock_ns() + LOCK_SPIN_NS; clock_ns() < end;)
        if (pthread_mutex_trylock(&pool->lock) == 0)
            return;
    pthread_mutex_lock(&pool->lock);
}

/* ---- A thread's start and end ---- */

static void count_out(struct pool_thread *thread) {
    thread->state = THREAD_ABSENT;
    if (--thread->pool->alive == 0)
        pthread_cond_broadcast(&thread->pool->emptied);
}

static void *run_thread(void *context) {
    struct pool_thread *thread = context;
    struct thread_pool *pool = thread->pool;
    pthread_setname_np(pthread_self(), "akd-pool");
    thread_pool_lock(pool);
    thread->id = pthread_self();
    thread->is_running = true;
    pool->serve(thread);
    /* Only thread_pool_close joins. */
    thread->is_running = pool->is_closing;
    if (!thread->is_running)
        pthread_detach(thread->id);
    count_out(thread);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static int create(struct pool_thread *thread, bool keeps_to_cpus) {
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    if (keeps_to_cpus)
        pthread_attr_setaffinity_np(&attributes, sizeof thread->cpus, &thread->cpus);
    if (thread->pool->is_guest)
        pthread_attr_setstacksize(&attributes, GUEST_STACK_BYTES);
    error = pthread_create(&(pthread_t){0}, &attributes, run_thread, thread);
    pthread_attr_destroy(&attributes);
    return error;
}

/* A fault is the thread's own, and blocking it would pass over the process's handler. */
static void block_signals(sigset_t *before) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t at = 0; at < sizeof faults / sizeof *faults; at++)
        sigdelset(&blocked, faults[at]);
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

/* Needs no lock. Gives an errno, or 0. */
static int start(struct pool_thread *thread) {
    bool is_guest = thread->pool->is_guest, has_cpus = CPU_COUNT(&thread->cpus) > 0;
    sigset_t before;
    if (is_guest)
        block_signals(&before);
    int error = create(thread, has_cpus);
    /* A sandbox may forbid an affinity. */
    if (error && error != EAGAIN && has_cpus)
        error = create(thread, false);
    if (is_guest)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static void give_up_starting(struct pool_thread *thread) {
    thread->rest_until_ns = clock_ns() + RETRY_NS;
    count_out(thread);
}

/* ---- Waking ---- */

/* A thread that is counted as working, and has yet to be told. */
struct wake {
    struct pool_thread *thread;
    bool is_start;
};

static bool is_dormant(const struct pool_thread *thread) {
    return thread->state == THREAD_ASLEEP || thread->state == THREAD_ABSENT;
}

static struct wake claim(struct pool_thread *thread) {
    bool is_start = atomic_exchange(&thread->state, THREAD_WORKING) == THREAD_ABSENT;
    thread->pool->alive += is_start;
    return (struct wake){thread, is_start};
}

static int deliver(struct wake wake) {
    if (wake.is_start)
        return start(wake.thread);
    sem_post(&wake.thread->wake);
    return 0;
}

bool pool_thread_keeps_to(const struct pool_thread *thread, int cpu) {
    return cpu >= 0 && CPU_ISSET((size_t)cpu, &thread->cpus);
}

static struct pool_thread *thread_on(const struct thread_pool *pool, int cpu) {
    for (int at = 0; at < pool->count; at++)
        if (pool_thread_keeps_to(&pool->threads[at], cpu))
            return &pool->threads[at];
    return NULL;
}

static bool may_wake(const struct pool_thread *thread) {
    return thread && is_dormant(thread) &&
           !pool_thread_keeps_to(thread, thread->pool->spared_cpu) &&
           (!thread->rest_until_ns || thread->rest_until_ns <= clock_ns());
}

/* The thread on this CPU is the first choice, since the daemon's loop is about to leave it idle. */
static int claim_owed(struct thread_pool *pool, struct wake wakes[1 + WAKES_PER_THREAD]) {
    int count = 0;
    struct pool_thread *nearest = thread_on(pool, sched_getcpu());
    if (may_wake(nearest))
        wakes[count++] = claim(nearest);
    int most = count + WAKES_PER_THREAD;
    for (int at = 0; count < pool->owed_wakes && count < most && at < pool->count; at++)
        if (may_wake(&pool->threads[at]))
            wakes[count++] = claim(&pool->threads[at]);
    pool->owed_wakes = count < most ? 0 : pool->owed_wakes - count;
    return count;
}

/* The nearest thread is woken last, in case it takes over at once. */
void thread_pool_unlock(struct thread_pool *pool) {
    struct wake wakes[1 + WAKES_PER_THREAD];
    int count = pool->owed_wakes > 0 && !pool->is_closing ? claim_owed(pool, wakes) : 0;
    pthread_mutex_unlock(&pool->lock);
    while (count-- > 0) {
        if (deliver(wakes[count]) == 0)
            continue;
        pthread_mutex_lock(&pool->lock);
        give_up_starting(wakes[count].thread);
        pthread_mutex_unlock(&pool->lock);
    }
}

/* Gives how many more are wanted. */
static int64_t call_spinners(struct thread_pool *pool, int64_t count) {
    for (int at = 0; count > 0 && at < pool->count; at++) {
        if (pool->threads[at].state == THREAD_SPINNING) {
            atomic_store_explicit(&pool->threads[at].state, THREAD_WORKING, memory_order_relaxed);
            count--;
        }
    }
    return count;
}

void thread_pool_call(struct thread_pool *pool, int64_t count, int spared_cpu) {
    int64_t owed = pool->owed_wakes + call_spinners(pool, count);
    pool->owed_wakes = owed < pool->count ? (int)owed : pool->count;
    pool->spared_cpu = spared_cpu;
}

void thread_pool_call_spinners(struct thread_pool *pool) {
    call_spinners(pool, pool->count);
}

bool thread_pool_is_awake_on(const struct thread_pool *pool, int cpu) {
    const struct pool_thread *thread = thread_on(pool, cpu);
    return thread && !is_dormant(thread);
}

int pool_thread_call(struct pool_thread *thread) {
    if (!is_dormant(thread)) {
        thread->state = THREAD_WORKING;
        return 0;
    }
    int error = deliver(claim(thread));
    if (error)
        give_up_starting(thread);
    thread->is_running = !error;
    return error;
}

/* ---- Waiting ---- */

bool pool_thread_spin(struct pool_thread *thread, int64_t longest_ns) {
    thread->state = THREAD_SPINNING;
    thread_pool_unlock(thread->pool);
    for (int64_t end = clock_ns() + longest_ns;
         thread->state == THREAD_SPINNING && clock_ns() < end;)
        continue;
    thread_pool_lock(thread->pool);
    return atomic_exchange(&thread->state, THREAD_WORKING) == THREAD_WORKING;
}

bool pool_thread_sleep(struct pool_thread *thread, int64_t longest_ns) {
    /* Before glibc 2.30, a semaphore waits only by the wall clock. If that is set, an idle thread
     * ends a little sooner or later. */
    struct timespec now = {0};
    if (longest_ns)
        clock_gettime(CLOCK_REALTIME, &now);
    struct timespec deadline = timespec_of(now.tv_sec * NS_PER_SECOND + now.tv_nsec + longest_ns);
    thread->state = THREAD_ASLEEP;
    thread_pool_unlock(thread->pool);
    long outcome = TEMP_FAILURE_RETRY(longest_ns ? sem_timedwait(&thread->wake, &deadline)
                                                 : sem_wait(&thread->wake));
    thread_pool_lock(thread->pool);
    bool was_called = atomic_exchange(&thread->state, THREAD_WORKING) == THREAD_WORKING;
    /* A wake that came as the time ran out is on its way, and must find the thread still there. */
    if (was_called && outcome != 0)
        TEMP_FAILURE_RETRY(sem_wait(&thread->wake));
    return was_called;
}

/* ---- The whole pool ---- */

static void share_out(struct thread_pool *pool, const cpu_set_t *cpus) {
    for (int cpu = 0, turn = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET((size_t)cpu, cpus))
            continue;
        struct pool_thread *thread = &pool->threads[turn % pool->count];
        CPU_SET((size_t)cpu, &thread->cpus);
        thread->cpu = turn++ < pool->count ? cpu : -1;
    }
}

bool thread_pool_open(struct thread_pool *pool, int count, const cpu_set_t *cpus) {
    pool->threads =
        aligned_alloc(_Alignof(struct pool_thread), (size_t)count * sizeof *pool->threads);
    if (!pool->threads)
        return false;
    pool->count = count;
    for (int at = 0; at < count; at++) {
        pool->threads[at] = (struct pool_thread){.number = at, .cpu = -1, .pool = pool};
        sem_init(&pool->threads[at].wake, 0, 0);
    }
    if (cpus && CPU_COUNT(cpus) >= count)
        share_out(pool, cpus);
    return true;
}

void thread_pool_forget(struct thread_pool *pool) {
    free(pool->threads);
    pool->threads = NULL;
    pool->count = pool->alive = pool->owed_wakes = 0;
    pool->is_closing = false;
    pool->emptied = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

void thread_pool_close(struct thread_pool *pool) {
    pool->is_closing = true;
    for (int at = 0; at < pool->count; at++)
        if (pool->threads[at].state != THREAD_ABSENT)
            pool_thread_call(&pool->threads[at]);
    while (pool->alive > 0)
        pthread_cond_wait(&pool->emptied, &pool->lock);
    for (int at = 0; at < pool->count; at++)
        if (pool->threads[at].is_running)
            pthread_join(pool->threads[at].id, NULL);
    thread_pool_forget(pool);
}
