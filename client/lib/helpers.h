/* The threads that help a client's jobs on `local`.
 *
 * A job has one leader: the caller's thread or, if it was submitted, one of the pool's. The leader
 * plans it, takes steps and moves it from phase to phase. Helpers only take steps, and only while
 * nothing else wants their CPUs. So one that is descheduled delays just the step that it holds.
 *
 * Threads start when they are first needed, and end when idle. The last gives the caches back. */
#ifndef AKD_HELPERS_H
#define AKD_HELPERS_H

#include <sys/queue.h>

#include "run.h"
#include "thread_pool.h"

enum {
    MAX_THREADS = CPU_SETSIZE
};

/* A submitted job, until a thread takes it. */
struct submission {
    TAILQ_ENTRY(submission) next;
    bool is_queued;
    int threads; /* the limit when it was submitted */
    int64_t deadline_ns;
    /* Runs on that thread, with no lock. Past the deadline, it must end the job at once. */
    void (*lead)(struct submission *submission);
};

struct shared_run;

struct helpers {
    _Atomic int chosen; /* by the user, or 0 */
    int from_environment;
    _Atomic int quota;       /* the cgroup's CPUs, or 0 until they are needed */
    _Atomic bool has_cached; /* since the last thread to end looked */
    void (*trim)(void *context);
    void *context;

    pthread_mutex_t opening; /* held to open or close the pool, and taken before its lock */
    struct thread_pool pool; /* whose lock guards the rest */
    cpu_set_t cpus;          /* that it was opened on */
    int jobs;                /* that have been admitted or submitted, and have not ended */
    TAILQ_HEAD(, shared_run) runs;
    int64_t latest_end_ns; /* of one of those */
    TAILQ_HEAD(, submission) queue;
    _Atomic int64_t first_deadline_ns; /* none in the queue is earlier */
    pthread_cond_t phase_ended;
};

/* `threads` is 0 for the default. */
akd_status helpers_init(struct helpers *helpers, int threads, void (*trim)(void *context),
                        void *context, struct failure *failure);
akd_status helpers_set_limit(struct helpers *helpers, int threads, struct failure *failure);
/* The most threads that a job of the calling thread may use, that thread included. */
int helpers_limit(struct helpers *helpers);
/* Ends the threads, once no job is left. */
void helpers_stop(struct helpers *helpers);

/* How many threads to plan a job of about that length for. If it is more than 1, helpers_run must
 * follow. `submission` is NULL for a blocking call. */
int helpers_admit(struct helpers *helpers, int64_t job_ns, const struct submission *submission);
/* Leads a run to its end, as run_phases does alone. */
akd_status helpers_run(struct helpers *helpers, struct run *run, const struct run_guard *guard,
                       struct failure *failure);

typedef void step_function(void *context, int64_t index, int thread);

/* Steps of libakd's own that belong to no job, and that may run at once. */
struct step_loop {
    step_function *step;
    void *context;
    int64_t steps;
    int64_t least_ns; /* that they would take on one thread */
};

/* Admits the loop, and leads it to its end. The guard is asked after each of the leader's steps. */
akd_status helpers_loop(struct helpers *helpers, const struct step_loop *loop,
                        const struct run_guard *guard, struct failure *failure);

/* False if there can be no thread for it. */
bool helpers_submit(struct helpers *helpers, struct submission *submission);
/* False if a thread has taken it. */
bool helpers_withdraw(struct helpers *helpers, struct submission *submission);
/* Ends the queued jobs that are past their deadlines. A job stays queued only while every thread
 * leads another, so those leaders call this between their steps. */
void helpers_end_overdue(struct helpers *helpers, int64_t now_ns);

/* Makes sure that `trim` is called within ten seconds of the last such note. False if no thread can
 * be started for that. */
bool helpers_note_cached(struct helpers *helpers);

/* The first ends the threads if it can, since a process that has none is safer to fork. Between the
 * two, the caller takes the pool's lock. */
void helpers_before_fork(struct helpers *helpers);
void helpers_after_fork(struct helpers *helpers, bool in_child);

#endif
