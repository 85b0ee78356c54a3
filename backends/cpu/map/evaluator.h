/* Runs an expression's steps over a stretch of its arrays, a block at a time. */
#ifndef AKD_CPU_EVALUATOR_H
#define AKD_CPU_EVALUATOR_H

#include "cpu/cpu.h"
#include "operations/map.h"
#include "simd/map/map.h"

struct evaluator {
    const struct job *job;
    const struct map_kernel *kernel;
    int block_count;
    union map_block *blocks; /* that many for each thread */
    uint16_t block_of[EXPRESSION_MAX_STEPS];
    /* The steps that are not uniform, and so run for each block. */
    int varying_count;
    uint16_t varying[EXPRESSION_MAX_STEPS];
    bool ends_in_elements; /* the last step can write straight to the output */
    struct expression expression;
};

akd_status evaluator_init(struct evaluator *evaluator, const struct cpu_backend *cpu, int threads,
                          const struct job *job, struct workspace *workspace,
                          struct failure *failure);

/* One thread's use of an evaluator. */
struct evaluation {
    const struct evaluator *evaluator;
    union map_block *blocks;
    const void *values[EXPRESSION_MAX_STEPS]; /* where each step's lanes are */
};

/* Computes the uniform steps, in the thread's blocks. */
void evaluation_begin(struct evaluation *evaluation, const struct evaluator *evaluator, int thread);
/* Writes the elements from `first` to `end`, in the expression's type, from the start of `output`.
 */
void evaluate(struct evaluation *evaluation, int64_t first, int64_t end, char *output,
              bool streams);

#endif
