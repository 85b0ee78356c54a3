/* Composites: operations that are made of other operations.
 *
 * A composite is written once, as a function that lists sub-jobs over temporaries, and every back
 * end runs that list with its own planners. The function only lists: the sub-jobs run later, in
 * order, so it cannot read any operand. An operand's `data` is a handle, which on a GPU is no
 * address: copy it, under any shape, strides or type, but do no arithmetic on it.
 *
 * A call that fails is remembered, and makes the later ones do nothing. */
#ifndef AKD_COMPOSITE_H
#define AKD_COMPOSITE_H

#include "failure.h"
#include "job.h"

/* What a back end supplies. Its own state has this as its first member. */
struct composer {
    /* Gives the handle of memory that lasts until the composite ends, or NULL after a failure. */
    void *(*allocate)(struct composer *composer, int64_t bytes);
    /* Takes a checked sub-job that has some output. It must copy what it keeps, extras included. */
    void (*add)(struct composer *composer, const struct job *part);
    struct failure failure;
};

/* Room for a temporary that several sub-jobs use in turn. */
void *composite_allocate(struct composer *composer, int64_t bytes);

/* Checks a sub-job and adds it. Each of its outputs that has no `data` gets a new temporary. */
void composite_add(struct composer *composer, struct job *part);

/* These add a common sub-job, and give its output: at `into`, or for NULL in a new temporary. */

struct operand composite_take(struct composer *composer, struct operand input,
                              struct operand indices, void *into);

/* A contiguous array, or with none, a weak integer. */
struct composite_variable {
    const char *name;
    const struct operand *array;
    int64_t integer;
};

/* The variables end with one that has no name. */
struct operand composite_map(struct composer *composer, const char *expression,
                             const struct composite_variable *variables, akd_type type,
                             int64_t length, void *into);

#endif
