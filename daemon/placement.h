/* Which CPU the daemon's loop runs on, and how soon. */
#ifndef AKD_PLACEMENT_H
#define AKD_PLACEMENT_H

/* Any thread may keep the loop, which is the process's first, to one CPU, or free it with -1. A new
 * thread or process would inherit that, so the loop starts them between the other two calls. */
void placement_keep_loop_to_cpu(int cpu);
void placement_begin_spawning(void);
void placement_end_spawning(void);

/* Asks that the calling thread get a CPU soon after it wakes, beside threads that never sleep. */
void placement_hasten_thread(void);

#endif
