/* A device that runs a back end on threads of this process: the CPU in akd, and
 * the GPU in a worker. A thread takes one step at a time from the task whose turn it is. */
#ifndef AKD_THREADS_H
#define AKD_THREADS_H

#include <uv.h>

#include "core/task.h"
#include "time_histogram.h"

/* The back end outlives the device. */
akd_status threads_open(uv_loop_t *loop, const char *id, struct backend *backend,
                        struct device **device, struct failure *failure);

/* For a step that starts work elsewhere: the task's phase cannot end until the hold is released. */
void threads_hold_phase(struct device *device, struct task *task);
/* Releases one hold, and gives the phase one more step. A task that has been stopped skips it. */
void threads_add_step(struct device *device, struct task *task);

/* In use, or kept for the next job. */
size_t threads_workspace_bytes(struct device *device);
void threads_limit_workspace(struct device *device, size_t bytes);
/* Rises while any task gets on. */
uint64_t threads_steps(struct device *device);
/* Of all that operation's steps so far, and its planning between them. It may be any number. */
struct time_histogram threads_step_times(struct device *device, uint32_t operation);

#endif
