/* A device that runs jobs in pieces. Each piece is a child task, for the device that the job
 * named, or under `auto` for whichever should be done with it first. */
#ifndef AKD_PIECEWISE_H
#define AKD_PIECEWISE_H

#include "schedule/scheduler.h"

/* For pieces that fit in `memory_limit` of a device, and keep `device_count` of them busy. NULL if
 * the memory is too little, or it cannot be started. */
struct device *piecewise_open(struct scheduler *scheduler, const char *id, int device_count,
                              uint64_t memory_limit);
/* For a task that did not fit its GPU, where its plan would have taken that much scratch. */
void piecewise_size_pieces(struct task *task, int64_t scratch_bytes);

#endif
