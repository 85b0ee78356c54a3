/* A device that hands its tasks to a worker process, which keeps one GPU's context, kernels and
 * workspaces. The worker starts with the first task, and is replaced if it dies. */
#ifndef AKD_GPU_PROCESS_H
#define AKD_GPU_PROCESS_H

#include <uv.h>

#include "core/task.h"
#include "workers/child.h"

struct worker_options {
    uv_loop_t *loop;
    struct ring_watcher *rings;
    int liveness_pipe;
    const struct child_environment *environment; /* of its card, or NULL */
    uint64_t hang_seconds;
    /* It runs users' code, one task at a time. It may take any time over that, is killed if a
     * cancel does not stop it, and no task runs twice. */
    bool is_disposable;
    int threads; /* of a disposable worker on `cpu` */
};

/* NULL if memory ran out. */
struct device *gpu_process_open(const struct worker_options *options, const char *id,
                                const struct gpu_info *info);

/* Whether the device has passed its self-test and is fit to take a job now. The first call starts
 * the test. */
bool gpu_process_is_trusted(struct device *device);

/* Ends the worker once that would lose nothing, so that the next reads the tuner's results. */
void gpu_process_renew(struct device *device);

#endif
