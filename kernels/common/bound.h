/* A search's query, of any type, as a bound of the array's own type. No step rounds to nearest, or
 * goes through a float, so every comparison is by value. */
#ifndef AKD_COMMON_BOUND_H
#define AKD_COMMON_BOUND_H

#include "common/partial.h"

/* The elements that count are those below `bits`, or if it is inclusive, those not above it. */
struct bound {
    u64 bits;
    bool inclusive;
};

/* significand × 2^exponent. An infinity is a very large one. */
struct magnitude {
    u64 significand;
    i32 exponent;
};

#define INFINITE_EXPONENT 5000

/* That of a subnormal's last bit. */
INLINE i32 least_exponent(struct element_format format) {
    return 2 - (1 << (format.bits - format.fraction_bits - 2)) - (i32)format.fraction_bits;
}

INLINE struct magnitude magnitude_of(u64 bits, struct element_format format) {
    struct magnitude size = {bits, 0};
    if (format.kind != KIND_FLOAT) {
        if (integer_is_negative(bits, format))
            size.significand = 0 - (bits | ~format_mask(format));
        return size;
    }
    bits &= ~format_sign_bit(format);
    u64 biased = bits >> format.fraction_bits, above_least = biased > 0 ? biased - 1 : 0;
    size.significand = bits - (above_least << format.fraction_bits);
    size.exponent = bits == format_infinity(format) ? INFINITE_EXPONENT
                                                    : least_exponent(format) + (i32)above_least;
    return size;
}

/* The place of the highest set bit, and one more. There must be such a bit. */
INLINE i32 magnitude_height(struct magnitude size) {
    i32 width = 1;
    for (i32 step = 32; step > 0; step /= 2)
        width += size.significand >> (width - 1 + step) != 0 ? step : 0;
    return size.exponent + width;
}

/* Whole units of 2^exponent, which must fit in 64 bits. */
INLINE u64 magnitude_units(struct magnitude size, i32 exponent, bool *exact) {
    i32 dropped = exponent - size.exponent;
    if (dropped <= 0)
        return size.significand << -dropped;
    u64 units = dropped < 64 ? size.significand >> dropped : 0;
    *exact = (dropped < 64 ? units << dropped : 0) == size.significand;
    return units;
}

/* The nearest element toward zero. */
INLINE u64 truncate_to(struct magnitude size, bool negative, struct element_format format,
                       bool *exact) {
    u64 sign = format_sign_bit(format);
    i32 height = magnitude_height(size);
    if (format.kind == KIND_FLOAT) {
        i32 last = height - 1 - (i32)format.fraction_bits, least = least_exponent(format);
        u64 infinity = format_infinity(format),
            above_least = last > least ? (u64)(last - least) : 0;
        bool too_large = above_least + 1 >= infinity >> format.fraction_bits;
        *exact = !too_large || size.exponent == INFINITE_EXPONENT;
        u64 bits = too_large ? infinity - (*exact ? 0 : 1)
                             : (above_least << format.fraction_bits) +
                                   magnitude_units(size, least + (i32)above_least, exact);
        return bits | (negative ? sign : 0);
    }
    u64 most = format_is_signed(format)   ? sign - (negative ? 0 : 1)
               : negative                 ? 0
               : format.kind == KIND_BOOL ? 1
                                          : format_mask(format);
    u64 units = height > 64 ? most : magnitude_units(size, 0, exact);
    *exact = *exact && height <= 64 && units <= most;
    units = units < most ? units : most;
    return (negative ? 0 - units : units) & format_mask(format);
}

/* NaN is above every number. `right` counts the elements that equal the query too. */
INLINE struct bound bound_of(u64 query, struct element_format from, struct element_format to,
                             bool right) {
    query = element_normalize(query, from);
    struct bound bound = {query, right};
    if (from.kind == to.kind && from.bits == to.bits && from.fraction_bits == to.fraction_bits)
        return bound;
    bool is_nan = element_is_nan(query, from);
    if (element_is_zero(query, from) || (is_nan && format_has_nan(to))) {
        bound.bits = is_nan ? format_nan(to) : 0;
        return bound;
    }
    query = is_nan ? format_infinity(from) : query;
    bool negative = from.kind > KIND_UNSIGNED && query >= format_sign_bit(from), exact = true;
    bound.bits = truncate_to(magnitude_of(query, from), negative, to, &exact);
    bound.inclusive = exact ? right : !negative;
    return bound;
}

/* Whether some element equals the query, which NaN never does. If so, `element` is one. */
INLINE bool convert_exactly(u64 query, struct element_format from, struct element_format to,
                            u64 *element) {
    struct bound right = bound_of(query, from, to, true);
    *element = right.bits;
    return !element_is_nan(query, from) && right.inclusive &&
           !bound_of(query, from, to, false).inclusive;
}

#endif
