/* Which CPU the daemon's loop runs on, and how soon it and the pool's threads get their turns. */
#ifndef AKD_PLACEMENT_H
#define AKD_PLACEMENT_H

/* Any thread may keep the loop, which is the process's first, to one CPU, or free it with -1. A new
 * thread or process would inherit that, so the loop starts them between the other two calls. */
void placement_keep_loop_to_cpu(int cpu);
void placement_begin_spawning(void);
void placement_end_spawning(void);

/* Gives the calling thread a short time slice, so that it preempts busy threads when it wakes. */
void placement_hasten_thread(void);
/* For one of those busy threads, which yields between its steps: a slice that is only just longer.
 * From Linux 6.19, a yield forfeits what is left of it. */
void placement_shorten_slice(void);

#endif
