/* What the parts of the top-k's planner share. docs/internals/gpu-select.md has the algorithm. */
#ifndef AKD_GPU_TOPK_SELECTION_H
#define AKD_GPU_TOPK_SELECTION_H

#include "gpu/reduce/row_classes.h"
#include "gpu/topk/sampling.h"
#include "operations/ordering.h"

enum {
    /* A row's sample adds at most a sixteenth to its traffic. */
    ROW_SPACING_BITS = 4,
    SELECTION_DEFINES = 2 /* that selection_program() sets */
};

/* A size of the blocks that each take a row. */
struct block_size {
    int threads, items;
};

/* The top-k of one class of rows. */
struct gpu_selection {
    const struct row_class *batch;
    struct gpu_plan *plan;
    struct topk_job job;
    int64_t rows, length, key_bytes;
    struct block_size small, large;
    u32 seed;
};

struct lists {
    struct list_shape shape;
    struct gpu_pointer heads, keys, tags;
};

/* How each kernel's parameters begin; and for its OPERAND_PARAMETERS and LIST_PARAMETERS. */
#define SELECTION_ARGUMENTS(selection) \
    ROW_ARGUMENTS((selection)->batch), GPU_VALUE(struct topk_job, (selection)->job)
#define OPERAND(selection, slot) GPU_BUFFER((selection)->batch->job->operands[slot])
#define OPERAND_ARGUMENTS(selection)                                           \
    OPERAND(selection, SLOT_INPUT), OPERAND(selection, SLOT_INPUT + TOPK_IDS), \
        OPERAND(selection, SLOT_OUTPUT), OPERAND(selection, SLOT_OUTPUT + OUTPUT_INDICES)
#define LIST_ARGUMENTS(lists)                                               \
    GPU_VALUE(struct list_shape, (lists).shape), GPU_BUFFER((lists).heads), \
        GPU_BUFFER((lists).keys), GPU_BUFFER((lists).tags)

static inline int64_t block_capacity(struct block_size size) {
    return (int64_t)size.threads * size.items;
}

static inline struct gpu_program selection_program(const struct gpu_selection *selection,
                                                   const char *file, struct block_size size) {
    return (struct gpu_program){
        .file = file,
        .threads = size.threads,
        .defines = {{"KEY_BITS", 8 * selection->key_bytes}, {"SORT_ITEMS", size.items}}};
}

static inline struct gpu_program blocks_program(const struct gpu_selection *selection,
                                                struct block_size size) {
    return selection_program(selection, "device/topk/blocks.c", size);
}

/* Whether a small block to each row would leave the device part idle. */
static inline bool has_few_rows(const struct gpu_selection *selection) {
    return selection->rows < 2 * (int64_t)gpu_traits(selection->plan)->multiprocessors;
}

/* gpu_plan_topk, with the seed of its samples given. Results do not depend on it. */
void plan_topk_with_seed(struct gpu_plan *plan, const struct gpu_job *job, u32 seed);

/* For a small k of long, contiguous rows. */
bool suits_tournament(const struct gpu_selection *selection);
void plan_tournament(const struct gpu_selection *selection);

/* For rows that many blocks share: the sample, and how long it makes their lists. */
struct sample_plan sample_for_lists(const struct gpu_selection *selection);
/* Lists each row's survivors. For sorting, the lists are sound and padded. */
struct lists plan_lists(const struct gpu_selection *selection, struct sample_plan sample,
                        bool for_sorting);
/* Sorts lists that are too long for a block, and writes the winners. */
void plan_sorted_lists(const struct gpu_selection *selection, struct lists lists);
/* Writes the ranks that even the longest row lacks. */
void plan_padding(const struct gpu_selection *selection);

#endif
