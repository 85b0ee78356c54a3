/* What an operator's file starts with. It then defines these, and ends by including walks.h:
 *
 *     MODES                   1, 2 or 3
 *     reduce_setup            a type: constants for one job, with `int mode` and `element pad`
 *     mode_of(reducer)        which of MODES copies of the loops runs; `mode` is a constant in each
 *     setup_of(reducer, mode)
 *     uses_second(setup)      whether a total has two lanes
 *     identity(setup)         totals of no elements; absorbing `pad` must change no total
 *     absorb(setup, totals, elements, positions)
 *     merge(setup, left, right)
 *     results, partial        as in struct reduce_kernel
 *
 * walks.h lists what is optional. */
#ifndef AKD_SIMD_LANES_H
#define AKD_SIMD_LANES_H

#include "simd/reduce/pack.h"

/* VEC_LANES totals. */
struct lanes {
    vec first, second;
};

typedef double f64_vec __attribute__((vector_size(VEC_BYTES)));

INLINE const key_word *firsts(struct totals totals) {
    return (const key_word *)totals.first;
}

INLINE const key_word *seconds(struct totals totals) {
    return (const key_word *)totals.second;
}

/* The largest value of an element: any byte of a bool above 1 counts as 1. */
INLINE element ceiling_of(const struct reducer *reducer) {
    return ELEMENT_BITS == 8 && reducer->input.kind == KIND_BOOL ? 1 : (element)-1;
}

INLINE pack pack_clamp(pack elements, element ceiling) {
    if (ELEMENT_BITS > 8)
        return elements;
#ifdef VEC_X86
    return (pack)VEC_X86(min_epu8)((vec_raw)elements, (vec_raw)pack_splat(ceiling));
#else
    pack above = (pack)(elements > ceiling);
    return (above & ceiling) | (~above & elements);
#endif
}

/* For any and count_nonzero: an element counts if (bits & mask) - 1 is below `limit`. */
struct nonzero_test {
    element mask, limit;
};

INLINE struct nonzero_test nonzero_test_of(const struct reducer *reducer) {
    bool is_float = reducer->input.kind == KIND_FLOAT;
    bool skip = reducer_has(*reducer, REDUCE_SKIP_NAN) && !reducer_has(*reducer, REDUCE_ZEROS);
    const element all = (element) ~(element)0;
    /* Without its sign bit, NaT is zero. */
    return (struct nonzero_test){is_float || skip ? (element)~ELEMENT_SIGN : all,
                                 is_float && skip ? (element)format_infinity(reducer->input) : all};
}

#endif
