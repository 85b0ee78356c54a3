/* Runs an expression's steps over a stretch of its arrays, a block at a time. */
#ifndef AKD_CPU_EVALUATOR_H
#define AKD_CPU_EVALUATOR_H

#include "cpu/cpu.h"
#include "cpu/map/arrays.h"
#include "cpu/reduce/source.h"
#include "operations/map.h"
#include "simd/map/map.h"

struct evaluator {
    const struct job *job;
    const struct map_kernel *kernel;
    int64_t step_length; /* the elements that it computes in a step: a power of two */
    /* Each thread has that many blocks, and then a pointer for each step. */
    int block_count;
    char *memory;
    size_t thread_bytes;
    bool *has_begun;
    struct map_array arrays[JOB_MAX_INPUTS];
    uint16_t room_of[JOB_MAX_INPUTS]; /* the blocks that each is gathered in */
    uint16_t block_of[EXPRESSION_MAX_STEPS];
    /* The steps that are not uniform, and so run for each block. */
    int varying_count;
    uint16_t varying[EXPRESSION_MAX_STEPS];
    bool ends_in_elements; /* the last step can write straight to the output */
    struct expression expression;
};

akd_status evaluator_init(struct evaluator *evaluator, const struct cpu_backend *cpu,
                          const struct job *job, struct workspace *workspace,
                          struct failure *failure);

/* Writes those elements, in the expression's type, from the start of `output`. */
void evaluate(const struct evaluator *evaluator, int thread, struct source_part part, char *output,
              bool streams);

#endif
