#include "thread_pool.h"

#include "core/placement.h"
#include "test_daemon.h"

enum {
    /* Far more than one thread wakes. */
    THREADS = 37
};

static int tickets, cpus_of_thread[CPU_SETSIZE + 1];
static pthread_barrier_t meetings[THREADS + 1], *meeting;

static int allowed_cpus(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

/* A thread that takes a ticket does nothing more until every ticket is taken. With no ticket, some
 * spin, some sleep and some end. */
static void meet(struct pool_thread *thread) {
    struct thread_pool *pool = thread->pool;
    cpus_of_thread[thread->number] = allowed_cpus();
    for (bool may_spin = true; !pool->is_closing;) {
        if (tickets > 0) {
            tickets--;
            pthread_barrier_t *own = meeting;
            thread_pool_unlock(pool);
            pthread_barrier_wait(own);
            thread_pool_lock(pool);
        } else if (thread->number % 3 == 0 && may_spin) {
            may_spin = pool_thread_spin(thread, 1000);
        } else if (!(may_spin = pool_thread_sleep(thread, thread->number % 3 == 1 ? 1000 : 0))) {
            return;
        }
    }
}

static void close_pool(struct thread_pool *pool) {
    thread_pool_lock(pool);
    thread_pool_close(pool);
    thread_pool_unlock(pool);
}

TEST(a_call_brings_as_many_threads_as_it_asks_for) {
    struct thread_pool pool;
    thread_pool_init(&pool, meet, true);
    ck_assert(thread_pool_open(&pool, THREADS, NULL));
    for (int wanted = 1; wanted <= THREADS; wanted++) {
        thread_pool_lock(&pool);
        meeting = &meetings[wanted];
        pthread_barrier_init(meeting, NULL, (unsigned)wanted + 1);
        tickets = wanted;
        thread_pool_call(&pool, wanted, -1);
        thread_pool_unlock(&pool);
        pthread_barrier_wait(meeting);
    }
    close_pool(&pool);
    ck_assert_int_eq(tickets, 0);
}

TEST(new_threads_do_not_inherit_the_cpu_that_the_loop_is_kept_to) {
    int cpus = allowed_cpus();
    placement_keep_loop_to_cpu(sched_getcpu());
    ck_assert_int_eq(allowed_cpus(), 1);
    struct thread_pool pool;
    thread_pool_init(&pool, meet, false);
    ck_assert(thread_pool_open(&pool, 1, NULL));
    thread_pool_lock(&pool);
    placement_begin_spawning();
    ck_assert_int_eq(pool_thread_call(&pool.threads[0]), 0);
    placement_end_spawning();
    thread_pool_unlock(&pool);
    close_pool(&pool);
    ck_assert_int_eq(cpus_of_thread[0], cpus);
}
