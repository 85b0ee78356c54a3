/* Integer sums and products in 64 bits, an element at a time in a general register, with the
 * processor's own check for overflow. Lanes cannot multiply so quickly, and would have to be packed
 * and unpacked for a row whose elements lie apart.
 *
 * Every running total is an output, so the first one that overflows is a fault. What follows it is
 * right in its low bits, which is all that `wrap` asks for. */
#ifndef AKD_SIMD_SCAN_DIRECT_H
#define AKD_SIMD_SCAN_DIRECT_H

#include "simd/scan/walk.h"

/* Leaves the low bits in `total`, and gives whether it overflowed. */
INLINE bool accumulate(bool multiplies, bool is_signed, u64 *total, u64 term) {
    if (is_signed)
        return multiplies ? __builtin_mul_overflow((i64)*total, (i64)term, (i64 *)total)
                          : __builtin_add_overflow((i64)*total, (i64)term, (i64 *)total);
    return multiplies ? __builtin_mul_overflow(*total, term, total)
                      : __builtin_add_overflow(*total, term, total);
}

INLINE u64 load_extended(const void *array, i64 index, u32 bits, bool is_signed) {
    u64 element = load_bits(array, index, bits);
    return is_signed ? (u64)((i64)(element << (64 - bits)) >> (64 - bits)) : element;
}

/* The elements and the total are both signed, or both not. The output may be the input.
 * Gives whether every output fitted. */
INLINE bool scan_pairs(bool multiplies, bool is_signed, u32 bits, struct scan_part part,
                       u64 *state) {
    u64 total = *state, *output = part.output;
    bool fits = true;
    i64 at = 0;
#pragma GCC unroll 2
    for (; at + 2 <= part.length; at += 2) {
        u64 one = load_extended(part.input, at * part.stride, bits, is_signed);
        u64 other = load_extended(part.input, (at + 1) * part.stride, bits, is_signed);
        u64 first = total;
        if (__builtin_expect(accumulate(multiplies, is_signed, &first, one), false))
            break;
        u64 second = first;
        if (__builtin_expect(accumulate(multiplies, is_signed, &second, other), false))
            break;
        output[at * part.output_stride] = first;
        output[(at + 1) * part.output_stride] = second;
        /* The next pair then waits for one multiplication, and not for two. */
        total = multiplies ? total * (one * other) : second;
    }
    for (; at < part.length; at++) {
        fits &= !accumulate(multiplies, is_signed, &total,
                            load_extended(part.input, at * part.stride, bits, is_signed));
        output[at * part.output_stride] = total;
    }
    *state = total;
    return fits;
}

INLINE bool scan_by_width(bool multiplies, bool is_signed, u32 bits, const struct scan_part *part,
                          u64 *total) {
    return bits == 64   ? scan_pairs(multiplies, is_signed, 64, *part, total)
           : bits == 32 ? scan_pairs(multiplies, is_signed, 32, *part, total)
           : bits == 16 ? scan_pairs(multiplies, is_signed, 16, *part, total)
                        : scan_pairs(multiplies, is_signed, 8, *part, total);
}

/* The low 64 bits of an integer sum or product. */
INLINE u64 low_bits_of(const struct reducer *reducer, struct partial total) {
    bool negative =
        reducer->operator_kind == OPERATOR_INTEGER_PRODUCT && total.extra & PRODUCT_NEGATIVE;
    return negative ? 0 - total.value : total.value;
}

/* The part's outputs have 64 bits, and its elements `bits`. Both have the result's signedness. */
static bool scan_directly(const struct reducer *reducer, u32 bits, const struct scan_part *part,
                          struct partial *total) {
    const bool is_signed = format_is_signed(reducer->result);
    u64 running = low_bits_of(reducer, *total);
    bool fits;
    if (reducer->operator_kind == OPERATOR_INTEGER_PRODUCT)
        fits = is_signed ? scan_by_width(true, true, bits, part, &running)
                         : scan_by_width(true, false, bits, part, &running);
    else
        fits = is_signed ? scan_by_width(false, true, bits, part, &running)
                         : scan_by_width(false, false, bits, part, &running);
    struct reducer of_total = *reducer;
    of_total.input = (struct element_format){64, reducer->result.kind, 0};
    *total = partial_of_element(of_total, running, 0);
    return fits || reducer_has(*reducer, REDUCE_WRAP);
}

/* Multiplies each of a line of columns into its own product. Gives whether all fitted. */
INLINE bool multiply_line(bool is_signed, const u64 *from, u64 *to, i64 count, u64 *products) {
    bool overflowed = false;
#pragma GCC unroll 4
    for (i64 at = 0; at < count; at++) {
        u64 product = products[at];
        overflowed |= accumulate(true, is_signed, &product, from[at]);
        to[at] = products[at] = product;
    }
    return !overflowed;
}

#endif
