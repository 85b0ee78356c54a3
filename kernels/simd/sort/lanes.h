/* What the sort kernels of one key width share. */
#ifndef AKD_SORT_LANES_H
#define AKD_SORT_LANES_H

#include "simd/choice.h"
#include "simd/sort/keys.h"

#define KEYS SIMD_NAME(keys)

enum {
    HAS_PAIRS = KEY_BITS >= 32
};

/* Before AVX-512, x86 compares lanes of 64 bits only as signed numbers. Biased keys are in a form
 * that it can compare, and a second bias undoes the first. */
INLINE vec vec_biased(vec keys) {
    return KEY_BITS == 64 && VEC_BYTES < 64 ? keys ^ KEY_SIGN : keys;
}

INLINE lane_mask biased_less(vec one, vec other) {
    return KEY_BITS == 64 && VEC_BYTES < 64 ? chosen_bits(signed_less(one, other))
                                            : vec_mask_less(one, other);
}

INLINE void order_biased(vec *low, vec *high) {
    vec one = *low, other = *high;
#if KEY_BITS == 64 && VEC_BYTES < 64
    vec swap = (vec)((signed_vec)one > (signed_vec)other) & (one ^ other);
    *low = one ^ swap;
    *high = other ^ swap;
#else
    *low = vec_min(one, other);
    *high = vec_max(one, other);
#endif
}

/* Adds one to each lane of `counts` in which the others are equal. */
INLINE vec vec_count_equal(vec counts, vec one, vec other) {
#if VEC_BYTES == 64
    return (vec)VEC_512(mask_add_epi)((vec_raw)counts, VEC_512_COMPARE(eq, one, other),
                                      (vec_raw)counts, (vec_raw)vec_splat(1));
#else
    return counts - (vec)(one == other);
#endif
}

/* Adds one to each lane of `counts` in which the key is the pivot, and two if it is above. */
INLINE vec vec_count_above(vec counts, vec keys, vec pivot) {
#if VEC_BYTES == 64
    vec_raw one = (vec_raw)vec_splat(1), sum = (vec_raw)counts;
    sum = VEC_512(mask_add_epi)(sum, VEC_512_COMPARE(lt, pivot, keys), sum, one);
    return (vec)VEC_512(mask_add_epi)(sum, VEC_512_COMPARE(le, pivot, keys), sum, one);
#else
    vec above = (vec)(keys > pivot);
    return counts - (above + above + (vec)(keys == pivot));
#endif
}

/* The sum of lanes that are each below 256. */
INLINE size_t vec_sum_small(vec lanes) {
    typedef u64 sums __attribute__((vector_size(VEC_BYTES)));
    sums parts = (sums)lanes;
    if (KEY_BITS == 8)
        parts = (parts & 0x00ff00ff00ff00ff) + (parts >> 8 & 0x00ff00ff00ff00ff);
    u64 total = 0;
    for (int lane = 0; lane < VEC_BYTES / 8; lane++)
        total += parts[lane];
    return total * 0x0001000100010001 >> 48;
}

/* The low 32 bits of each 64 in the two vectors. */
INLINE vec vec_low_halves(vec one, vec other) {
    typedef u32 halves __attribute__((vector_size(VEC_BYTES)));
    halves low = {0};
#ifdef __clang__
    UNROLLED for (int lane = 0; lane < VEC_BYTES / 4; lane++) low[lane] =
        ((halves)(lane < VEC_BYTES / 8 ? one : other))[2 * lane % (VEC_BYTES / 4)];
    return (vec)low;
#else
    UNROLLED for (u32 lane = 0; lane < VEC_BYTES / 4; lane++) low[lane] = 2 * lane;
    return (vec)__builtin_shuffle((halves)one, (halves)other, low);
#endif
}

/* The keys of a vector's worth of pairs, as they are compared. */
INLINE vec load_tied_keys(const key_word *pairs, struct ties ties) {
    vec keys = vec_shuffle(vec_load(pairs), vec_load(pairs + VEC_LANES), 2 * vec_iota() + 1);
    if (!ties.any)
        return keys;
    keys -= (vec)(keys == (key_word)ties.zero);
    return vec_min(vec_max(keys, vec_splat((key_word)ties.lowest)),
                   vec_splat((key_word)ties.highest));
}

#endif
