/* Leaving the process that started akd, so that the daemon keeps nothing of it alive. */
#ifndef AKD_DETACH_H
#define AKD_DETACH_H

#include "failure.h"

/* Returns in a new process of its own session, with no descriptors, signal state, CPU affinity,
 * scheduling policy or working directory from the old. Standard error stays, for a failure to
 * start. The first process exits once the new one is ready, or has failed. */
akd_status detach_begin(struct failure *failure);
/* Lets the first process exit. Standard error must have been moved by then. */
void detach_finish(void);

#endif
