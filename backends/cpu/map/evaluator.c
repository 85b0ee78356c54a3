#include "cpu/map/evaluator.h"

#include <string.h>

#include "counts.h"
#include "cpu/map/costs.h"
#include "cpu/map/lane_width.h"
#include "pages.h"

/* A step's block is used again once its last reader has run. A uniform step is computed only once,
 * so it has one to itself. */
static void assign_blocks(struct evaluator *evaluator) {
    const struct expression *expression = &evaluator->expression;
    uint16_t last_reader[EXPRESSION_MAX_STEPS], spare[EXPRESSION_MAX_STEPS];
    int spare_count = 0;
    for (int at = 0; at < expression->count; at++)
        for (int which = 0; which < expression->steps[at].operand_count; which++)
            last_reader[expression->steps[at].operands[which]] = (uint16_t)at;
    evaluator->block_count = 0;
    for (int at = 0; at < expression->count; at++) {
        const struct step *step = &expression->steps[at];
        bool reuses = spare_count > 0 && !step->is_uniform;
        evaluator->block_of[at] =
            reuses ? spare[--spare_count] : (uint16_t)evaluator->block_count++;
        for (int which = 0; which < step->operand_count; which++) {
            int operand = step->operands[which];
            if (last_reader[operand] == at && !expression->steps[operand].is_uniform) {
                spare[spare_count++] = evaluator->block_of[operand];
                last_reader[operand] = 0;
            }
        }
    }
}

/* Whether the last step's lanes are elements of the expression's type already. A map's floats are
 * not, since their NaNs must first be made the positive quiet one; a reduction does that itself. */
static bool ends_in_elements(const struct evaluator *evaluator, unsigned lane_bits) {
    const struct expression *expression = &evaluator->expression;
    const struct step *last = &expression->steps[expression->count - 1];
    unsigned bits = type_format(expression->type).bits;
    if (last->is_uniform || last->operand_count == 0)
        return false;
    if (type_is_float(expression->type))
        return bits >= 32 && evaluator->job->operation == OPERATION_MAPREDUCE;
    return bits == lane_bits;
}

/* Opens the arrays that the expression loads. One that is gathered takes blocks of its own. */
static akd_status open_arrays(struct evaluator *evaluator, enum isa isa,
                              struct workspace *workspace, struct failure *failure) {
    struct map_layout layout;
    map_read_layout(evaluator->job, &layout);
    for (int at = 0; at < evaluator->expression.count; at++) {
        const struct step *step = &evaluator->expression.steps[at];
        if (step->kind != STEP_load)
            continue;
        struct map_array *array = &evaluator->arrays[step->bits];
        TRY(map_array_open(array, evaluator->job, &layout, (int)step->bits,
                           evaluator->kernel->block_length, isa, workspace, failure));
        evaluator->room_of[step->bits] = (uint16_t)evaluator->block_count;
        evaluator->block_count +=
            (int)divide_up(map_array_room_bytes(array), sizeof(union map_block));
    }
    return AKD_OK;
}

akd_status evaluator_init(struct evaluator *evaluator, const struct cpu_backend *cpu,
                          const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    static const struct map_kernel *const kernels[][ISA_COUNT] = {
        SIMD_TABLES(map_8), SIMD_TABLES(map_16), SIMD_TABLES(map_32), SIMD_TABLES(map_64)};
    evaluator->job = job;
    TRY(map_parse(job, &evaluator->expression, failure));
    unsigned lane_bits = shorten_lanes(&evaluator->expression);
    evaluator->kernel = kernels[__builtin_ctz(lane_bits / 8)][cpu->isa];
    evaluator->ends_in_elements = ends_in_elements(evaluator, lane_bits);
    evaluator->varying_count = 0;
    for (int at = 0; at < evaluator->expression.count; at++)
        if (!evaluator->expression.steps[at].is_uniform)
            evaluator->varying[evaluator->varying_count++] = (uint16_t)at;
    assign_blocks(evaluator);
    TRY(open_arrays(evaluator, cpu->isa, workspace, failure));
    evaluator->step_length = map_step_length(&evaluator->expression, evaluator->arrays, cpu->isa);

    size_t threads = (size_t)cpu->backend.threads;
    evaluator->thread_bytes =
        (size_t)evaluator->block_count * sizeof(union map_block) +
        round_up((size_t)evaluator->expression.count * sizeof(void *), WORKSPACE_ALIGNMENT);
    evaluator->has_begun = workspace_take(workspace, threads, failure);
    evaluator->memory = workspace_take(workspace, threads * evaluator->thread_bytes, failure);
    if (!evaluator->has_begun || !evaluator->memory)
        return AKD_NO_MEMORY;
    memset(evaluator->has_begun, 0, threads);
    return AKD_OK;
}

