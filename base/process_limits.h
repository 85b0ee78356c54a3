/* The limits that a daemon inherits from the client that starts it, and cannot shed. It records
 * them in the lock file beside its socket, so that a freer client knows to start a successor. */
#ifndef AKD_PROCESS_LIMITS_H
#define AKD_PROCESS_LIMITS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

#define LOCK_FILE_SUFFIX ".lock"

/* The first that differs says which of two processes is freer. So no two can keep replacing each
 * other's daemon, and a limit that would fail a job counts before one that would slow it. */
enum process_limit {
    LIMIT_ADDRESS_SPACE,
    LIMIT_DATA,
    LIMIT_CPU_TIME,
    LIMIT_FILE_SIZE,
    LIMIT_STACK,
    LIMIT_MEMORY,
    LIMIT_PRIORITY,
    LIMIT_CPUS,
    LIMIT_DESCRIPTORS,
    LIMIT_PROCESSES,
    LIMIT_LOCKED_MEMORY,
    LIMIT_COUNT
};

struct process_limits {
    uint64_t values[LIMIT_COUNT]; /* more is freer */
};

/* Raises this process's soft limits to its hard ones. */
void process_limits_shed(void);
/* What a daemon that this thread started would have, at the least. */
struct process_limits process_limits_measure(void);
/* The record of a daemon that nobody is to replace. */
struct process_limits process_limits_none(void);

void process_limits_record(const struct process_limits *limits, int lock_file);
/* Whether this thread is freer than the daemon that last held the socket's lock. */
bool process_limits_beat_record(const struct sockaddr_un *address);

#endif
