/* Scans whose order does not matter, in 64-bit lanes: sums of integers, and the lowest of an
 * extreme's keys. Along a row, sums and keys go through a vector by doubling steps. */
#ifndef AKD_SIMD_SCAN_INTEGERS_H
#define AKD_SIMD_SCAN_INTEGERS_H

#include "simd/choice.h"
#include "simd/scan/scan.h"

/* Its top bit is set if adding `term` overflowed, on the way to `sum`. */
#define OVERFLOW_BIT(is_signed, sum, term)                       \
    ((is_signed) ? (((sum) - (term)) ^ (sum)) & ((term) ^ (sum)) \
                 : (((sum) - (term)) & (term)) | ((((sum) - (term)) | (term)) & ~(sum)))

/* Gives the overflow bits. `to` may be `from`. */
INLINE u64 sum_integers(const u64 *from, u64 *to, i64 count, bool is_signed, u64 *total) {
    vec before = vec_splat(*total), faults = {0};
    i64 at = 0;
    for (; at + VEC_LANES <= count; at += VEC_LANES) {
        vec terms = vec_load(from + at), sums = terms;
#pragma GCC unroll 3
        for (u64 distance = 1; distance < VEC_LANES; distance *= 2)
            sums += vec_shuffle((vec){0}, sums, vec_iota() + (VEC_LANES - distance));
        vec_store(to + at, before + sums);
        faults |= OVERFLOW_BIT(is_signed, before + sums, terms);
        before += vec_shuffle(sums, sums, vec_splat(VEC_LANES - 1));
    }
    u64 fault = ~vec_least(~faults), sum = before[0];
    for (; at < count; to[at++] = sum) {
        sum += from[at];
        fault |= OVERFLOW_BIT(is_signed, sum, from[at]);
    }
    *total = sum;
    return fault;
}

/* What turns an element into its extreme_key(), with the top bit flipped, and back. */
struct keying {
    bool is_float;
    u64 sign, mask, infinity, nan;
    u64 flip, lift, nan_key;
};

INLINE struct keying keying_of(const struct reducer *reducer) {
    struct element_format format = reducer->input;
    bool is_float = format.kind == KIND_FLOAT, largest = reducer_has(*reducer, REDUCE_LARGEST);
    return (struct keying){
        .is_float = is_float,
        .sign = is_float || format_is_signed(format) ? format_sign_bit(format) : 0,
        .mask = format_mask(format),
        .infinity = is_float ? format_infinity(format) : 0,
        .nan = format_nan(format),
        .flip = largest ? KEY_MAX : 0,
        .lift = (largest ? extreme_orient(*reducer, 0) + 1 : 0) ^ KEY_SIGN,
        .nan_key = (reducer_has(*reducer, REDUCE_SKIP_NAN) ? KEY_MAX : 0) ^ KEY_SIGN};
}

INLINE vec keys_of(struct keying keying, vec bits) {
    if (!keying.is_float)
        return (bits ^ keying.sign ^ keying.flip) + keying.lift;
    vec magnitudes = bits & ~keying.sign;
    vec ranks =
        bits ^ choose(bits_equal(bits, magnitudes), vec_splat(keying.sign), vec_splat(keying.mask));
    return choose(signed_less(vec_splat(keying.infinity), magnitudes), vec_splat(keying.nan_key),
                  (ranks ^ keying.flip) + keying.lift);
}

INLINE vec elements_of(struct keying keying, vec keys) {
    vec bits = (keys - keying.lift) ^ keying.flip ^ keying.sign;
    if (!keying.is_float)
        return bits;
    bits = choose(bits_equal(bits & keying.sign, (vec){0}), bits, bits ^ keying.mask ^ keying.sign);
    return choose(bits_equal(keys, vec_splat(keying.nan_key)), vec_splat(keying.nan), bits);
}

/* The last of them are followed by copies of the very last. */
INLINE vec load_lanes(const u64 *from, i64 at, i64 count) {
    return at + VEC_LANES <= count
               ? vec_load(from + at)
               : vec_load_first(from + at, (size_t)(count - at), vec_splat(from[count - 1]));
}

/* Gives the best key, and the extremes unless `to` is NULL. It may be `from`, and has room for
 * whole vectors. */
INLINE u64 scan_extremes(struct keying keying, const u64 *from, u64 *to, i64 count, u64 best) {
    vec before = vec_splat(best ^ KEY_SIGN);
    for (i64 at = 0; !to && at < count; at += VEC_LANES)
        before = signed_min(before, keys_of(keying, load_lanes(from, at, count)));
    for (i64 at = 0; to && at < count; at += VEC_LANES) {
        vec keys = keys_of(keying, load_lanes(from, at, count));
#pragma GCC unroll 3
        for (u64 distance = 1; distance < VEC_LANES; distance *= 2)
            keys = signed_min(
                keys,
                vec_shuffle(keys, keys, vec_iota() - ((vec)(vec_iota() >= distance) & distance)));
        vec_store(to + at, elements_of(keying, signed_min(before, keys)));
        before = signed_min(before, vec_shuffle(keys, keys, vec_splat(VEC_LANES - 1)));
    }
    return vec_least(before ^ KEY_SIGN);
}

/* The same for a line of columns, each with its own best key. */
INLINE void scan_extreme_line(struct keying keying, const u64 *from, u64 *to, i64 count,
                              u64 *best) {
    for (i64 at = 0; at < count; at += VEC_LANES) {
        vec keys = signed_min(vec_load(best + at) ^ KEY_SIGN,
                              keys_of(keying, load_lanes(from, at, count)));
        vec_store(best + at, keys ^ KEY_SIGN);
        vec_store(to + at, elements_of(keying, keys));
    }
}

#endif
