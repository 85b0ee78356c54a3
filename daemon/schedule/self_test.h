/* A GPU worker's short run of the seeded suite, which `auto` waits for before it uses the device.
 * Its jobs queue beside the clients' own. */
#ifndef AKD_SELF_TEST_H
#define AKD_SELF_TEST_H

#include "schedule/scheduler.h"

/* Calls `done` later, from the loop. */
akd_status self_test_start(struct scheduler *scheduler,
                           void (*done)(const struct failure *outcome, void *context),
                           void *context, struct failure *failure);

#endif
