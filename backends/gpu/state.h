/* An open GPU: all that it keeps between jobs. */
#ifndef AKD_GPU_STATE_H
#define AKD_GPU_STATE_H

#include "gpu/mirrors.h"
#include "gpu/pins.h"
#include "gpu/programs.h"
#include "gpu/recording.h"

struct gpu_backend {
    struct backend backend;
    struct gpu_device *device;
    struct plan_target target;
    struct settings settings;
    struct cache cache;
    struct programs programs;
    struct pool memory, staging;
    struct mirrors mirrors;
    struct pins pins;
    struct block_pool dry_run_pool; /* for the plans that `prepare` makes */

    /* Each queue's events are reused round-robin, and so are the timers. Waiting for an event that
     * has since been reused is safe: it only waits longer. */
    unsigned events_used[QUEUE_COUNT], timers_used;
    bool is_being_tuned; /* so every job is timed on the device, profiled or not */
    int64_t kernel_ns;   /* the device's own time for the commands of the latest job to finish */
};

/* The back end's `plan` and `is_committing`. */
akd_status execution_start(struct backend *backend, const struct job *job,
                           struct workspace *workspace, struct plan **plan,
                           struct failure *failure);
bool execution_is_committing(const struct plan *plan);

#endif
