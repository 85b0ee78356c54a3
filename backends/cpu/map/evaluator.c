#include "cpu/map/evaluator.h"

#include "counts.h"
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

akd_status evaluator_init(struct evaluator *evaluator, const struct cpu_backend *cpu, int threads,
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
    size_t count = (size_t)threads * (size_t)evaluator->block_count;
    evaluator->blocks = workspace_take(workspace, count * sizeof(union map_block), failure);
    return evaluator->blocks ? AKD_OK : AKD_NO_MEMORY;
}

/* Runs one step on `count` elements from `start`, and notes where its lanes are. */
INLINE void apply_step(const struct evaluator *evaluator, int at, int64_t start, int count,
                       void *block, const void **values) {
    const struct step *step = &evaluator->expression.steps[at];
    if (step->operand_count == 0) {
        const void *array = evaluator->job->input[step->kind == STEP_load ? step->bits : 0].data;
        values[at] = evaluator->kernel->produce(step, array, start, count, block);
        return;
    }
    const void *const operands[3] = {values[step->operands[0]],
                                     step->operand_count > 1 ? values[step->operands[1]] : NULL,
                                     step->operand_count > 2 ? values[step->operands[2]] : NULL};
    evaluator->kernel->steps[step->kind][step->lane](step, operands, block,
                                                     (int)round_up((size_t)count, MAP_GRAIN));
    values[at] = block;
}

void evaluation_begin(struct evaluation *evaluation, const struct evaluator *evaluator,
                      int thread) {
    const int count = (int)smaller(evaluator->job->input->length, evaluator->kernel->block_length);
    evaluation->evaluator = evaluator;
    evaluation->blocks = evaluator->blocks + (ptrdiff_t)thread * evaluator->block_count;
    for (int at = 0; at < evaluator->expression.count && count > 0; at++)
        if (evaluator->expression.steps[at].is_uniform)
            apply_step(evaluator, at, 0, count, &evaluation->blocks[evaluator->block_of[at]],
                       evaluation->values);
}

void evaluate(struct evaluation *evaluation, int64_t first, int64_t end, char *output,
              bool streams) {
    const struct evaluator *evaluator = evaluation->evaluator;
    const struct expression *expression = &evaluator->expression;
    const struct map_kernel *kernel = evaluator->kernel;
    const int last = expression->count - 1, block_length = kernel->block_length;
    const int64_t size = type_size(expression->type);
    union map_block *blocks = evaluation->blocks;
    const void **values = evaluation->values;
    for (int64_t start = first; start < end; start += block_length, output += block_length * size) {
        int count = (int)smaller(end - start, block_length);
        bool is_direct = evaluator->ends_in_elements && count == block_length && !streams;
        for (int turn = 0; turn < evaluator->varying_count; turn++) {
            int at = evaluator->varying[turn];
            void *block = &blocks[evaluator->block_of[at]];
            apply_step(evaluator, at, start, count, is_direct && at == last ? output : block,
                       values);
        }
        if (!is_direct)
            kernel->store(type_format(expression->type), values[last], count, output, streams);
    }
    if (streams && kernel->end_stream)
        kernel->end_stream();
}
