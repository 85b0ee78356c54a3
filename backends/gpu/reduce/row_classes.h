/* Parts a job's rows into classes of like length, and lays threads over each class as suits
 * it. There are never more classes than half the bits in the longest row's length. */
#ifndef AKD_GPU_ROW_CLASSES_H
#define AKD_GPU_ROW_CLASSES_H

#include "device/reduce/rows.h"
#include "gpu/planner.h"

enum {
    VECTOR_BYTES = 16,
    LINE_BYTES = 128 /* what adjacent threads should read together */
};

struct row_class {
    struct gpu_plan *plan;
    const struct gpu_job *job;
    struct row_set rows;
    struct gpu_pointer list;
};

/* For a kernel's ROW_PARAMETERS. */
#define ROW_ARGUMENTS(batch)                                                     \
    GPU_VALUE(struct row_set, (batch)->rows), GPU_BUFFER((batch)->job->offsets), \
        GPU_BUFFER((batch)->list)

typedef void row_class_planner(const struct row_class *batch, void *context);

/* Rows of up to 16 elements are one class, and each next class takes rows four times as long. */
void plan_row_classes(struct gpu_plan *plan, const struct gpu_job *job, row_class_planner *planner,
                      void *context);

/* The fewest bits that can number `count` things, but no more than `most`. */
u32 capped_bits(int64_t count, u32 most);

/* For a row_layout: above 0 where neighbouring rows lie closer than a row's own elements. */
u32 column_bits_for(const struct job *job, u32 most);

/* Completes a layout that has its columns and members, for rows of so many leaves. */
struct row_layout lay_leaves(const struct row_class *batch, struct row_layout layout, int threads,
                             int64_t leaves);

#endif
