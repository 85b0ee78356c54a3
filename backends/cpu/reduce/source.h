/* A reduction of elements that are computed as it goes, and are never all in memory. */
#ifndef AKD_CPU_REDUCE_SOURCE_H
#define AKD_CPU_REDUCE_SOURCE_H

#include "cpu/cpu.h"

/* Some of the elements of the contiguous array that a source stands for. */
struct source_part {
    int64_t first, count;
    int64_t
        ahead; /* 0 if the next part follows this one, or else how far on it is worth fetching */
};

struct element_source {
    void (*write)(const struct element_source *source, int thread, struct source_part part,
                  char *to);
    int64_t step_length; /* how many it can write in a step: a power of two, and at least a leaf */
};

/* As cpu_plan_reduce, for a job whose input is contiguous and has no data. The source outlives the
 * plan. */
akd_status cpu_plan_reduce_from(const struct cpu_backend *cpu, const struct job *job,
                                const struct element_source *source, struct workspace *workspace,
                                struct plan **made, struct failure *failure);

#endif
