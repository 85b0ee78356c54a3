#include "parallel.h"

#include <stdatomic.h>

#include "clock.h"
#include "counts.h"
#include "thread_pool.h"

enum {
    /* Longer than the usual pause between two loops, and than it takes to sleep and be woken. */
    SPIN_NS = 100000
};

static int thread_count = 1;
static struct thread_pool pool;

/* Under the pool's lock. */
static struct {
    void (*task)(void *context, int64_t index);
    void *context;
    int64_t next, count;
    _Atomic int64_t unfinished;
    pthread_cond_t finished;
} loop = {.finished = PTHREAD_COND_INITIALIZER};

void parallel_set_threads(int count) {
    thread_count = (int)smaller(larger(count, 1), CPU_SETSIZE);
}

int parallel_threads(void) {
    return thread_count;
}

static void run_tasks(void) {
    while (loop.next < loop.count) {
        int64_t index = loop.next++;
        thread_pool_unlock(&pool);
        loop.task(loop.context, index);
        thread_pool_lock(&pool);
        if (--loop.unfinished == 0)
            pthread_cond_signal(&loop.finished);
    }
}

static void serve(struct pool_thread *thread) {
    while (!pool.is_closing) {
        run_tasks();
        if (!pool_thread_spin(thread, SPIN_NS) && loop.next == loop.count)
            pool_thread_sleep(thread, 0);
    }
}

/* If it cannot be opened, it has no threads, and the caller does all the work. */
static void lock_open_pool(void) {
    if (!pool.serve)
        thread_pool_init(&pool, serve, true);
    thread_pool_lock(&pool);
    cpu_set_t cpus;
    if (!pool.threads)
        thread_pool_open(&pool, thread_count,
                         sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? &cpus : NULL);
}

void parallel_for(int64_t count, void (*task)(void *context, int64_t index), void *context) {
    if (count <= 1 || thread_count == 1) {
        for (int64_t index = 0; index < count; index++)
            task(context, index);
        return;
    }
    lock_open_pool();
    loop.task = task;
    loop.context = context;
    loop.next = 0;
    loop.unfinished = loop.count = count;
    thread_pool_call(&pool, smaller(count, thread_count) - 1, sched_getcpu());
    run_tasks();
    thread_pool_unlock(&pool);

    for (int64_t end = clock_ns() + SPIN_NS; loop.unfinished > 0 && clock_ns() < end;)
        continue;
    thread_pool_lock(&pool);
    while (loop.unfinished > 0)
        pthread_cond_wait(&loop.finished, &pool.lock);
    thread_pool_unlock(&pool);
}
