/* A device that runs jobs in pieces. Each piece is a child task, for the device that the job
 * named, or under `auto` for whichever should be done with it first. */
#ifndef AKD_PIECEWISE_H
#define AKD_PIECEWISE_H

#include "schedule/scheduler.h"

/* For pieces that fit in `memory_limit` of a device, and keep `device_count` of them busy. NULL if
 * the memory is too little, or it cannot be started. */
struct device *piecewise_open(struct scheduler *scheduler, const char *id, int device_count,
                              uint64_t memory_limit);

#endif
