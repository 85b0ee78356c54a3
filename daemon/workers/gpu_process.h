/* A device that hands its tasks to a worker process, which keeps one GPU's context, kernels and
 * workspaces. The worker starts with the first task, is replaced if it dies, and ends when it has
 * been idle for long. */
#ifndef AKD_GPU_PROCESS_H
#define AKD_GPU_PROCESS_H

#include <uv.h>

#include "core/task.h"
#include "workers/card_lock.h"
#include "workers/child.h"

struct worker_options {
    uv_loop_t *loop;
    struct ring_watcher *rings;
    int liveness_pipe;
    const struct child_environment *environment; /* of its card, or NULL */
    struct card_lock *lock;                      /* likewise */
    uint64_t hang_seconds, idle_seconds;
    /* It runs users' code, one task at a time. It may take any time over that, is killed if a
     * cancel does not stop it, and no task runs twice. */
    bool is_disposable;
    int threads; /* of a disposable worker on `cpu` */
};

/* NULL if memory ran out. */
struct device *gpu_process_open(const struct worker_options *options, const char *id,
                                const struct gpu_info *info);

/* For `auto`, which waits for no worker to start, and uses no card before its self-test. */
enum gpu_readiness {
    GPU_COLD, /* it needs gpu_process_warm_up */
    GPU_WARMING,
    GPU_READY,
    GPU_UNFIT /* for now, or for good */
};

enum gpu_readiness gpu_process_readiness(const struct device *device);
/* Starts the worker, and the self-test if the device has yet to pass it. */
void gpu_process_warm_up(struct device *device);

/* Ends the worker once that would lose nothing, so that the next reads the tuner's results. */
void gpu_process_renew(struct device *device);

#endif
