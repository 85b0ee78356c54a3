/* A device's compiled kernels. A program is compiled, or loaded from the cache, on first use.
 * Embedded programs stay loaded. Generated ones, such as expressions, are unlimited in number, so
 * only the most recently used stay.
 * Safe across threads: one that finds its kernel ready never waits for another's compiler. */
#ifndef AKD_GPU_PROGRAMS_H
#define AKD_GPU_PROGRAMS_H

#include "gpu/cache.h"
#include "gpu/recording.h"

enum {
    MAX_TEXT_PROGRAMS = 64, /* PoCL takes about 1 MiB for each */
    /* A driver may keep part of a program that it has unloaded: PoCL keeps 90 KiB. */
    UNLOADS_BEFORE_RESTART = 1024,
    TEXT_CACHE_SLOTS = 4096 /* the most files in the disk cache for generated programs */
};

struct programs {
    struct gpu_device *device;
    struct cache cache;
    pthread_mutex_t lock;
    struct program *first;    /* the most recently used */
    bool keeps_all;           /* none is ever evicted */
    _Atomic int64_t unloaded; /* how many have been evicted */
};

void programs_init(struct programs *programs, struct gpu_device *device, struct cache cache);
void programs_close(struct programs *programs);

/* The kernel stays loaded until its program is released, once for each find that succeeded. */
akd_status programs_find(struct programs *programs, const struct gpu_program *wanted,
                         const char *entry, void **kernel, struct failure *failure);
/* The same for a command's launch. It also loads the library that the command calls, if any. */
akd_status programs_load_command(struct programs *programs, const struct command *command,
                                 void **kernel, struct failure *failure);
void programs_release(struct programs *programs, const struct gpu_program *held);
/* Whether programs_find would return at once. This never waits for a compiler. */
bool programs_has(struct programs *programs, const struct gpu_program *wanted, const char *entry);

#endif
