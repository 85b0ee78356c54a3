/* A device in front of another, that runs several jobs as one: those that can share a scan of one
 * sealed array, and in a GPU worker small jobs of one shape, which share their launches. A job
 * is held back only while another like it is on the device. */
#ifndef AKD_BATCHER_H
#define AKD_BATCHER_H

#include "core/task.h"

/* It then owns `inner`. NULL if memory ran out. */
struct device *batcher_open(struct device *inner, bool joins_rows);

#endif
