/* Detects whether another thread wants the CPU that a helper thread is on.
 *
 * Between steps, a helper yields. It then compares the wall time that has passed with the CPU time
 * that it was given. If much is missing, it sleeps, with exponential backoff until it has had the
 * CPU to itself for a while. This needs no view of other processes, so it works in a container or a
 * cpuset too. */
#ifndef AKD_CONTENTION_H
#define AKD_CONTENTION_H

#include <stdbool.h>
#include <stdint.h>

/* For one thread. It starts as zeros. */
struct contention {
    int64_t since_ns, cpu_ns; /* the two clocks, when last read */
    int64_t due_ns;
    int64_t rest_ns;        /* the latest */
    int64_t undisturbed_ns; /* CPU time since then */
};

/* Call it after each sleep, so that the sleep does not count as lost CPU time. A check is then
 * due. */
void contention_begin(struct contention *contention);

static inline bool contention_is_due(const struct contention *contention, int64_t now_ns) {
    return now_ns >= contention->due_ns;
}

/* May yield the CPU. Gives how long to rest, or 0. */
int64_t contention_check(struct contention *contention);

#endif
