#include "contention.h"

#include <sched.h>

#include "clock.h"
#include "counts.h"

enum {
    /* A check is two system calls. Made this often, it comes before the scheduler would take the
     * CPU in the middle of a step. */
    CHECK_PERIOD_NS = 400000,
    /* More than an interrupt or a kernel thread takes, and less than a busy thread's time slice. */
    LOSS_NS = 500000,
    FIRST_REST_NS = 1000000,
    LONGEST_REST_NS = 128000000,
    /* Longer than a time slice. */
    BACKOFF_RESET_NS = 5000000,
};

static int64_t thread_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

void contention_begin(struct contention *contention) {
    contention->cpu_ns = thread_cpu_ns();
    contention->since_ns = contention->due_ns = clock_ns();
}

int64_t contention_check(struct contention *contention) {
    sched_yield();
    int64_t since = contention->since_ns, cpu = contention->cpu_ns;
    contention_begin(contention);
    contention->due_ns += CHECK_PERIOD_NS;
    int64_t used = contention->cpu_ns - cpu;
    if (contention->since_ns - since - used < LOSS_NS) {
        contention->undisturbed_ns += used;
        return 0;
    }
    int64_t longer = contention->undisturbed_ns < BACKOFF_RESET_NS ? 2 * contention->rest_ns : 0;
    contention->undisturbed_ns = 0;
    return contention->rest_ns = larger(FIRST_REST_NS, smaller(longer, LONGEST_REST_NS));
}
