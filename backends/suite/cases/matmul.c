/* The suite's matrix products. Small whole numbers must give the reference's values exactly, in any
 * order of summing. Other inputs are held to the bound on a sum's rounding. */
#include "operations/matmul.h"

#include <float.h>
#include <math.h>

#include "common/float_bits.h"
#include "reference/number.h"
#include "suite/case.h"

enum {
    /* No sum of these inputs then comes near the largest f16. */
    MAX_DEPTH = 4096,
    /* The simulator pays for whole tiles, so a product costs as if it had at least this many rows
     * and columns, and this depth. */
    LEAST_SIDE = 32,
    LEAST_DEPTH = 8,
    TERMS_PER_ELEMENT = 16
};

static int64_t random_extent(struct random *random, int64_t limit) {
    int64_t one = random_size(random, limit), other = random_size(random, limit);
    return random_one_in(random, 8) && limit > 0 ? 1 : larger(one, other);
}

/* Of matrices, rows and columns. Mostly contiguous or transposed; else with gaps, reversals and
 * repeats too. */
static void pick_strides(struct random *random, const int64_t shape[3], int64_t strides[3]) {
    bool transposed = random_one_in(random, 2), plain = !random_one_in(random, 3);
    const int order[] = {transposed ? 1 : 2, transposed ? 2 : 1, 0};
    int64_t step = plain ? 1 : PICK(random, 1, 1, 2);
    for (int turn = 0; turn < 3; turn++) {
        strides[order[turn]] = step * (plain ? 1 : PICK(random, 1, 1, 1, 1, 1, -1, 0));
        step = step * shape[order[turn]] + (plain ? 0 : random_below(random, 4));
    }
}

/* The batch, rows, columns and depth, in any order, each from what the others leave. */
static void pick_extents(struct random *random, int64_t max_length, int64_t extents[4]) {
    const int64_t least[] = {1, LEAST_SIDE, LEAST_SIDE, LEAST_DEPTH};
    int64_t room =
        max_length * TERMS_PER_ELEMENT / ((int64_t)LEAST_SIDE * LEAST_SIDE * LEAST_DEPTH);
    int64_t first = random_below(random, 4);
    for (int turn = 0; turn < 4; turn++) {
        int64_t axis = (first + turn) % 4,
                limit = smaller(least[axis] * larger(room, 1), max_length);
        limit = axis == 0 ? PICK(random, 1, limit + 2) : smaller(limit, MAX_DEPTH);
        extents[axis] = random_one_in(random, 64) ? 0 : 1 + random_extent(random, limit - 1);
        room /= larger(extents[axis] / least[axis], 1);
    }
}

static struct operand pick_factor(struct random *random, akd_type type, int64_t matrices,
                                  int64_t rows, int64_t columns) {
    int64_t strides[3];
    pick_strides(random, (int64_t[]){matrices, rows, columns}, strides);
    return (struct operand){.type = type,
                            .outer = matrices,
                            .length = rows,
                            .inner = columns,
                            .outer_stride = strides[0],
                            .stride = strides[1],
                            .inner_stride = strides[2]};
}

static void pick_matmul(struct random *random, int64_t turn, int64_t max_length,
                        struct test_case *test) {
    static const akd_type types[] = {AKD_F32, AKD_F64, AKD_F16, AKD_BF16};
    int64_t extents[4];
    pick_extents(random, max_length, extents);
    int64_t sharing = random_below(random, 4);
    akd_type type = types[turn % 4];
    struct job *job = &test->job;
    *job = (struct job){.operation = OPERATION_MATMUL};
    *job->input = pick_factor(random, type, sharing == 0 ? 1 : extents[0], extents[1], extents[3]);
    job->output->type = type != AKD_F64 && random_one_in(random, 3) ? AKD_F32 : type;
    job->input[MATMUL_RIGHT] =
        pick_factor(random, type, sharing == 1 ? 1 : extents[0], extents[3], extents[2]);
    job->matmul.alpha = (double)PICK(random, 4, 4, 4, 4, 4, -4, 3, 6, -1, 0) / 4;
    job->matmul.beta = (double)PICK(random, 0, 0, 0, 2, -4, 1) / 2;
    /* In place, the inputs that a bound needs are lost. */
    test->kind = test->in_place
                     ? INPUT_FEW_DISTINCT
                     : (enum input_kind)PICK(random, INPUT_FEW_DISTINCT, INPUT_SPARSE, INPUT_EDGES,
                                             INPUT_UNIFORM, INPUT_UNIFORM, INPUT_CROWDED);
}

