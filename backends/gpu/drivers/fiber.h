/* Stacks that one thread switches between by hand, in a few nanoseconds. */
#ifndef AKD_GPU_FIBER_H
#define AKD_GPU_FIBER_H

#include <stdbool.h>
#include <stddef.h>
#ifndef __x86_64__
#include <ucontext.h>
#endif

/* All zeros stands for the thread's own stack. */
struct fiber {
#ifdef __x86_64__
    void *stack_pointer;
#else
    ucontext_t context;
#endif
    char *stack;
    size_t stack_bytes;
};

/* The first switch to the fiber calls `entry`, which first calls fiber_begin and never returns.
 * Fibers that run in turn should have different `cache_colour`s. False sets errno. */
bool fiber_create(struct fiber *fiber, void (*entry)(void), unsigned cache_colour);
void fiber_destroy(struct fiber *fiber);

void fiber_begin(void);
/* Returns when something switches back to `from`. */
void fiber_switch(struct fiber *from, struct fiber *to);

#endif
