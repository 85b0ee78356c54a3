/* The daemon's settings, from an INI file. docs/daemon.md lists them. */
#ifndef AKD_CONFIG_H
#define AKD_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "job_message.h"

#define CONFIG_UNSET UINT64_MAX

enum {
    MAX_THREADS = 1024
};

/* What one user may have. */
struct quota {
    uint64_t shared_memory, workspace, device_memory; /* bytes */
    uint64_t jobs, connections;
    uint64_t weight;
};

struct user_quota {
    uint32_t user;
    struct quota quota;
};

struct config {
    uint64_t threads;       /* 0 for all that there are */
    uint64_t memory;        /* for all users' shared memory and workspace */
    uint64_t device_memory; /* of each GPU */
    uint64_t hang_seconds, worker_idle_seconds;
    uint64_t group; /* may use the socket */
    struct quota everyone;
    struct user_quota *users;
    size_t user_count;
};

/* `path` may be NULL. Fills in all that the file leaves out, but the group and the quotas. */
akd_status config_load(struct config *config, const char *path, struct failure *failure);
void config_free(struct config *config);

/* Where `shared` says that the daemon has other users too, none may take all by default. */
struct quota config_quota(const struct config *config, uint32_t user, bool shared);

#endif
