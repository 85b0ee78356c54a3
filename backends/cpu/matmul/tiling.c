/* BLAS copies both factors on each call, so small tiles waste time, and large ones keep other jobs
 * waiting and other threads idle. Tiles are halved until there are enough for the product's size,
 * and then until a call is short. */
#include "cpu/matmul/tiling.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpu/elements.h"

enum {
    /* BLAS's kernels work on whole vectors. */
    GRAIN = 16,
    /* A product of 2^21 terms is one piece, and each factor of 8 doubles the pieces. */
    ONE_PIECE_LOG = 21,
    /* Reading or writing an element takes as long as this many terms. */
    TERMS_PER_ELEMENT = 8,
    /* And a call itself takes as long as this many. */
    TERMS_PER_CALL = 1 << 12,
    /* For f32, and half as many for f64. That is a millisecond or two, of which the copies take 7%.
     */
    MAX_CALL_TERMS = 1 << 27,
    MAX_CALL_ELEMENTS = 1 << 20,
    /* Small calls share a step up to this, which is some 200 µs. It too is halved for f64. */
    STEP_TERMS = 1 << 23
};

/* A stretch costs one more copy of the result, so only a deep product is cut that way. A slice
 * costs next to nothing while it is about as deep as BLAS's own. */
#define STRETCH_WEIGHT 0.125
#define SLICE_WEIGHT 4

static i64 halved(i64 extent) {
    return extent > GRAIN ? divide_up(extent, 2 * GRAIN) * GRAIN : (extent + 1) / 2;
}

/* Halves the longest of the tile's rows, its columns, and a depth that counts `weight` times. */
static void halve(struct tiling *tiling, i64 *depth, double weight) {
    i64 *side = tiling->rows >= tiling->columns ? &tiling->rows : &tiling->columns;
    bool deep = *side == 1 || (*depth > 1 && (double)*depth * weight > (double)*side);
    *(deep ? depth : side) = halved(deep ? *depth : *side);
}

static double elements_of(i64 rows, i64 columns, i64 depth) {
    return (double)(rows * columns + (rows + columns) * depth);
}

static double cost_of(i64 rows, i64 columns, i64 depth) {
    return (double)(rows * columns * depth) + TERMS_PER_ELEMENT * elements_of(rows, columns, depth);
}

/* A matrix that meets a vector is only streamed, so it is best cut into contiguous pieces. */
static double vector_weight(const struct matmul_shape *shape) {
    struct factor_strides matrix = shape->columns == 1 ? shape->left : shape->right;
    return llabs(matrix.depth) < llabs(matrix.line) ? 1.0 / 64 : 64;
}

/* The machine's processors are counted whoever may use them, so every process gets the same. */
static i64 pieces_for(const struct matmul_shape *shape) {
    static _Atomic long processors;
    if (!processors)
        processors = sysconf(_SC_NPROCESSORS_CONF);
    i64 cost = shape->batch * (i64)cost_of(shape->rows, shape->columns, shape->depth);
    int log = 63 - __builtin_clzll((u64)cost);
    i64 pieces = log > ONE_PIECE_LOG ? (i64)1 << (log - ONE_PIECE_LOG) / 3 : 1;
    return pieces < processors ? pieces : processors;
}

struct tiling tiling_of(const struct matmul_shape *shape) {
    struct tiling tiling = {shape->rows, shape->columns, shape->depth, 0, 0};
    bool has_vector = shape->rows == 1 || shape->columns == 1;
    i64 pieces = pieces_for(shape);
    while (shape->batch * divide_up(shape->rows, tiling.rows) *
               divide_up(shape->columns, tiling.columns) * divide_up(shape->depth, tiling.stretch) <
           pieces)
        halve(&tiling, &tiling.stretch, has_vector ? vector_weight(shape) : STRETCH_WEIGHT);

    i64 width = shape->input.bits == 64 ? 2 : 1, step_terms = STEP_TERMS / width;
    tiling.slice = tiling.stretch;
    while (tiling.rows * tiling.columns * tiling.slice > MAX_CALL_TERMS / width ||
           elements_of(tiling.rows, tiling.columns, tiling.slice) > MAX_CALL_ELEMENTS)
        halve(&tiling, &tiling.slice, has_vector ? vector_weight(shape) : SLICE_WEIGHT);
    i64 call_cost = TERMS_PER_CALL + (i64)cost_of(tiling.rows, tiling.columns, tiling.slice);
    tiling.calls_per_step = call_cost < step_terms ? step_terms / call_cost : 1;
    return tiling;
}
