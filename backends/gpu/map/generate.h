/* An expression's steps, as a kernel's source. */
#ifndef AKD_GPU_GENERATE_H
#define AKD_GPU_GENERATE_H

#include "expression/expression.h"
#include "gpu/planner.h"

/* The source lasts as long as the plan, and is NULL if that has failed. It reads the value of step
 * N's constant from element N of a table, so that another scalar needs no compiling. A layout
 * follows them there, so neither does another shape. */
const char *generate_source(struct gpu_plan *plan, const struct expression *expression,
                            bool has_layout);

#endif
