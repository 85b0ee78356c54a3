/* Shares akctl's own work, reading and writing, among threads. libakd has a pool of its own for
 * jobs, and the two never work at once. */
#ifndef AKCTL_PARALLEL_H
#define AKCTL_PARALLEL_H

#include <stdint.h>

/* It is 1 until it is set. No thread starts before there is work for it. */
void parallel_set_threads(int count);
int parallel_threads(void);

/* Runs task(context, 0) to task(context, count - 1), on this thread and others, and waits for them
 * all. They start in order. A task must not call this. */
void parallel_for(int64_t count, void (*task)(void *context, int64_t index), void *context);

#endif
