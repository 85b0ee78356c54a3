/* What the two float operators share: elements to f64 lanes and back, and skip_nan as the mode.
 * Define ELEMENT_BITS and FRACTION_BITS. */
#ifndef AKD_SIMD_FLOATS_H
#define AKD_SIMD_FLOATS_H

#define KEY_BITS 64
#define ORDERED
#define SECOND_ADDS
#define MODES 2
#include "simd/reduce/lanes.h"

#define FORMAT ((struct element_format){ELEMENT_BITS, KIND_FLOAT, FRACTION_BITS})

typedef struct {
    int mode;
    element pad;
} reduce_setup;

INLINE int mode_of(const struct reducer *reducer) {
    return reducer_has(*reducer, REDUCE_SKIP_NAN);
}

INLINE f64_vec widen_floats(pack elements) {
#if ELEMENT_BITS == 64
    return (f64_vec)elements;
#elif VEC_BYTES > 16
    typedef float f32_half __attribute__((vector_size(VEC_BYTES / 2)));
    typedef u32 u32_half __attribute__((vector_size(VEC_BYTES / 2), unused));
#if VEC_BYTES == 64
#define HALF_X86(name) _mm256_##name
#else
#define HALF_X86(name) _mm_##name
#endif
#if ELEMENT_BITS == 32
    f32_half singles = (f32_half)PACK_LOW_HALF(elements);
#elif FRACTION_BITS == 10
    f32_half singles = HALF_X86(cvtph_ps)(PACK_LOW_128(elements));
#else
    f32_half singles = (f32_half)((u32_half)HALF_X86(cvtepu16_epi32)(PACK_LOW_128(elements)) << 16);
#endif
    return VEC_X86(cvtps_pd)(singles);
#elif ELEMENT_BITS == 32
    typedef float f32_vec __attribute__((vector_size(VEC_BYTES)));
    return (f64_vec){((f32_vec)elements)[0], ((f32_vec)elements)[1]};
#else
    /* As float_widen() does it. */
    vec bits = pack_widen(elements), magnitude = bits & (ELEMENT_SIGN - 1);
    vec not_finite = 0 - ((format_infinity(FORMAT) - 1 - magnitude) >> 63);
    vec wide = magnitude << (F64_FRACTION_BITS - FRACTION_BITS) | (not_finite & F64_INFINITY) |
               (bits ^ magnitude) << (64 - ELEMENT_BITS);
    return (f64_vec)wide * f64_power_of_two(F64_BIAS - format_bias(FORMAT));
#endif
}

/* Puts `neutral` in place of the numbers that are skipped. */
INLINE vec unless_skipped(reduce_setup setup, vec numbers, u64 neutral) {
    return setup.mode ? choose(floats_are_numbers(numbers), numbers, vec_splat(neutral)) : numbers;
}

/* float_round(), by the processor where it has the type. */
INLINE void store_rounded(void *results, size_t index, double number) {
#if ELEMENT_BITS == 64
    ((double *)results)[index] = __builtin_isnan(number) ? __builtin_nan("") : number;
#elif ELEMENT_BITS == 32
    float single = (float)number;
    ((float *)results)[index] = __builtin_isnan(single) ? __builtin_nanf("") : single;
#else
    ((element *)results)[index] = (element)float_round(number, 0, FORMAT);
#endif
}

#endif
