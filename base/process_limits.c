#include "process_limits.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "counts.h"
#include "machine.h"

enum {
    /* Linux's usual limit. More is of no use to akd's threads. */
    AMPLE_STACK_BYTES = 8 << 20,
    NICE_VALUES = 20
};

static const struct {
    enum process_limit limit;
    __rlimit_resource_t resource;
} resources[] = {{LIMIT_ADDRESS_SPACE, RLIMIT_AS},     {LIMIT_DATA, RLIMIT_DATA},
                 {LIMIT_CPU_TIME, RLIMIT_CPU},         {LIMIT_FILE_SIZE, RLIMIT_FSIZE},
                 {LIMIT_DESCRIPTORS, RLIMIT_NOFILE},   {LIMIT_PROCESSES, RLIMIT_NPROC},
                 {LIMIT_LOCKED_MEMORY, RLIMIT_MEMLOCK}};

static struct rlimit limit_on(__rlimit_resource_t resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit;
}

void process_limits_shed(void) {
    for (size_t at = 0; at < sizeof resources / sizeof *resources; at++) {
        rlim_t hard = limit_on(resources[at].resource).rlim_max;
        setrlimit(resources[at].resource, &(struct rlimit){hard, hard});
    }
}

static uint64_t priority(void) {
    if ((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_IDLE)
        return 0;
    /* A child may not inherit a nice value below 0. */
    return (uint64_t)(NICE_VALUES - larger(getpriority(PRIO_PROCESS, 0), 0));
}

struct process_limits process_limits_measure(void) {
    /* Threads' stacks are sized by the soft limit, before a program can raise it. */
    rlim_t stack = limit_on(RLIMIT_STACK).rlim_cur;
    struct process_limits limits = {{
        [LIMIT_STACK] = stack < AMPLE_STACK_BYTES ? stack : AMPLE_STACK_BYTES,
        [LIMIT_MEMORY] = machine_memory_bytes(),
        [LIMIT_PRIORITY] = priority(),
        [LIMIT_CPUS] = (uint64_t)machine_threads(),
    }};
    for (size_t at = 0; at < sizeof resources / sizeof *resources; at++)
        limits.values[resources[at].limit] = limit_on(resources[at].resource).rlim_max;
    return limits;
}

struct process_limits process_limits_none(void) {
    struct process_limits limits;
    memset(&limits, 0xff, sizeof limits);
    return limits;
}

/* Under `ulimit -f 0` the file stays empty, which reads as the tightest limits of all. */
void process_limits_record(const struct process_limits *limits, int lock_file) {
    if (ftruncate(lock_file, 0) == 0)
        (void)!pwrite(lock_file, limits, sizeof *limits, 0);
}

bool process_limits_beat_record(const struct sockaddr_un *address) {
    char path[sizeof *address + sizeof LOCK_FILE_SUFFIX];
    snprintf(path, sizeof path, "%s" LOCK_FILE_SUFFIX, address->sun_path);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return false;
    struct process_limits recorded = {{0}};
    bool is_read = read(file, &recorded, sizeof recorded) >= 0;
    close(file);
    struct process_limits own = process_limits_measure();
    for (int at = 0; is_read && at < LIMIT_COUNT; at++)
        if (own.values[at] != recorded.values[at])
            return own.values[at] > recorded.values[at];
    return false;
}
