#include "core/placement.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool keep_to_cpu(pid_t thread, int cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    return sched_setaffinity(thread, sizeof only, &only) == 0;
}

static struct {
    pthread_mutex_t lock;
    _Atomic int cpu;   /* that it is kept to, or -1 */
    cpu_set_t allowed; /* before that */
} loop = {.lock = PTHREAD_MUTEX_INITIALIZER, .cpu = -1};

static void place_loop(int cpu) {
    pid_t thread = getpid();
    if (cpu == loop.cpu ||
        (loop.cpu < 0 && sched_getaffinity(thread, sizeof loop.allowed, &loop.allowed) != 0))
        return;
    if (cpu < 0 ? sched_setaffinity(thread, sizeof loop.allowed, &loop.allowed) == 0
                : keep_to_cpu(thread, cpu))
        loop.cpu = cpu;
}

/* Placement only affects speed, so it is skipped if the lock is taken. */
void placement_keep_loop_to_cpu(int cpu) {
    if (cpu == loop.cpu || pthread_mutex_trylock(&loop.lock) != 0)
        return;
    place_loop(cpu);
    pthread_mutex_unlock(&loop.lock);
}

void placement_begin_spawning(void) {
    pthread_mutex_lock(&loop.lock);
    place_loop(-1);
}

void placement_end_spawning(void) {
    pthread_mutex_unlock(&loop.lock);
}

/* From Linux 6.12 a short slice lets a thread go first. Older kernels ignore it. Threads and
 * processes that this one starts go back to the usual, unless that would also cost them a nice
 * value below 0, which they may have no right to take again. */
static void set_slice(uint64_t ns) {
    enum {
        RESET_ON_FORK = 1
    };
    int nice = getpriority(PRIO_PROCESS, 0);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {sizeof attributes, SCHED_OTHER, nice < 0 ? 0 : RESET_ON_FORK, nice,
                    .runtime = ns};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

enum {
    SHORTEST_SLICE_NS = 100000 /* that Linux allows */
};

void placement_hasten_thread(void) {
    set_slice(SHORTEST_SLICE_NS);
}

void placement_shorten_slice(void) {
    set_slice(SHORTEST_SLICE_NS * 5 / 4);
}
