/* An input whose elements have gaps between them is gathered on its way to shared memory, so that
 * only its own elements are copied and shared. One that is broadcast stays so. */
#ifndef AKD_GAPS_H
#define AKD_GAPS_H

#include "job.h"

/* What the copy of an operand takes, which is less than its span if it has gaps. */
int64_t gaps_copy_bytes(const struct job *job, enum slot slot);

/* Gathers an input that has gaps, and makes the copy its operand. An expression's extras change, so
 * they must be the job's own. */
void gaps_gather(struct job *job, enum slot slot, void *copy);

#endif
