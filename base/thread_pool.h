/* A thread pool: its lock, and how its threads start, wait, are woken and end. Its owner keeps the
 * queue of work. The daemon has one for each device, and libakd one for each client.
 *
 * To wake a thread on another CPU takes an interrupt, which on a virtual machine costs the waker
 * 8 µs and the sleeper 20, against 2 on the same CPU. So a thread spins while work is near, nobody
 * is woken with the lock held, and those who are woken share the waking of the rest. */
#ifndef AKD_THREAD_POOL_H
#define AKD_THREAD_POOL_H

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

enum thread_state {
    THREAD_ABSENT,  /* yet to start, or ended: to wake it is to start it */
    THREAD_WORKING, /* or about to look for work */
    THREAD_SPINNING,
    THREAD_ASLEEP
};

struct pool_thread {
    _Alignas(64) _Atomic enum thread_state state;
    int number;
    /* Left to itself, the kernel often wakes two threads on one CPU, and takes milliseconds to part
     * them. So a thread keeps to these CPUs, unless there are none. */
    cpu_set_t cpus;
    int cpu;               /* the only one of them, or -1 */
    int64_t rest_until_ns; /* thread_pool_call passes it over until then */
    struct thread_pool *pool;
    bool is_running; /* false too while it is being started, which may fail */
    pthread_t id;
    sem_t wake;
};

struct thread_pool {
    pthread_mutex_t lock;
    /* Runs with the lock held, until `is_closing`. If it returns sooner, its thread ends. */
    void (*serve)(struct pool_thread *thread);
    /* The pool lives in a user's process, so its threads take no signals and have small stacks. */
    bool is_guest;

    bool is_closing;
    int count, alive;
    int owed_wakes; /* for whoever next releases the lock */
    int spared_cpu; /* where the thread that is owed them goes on working, or -1 */
    pthread_cond_t emptied;
    struct pool_thread *threads;
};

void thread_pool_init(struct thread_pool *pool, void (*serve)(struct pool_thread *thread),
                      bool is_guest);
void thread_pool_lock(struct thread_pool *pool);
void thread_pool_unlock(struct thread_pool *pool);

/* The rest need the lock. */

/* Makes room for `count` threads, and starts none. They get equal shares of `cpus`, unless that is
 * NULL or has too few. False for want of memory. */
bool thread_pool_open(struct thread_pool *pool, int count, const cpu_set_t *cpus);
/* Releases the lock until every thread has ended. The pool may then be opened again. */
void thread_pool_close(struct thread_pool *pool);
/* Closes it in the child of a fork, which has none of the threads. */
void thread_pool_forget(struct thread_pool *pool);

/* Has so many idle threads look for work, as far as they can be started. None is woken that keeps
 * to `spared_cpu`, which may be -1. */
void thread_pool_call(struct thread_pool *pool, int64_t count, int spared_cpu);
void thread_pool_call_spinners(struct thread_pool *pool);
bool thread_pool_is_awake_on(const struct thread_pool *pool, int cpu);

/* Has this thread look for work, at once. Gives an errno if it cannot be started, or else 0. */
int pool_thread_call(struct pool_thread *thread);
bool pool_thread_keeps_to(const struct pool_thread *thread, int cpu);

/* These release the lock until the thread is called. False if the time ran out first. A sleep with
 * a `longest_ns` of 0 has no limit. */
bool pool_thread_spin(struct pool_thread *thread, int64_t longest_ns);
bool pool_thread_sleep(struct pool_thread *thread, int64_t longest_ns);

#endif
