/* What an expression costs on the CPU, so that a heavy one's steps are as short as a light one's.
 */
#ifndef AKD_CPU_MAP_COSTS_H
#define AKD_CPU_MAP_COSTS_H

#include "cpu/map/arrays.h"
#include "expression/expression.h"

/* The elements that one of a plan's steps can compute: a power of two, and at least a leaf of a
 * reduction. `arrays` has those that the expression loads. */
int64_t map_step_length(const struct expression *expression, const struct map_array *arrays,
                        enum isa isa);

#endif
