/* Costs are picoseconds for each element, for ordinary values on a Zen 5. */
#include "cpu/map/costs.h"

#include <stdlib.h>

#include "common/partial.h"
#include "simd/map/map.h"

enum {
    STEP_PS = 200 * 1000 * 1000,

    /* With AVX-512, in lanes of 64 bits. */
    PLAIN_PS = 60,
    ROUNDING_PS = 300, /* also to divide, and to take a square root */
    FUNCTION_PS = 2000,
    POWER_PS = 5000,

    /* These work on one element at a time, with any instruction set. */
    INTEGER_DIVISION_PS = 3000,
    INTEGER_POWER_PS = 10000,
    FLOAT_REMAINDER_PS = 30000,

    /* To read a byte from memory, to gather an element, and to gather one from a line of its own.
     */
    BYTE_PS = 40,
    GATHER_PS = 400,
    CACHE_MISS_PS = 6000,
    PANEL_PS = 2000, /* to gather one of a transposed array's, with its neighbours */
};

static int64_t load_cost(const struct map_array *array) {
    if (array->rank == 0)
        return array->period ? PLAIN_PS : array->size * BYTE_PS;
    const struct copy_axis *last = &array->axes[array->rank - 1];
    int64_t stride = llabs(last->from_stride);
    if (stride >= LINE_BYTES)
        return array->panel_length ? PANEL_PS : CACHE_MISS_PS;
    int64_t gathering = stride <= array->size && last->length >= MAP_BLOCK ? PLAIN_PS : GATHER_PS;
    bool jumps = array->rank > 1 && llabs(last[-1].from_stride) >= LINE_BYTES;
    return stride * BYTE_PS + gathering + (jumps ? CACHE_MISS_PS / last->length : 0);
}

static int64_t step_cost(const struct step *step, enum isa isa) {
    bool is_float = step->lane >= LANE_f32;
    if (step->kind == STEP_floor_divide || step->kind == STEP_remainder)
        return is_float ? FLOAT_REMAINDER_PS : INTEGER_DIVISION_PS;
    if (step->kind == STEP_raise)
        return INTEGER_POWER_PS;
    bool rounds = step->kind == STEP_divide || step->kind == STEP_sqrt ||
                  (step->kind == STEP_narrow && is_float);
    int64_t cost = step->kind == STEP_pow   ? POWER_PS
                   : step->kind >= STEP_exp ? FUNCTION_PS
                   : rounds                 ? ROUNDING_PS
                                            : PLAIN_PS;
    /* Each lower instruction set has vectors of half the width. */
    return (step->lane == LANE_f32 ? cost / 2 : cost) << (ISA_AVX512 - isa);
}

int64_t map_step_length(const struct expression *expression, const struct map_array *arrays,
                        enum isa isa) {
    int64_t cost = PLAIN_PS;
    for (const struct step *step = expression->steps; step < expression->steps + expression->count;
         step++)
        if (!step->is_uniform)
            cost += step->kind == STEP_load ? load_cost(&arrays[step->bits]) : step_cost(step, isa);
    uint64_t length = (uint64_t)(STEP_PS / cost) | LEAF_LENGTH;
    return INT64_C(1) << (63 - __builtin_clzll(length));
}
