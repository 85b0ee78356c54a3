/* A device that runs a back end on threads of this process: the CPU in akd, and
 * the GPU in a worker. A thread takes one step at a time from the task whose turn it is. */
#ifndef AKD_THREADS_H
#define AKD_THREADS_H

#include <uv.h>

#include "core/task.h"

/* The back end outlives the device. */
akd_status threads_open(uv_loop_t *loop, const char *id, struct backend *backend,
                        struct device **device, struct failure *failure);

/* In use, or kept for the next job. */
size_t threads_workspace_bytes(struct device *device);
void threads_limit_workspace(struct device *device, size_t bytes);
/* Rises while any task gets on. */
uint64_t threads_steps(struct device *device);

#endif