static bool is_whole(enum input_kind kind) {
    return kind != INPUT_UNIFORM && kind != INPUT_CROWDED;
}

static double random_value(struct random *random, enum input_kind kind, int64_t depth) {
    if (!is_whole(kind))
        return kind == INPUT_CROWDED ? 2 + random_fraction(random) / 16
                                     : 2 * random_fraction(random) - 1;
    if (kind == INPUT_EDGES && random_one_in(random, 4 * depth + 4))
        return random_one_in(random, 2) ? NAN : (double)PICK(random, 1, -1) * INFINITY;
    if (kind == INPUT_SPARSE && !random_one_in(random, depth + 1))
        return 0;
    return (double)(random_below(random, 15) - 7);
}

static void fill_matmul(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    FOR_EACH_INPUT (slot, job) {
        const struct operand *input = &job->operands[slot];
        for (int64_t at = 0; at * input->item_bytes < input->bytes; at++) {
            double value = random_value(&random, test->kind, job->input->inner);
            element_store(operand_span(input), at, input->type, bits_of_number(value, input->type));
        }
    }
}

static double value_at(const struct job *job, enum slot slot, int64_t index) {
    akd_type type = job->operands[slot].type;
    return float_widen(element_load(job->operands[slot].data, index, type), type_format(type));
}

/* Both sums may err by half an epsilon for each term, and both are then rounded to the result. */
static double tolerance(const struct job *job, const struct matmul *product, int64_t cell) {
    const struct matmul_shape *shape = &product->shape;
    int64_t matrix = cell / shape->columns / shape->rows;
    int64_t left =
        matrix * shape->left.matrix + cell / shape->columns % shape->rows * shape->left.line;
    int64_t right = matrix * shape->right.matrix + cell % shape->columns * shape->right.line;
    double size = product->beta != 0
                      ? fabs(product->beta * value_at(job, SLOT_INPUT + MATMUL_ADDEND, cell))
                      : 0;
    for (int64_t at = 0; at < shape->depth; at++)
        size += fabs(product->alpha * value_at(job, SLOT_INPUT, left + at * shape->left.depth) *
                     value_at(job, SLOT_INPUT + MATMUL_RIGHT, right + at * shape->right.depth));
    double epsilon = product->sum_type == AKD_F64 ? DBL_EPSILON : FLT_EPSILON;
    return (double)(shape->depth + 3) * epsilon * size +
           ldexp(fabs(value_at(job, SLOT_OUTPUT, cell)), -(int)shape->result.fraction_bits) +
           float_widen(1, shape->result);
}

/* A zero's sign and a NaN's bits are never fixed. */
static void tolerate_matmul(const struct test_case *test, const struct job *expected,
                            const struct job *actual) {
    struct matmul product = matmul_of(expected);
    for (int64_t cell = 0; cell < operand_items(expected->output); cell++) {
        double right = value_at(expected, SLOT_OUTPUT, cell);
        double given = value_at(actual, SLOT_OUTPUT, cell);
        if (given == right || (isnan(given) && isnan(right)) ||
            (!is_whole(test->kind) && fabs(given - right) <= tolerance(expected, &product, cell)))
            operand_store(actual->output, cell, operand_bits(expected->output, cell));
    }
}

const struct case_maker matmul_cases = {
    .weight = 1, .pick = pick_matmul, .fill = fill_matmul, .tolerate = tolerate_matmul};