/* One thread's part of the evaluator's memory. */
struct evaluation {
    union map_block *blocks;
    const void **values; /* where each step's lanes are */
    int64_t ahead;       /* as in the part that it is evaluating */
};

/* Runs one step on `count` elements from `start`, and notes where its lanes are. */
INLINE void apply_step(const struct evaluator *evaluator, struct evaluation own, int at,
                       int64_t start, int count, void *block) {
    const struct step *step = &evaluator->expression.steps[at];
    const void **values = own.values;
    if (step->kind == STEP_load) {
        const struct map_array *array = &evaluator->arrays[step->bits];
        const void *elements = map_array_read(array, start, count, own.ahead == 0,
                                              &own.blocks[evaluator->room_of[step->bits]]);
        int64_t ahead_bytes = own.ahead ? own.ahead * array->size : MAP_PREFETCH_BYTES;
        values[at] =
            evaluator->kernel->load(step, elements, array->period ? 0 : ahead_bytes, count, block);
        return;
    }
    if (step->operand_count == 0) {
        evaluator->kernel->produce(step, start, count, block);
        values[at] = block;
        return;
    }
    const void *const operands[3] = {values[step->operands[0]],
                                     step->operand_count > 1 ? values[step->operands[1]] : NULL,
                                     step->operand_count > 2 ? values[step->operands[2]] : NULL};
    evaluator->kernel->steps[step->kind][step->lane](step, operands, block,
                                                     (int)round_up((size_t)count, MAP_GRAIN));
    values[at] = block;
}

/* The first time, this computes the uniform steps in the thread's blocks. */
static struct evaluation begin(const struct evaluator *evaluator, int thread) {
    union map_block *blocks =
        (void *)(evaluator->memory + (size_t)thread * evaluator->thread_bytes);
    struct evaluation own = {blocks, (const void **)(blocks + evaluator->block_count), 0};
    if (evaluator->has_begun[thread])
        return own;
    evaluator->has_begun[thread] = true;
    const int count = (int)smaller(job_elements(evaluator->job), evaluator->kernel->block_length);
    for (int at = 0; at < evaluator->expression.count; at++) {
        const struct step *step = &evaluator->expression.steps[at];
        if (step->is_uniform)
            apply_step(evaluator, own, at, 0, count, &blocks[evaluator->block_of[at]]);
        else if (step->kind == STEP_load)
            map_array_clear_room(&evaluator->arrays[step->bits],
                                 &blocks[evaluator->room_of[step->bits]]);
    }
    return own;
}

void evaluate(const struct evaluator *evaluator, int thread, struct source_part part, char *output,
              bool streams) {
    const struct expression *expression = &evaluator->expression;
    const struct map_kernel *kernel = evaluator->kernel;
    const int last = expression->count - 1, block_length = kernel->block_length;
    const int64_t size = type_size(expression->type), first = part.first, end = first + part.count;
    struct evaluation own = begin(evaluator, thread);
    own.ahead = part.ahead;
    for (int64_t start = first; start < end; start += block_length, output += block_length * size) {
        int count = (int)smaller(end - start, block_length);
        bool is_direct = evaluator->ends_in_elements && count % MAP_WIDEST_LANES == 0 && !streams;
        for (int turn = 0; turn < evaluator->varying_count; turn++) {
            int at = evaluator->varying[turn];
            void *block = &own.blocks[evaluator->block_of[at]];
            apply_step(evaluator, own, at, start, count, is_direct && at == last ? output : block);
        }
        if (!is_direct)
            kernel->store(type_format(expression->type), own.values[last], count, output, streams);
    }
    if (streams && kernel->end_stream)
        kernel->end_stream();
}
