/* Which CPU the daemon's loop runs on, and how soon. */
#ifndef AKD_PLACEMENT_H
#define AKD_PLACEMENT_H

/* Any thread may keep the loop, which is the process's first, to one CPU, or free it with -1. A new
 * thread or process would inherit that, so the loop starts them between the other two calls. */
void placement_keep_loop_to_cpu(int cpu);
void placement_begin_spawning(void);
void placement_end_spawning(void);

/* Gives the calling thread a short time slice, so that it preempts busy threads when it wakes. */
void placement_hasten_thread(void);

#endif
