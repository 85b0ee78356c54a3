/* Floats of every format to f64 and back. No narrow float is ever computed with, so a device that
 * flushes f32 subnormals, or has no f16, gives the same bits as any other. */
#ifndef AKD_COMMON_FLOAT_BITS_H
#define AKD_COMMON_FLOAT_BITS_H

#include "common/types.h"

#define F64_FRACTION_BITS 52
#define F64_BIAS 1023
#define F64_SIGN ((u64)1 << 63)
#define F64_ONE ((u64)F64_BIAS << F64_FRACTION_BITS)
#define F64_INFINITY ((u64)0x7ff << F64_FRACTION_BITS)
#define F64_FRACTION (((u64)1 << F64_FRACTION_BITS) - 1)

#ifndef AKD_NO_F64

union f64_view {
    double number;
    u64 bits;
};

INLINE double f64_of_bits(u64 bits) {
    union f64_view view;
    view.bits = bits;
    return view.number;
}

INLINE u64 bits_of_f64(double number) {
    union f64_view view;
    view.number = number;
    return view.bits;
}

INLINE double f64_power_of_two(i64 exponent) {
    return f64_of_bits((u64)(exponent + F64_BIAS) << F64_FRACTION_BITS);
}

INLINE i64 format_bias(struct element_format format) {
    return (i64)(format_infinity(format) >> (format.fraction_bits + 1));
}

/* Exact. The fields move into an f64's, and a multiplication corrects the bias. */
INLINE double float_widen(u64 bits, struct element_format format) {
    if (format.bits == 64)
        return f64_of_bits(bits);
    u64 magnitude = bits & (format_sign_bit(format) - 1);
    u64 wide = magnitude << (F64_FRACTION_BITS - format.fraction_bits);
    wide |= magnitude >= format_infinity(format) ? F64_INFINITY : 0;
    wide |= bits << (64 - format.bits) & F64_SIGN;
    return f64_of_bits(wide) * f64_power_of_two(F64_BIAS - format_bias(format));
}

/* An f64 times a power of two that has no limit. */
struct scaled_f64 {
    u64 bits;
    i64 exponent;
};

/* Gives an f64 of a size from 1 to below 2, but leaves a zero, an infinity or a NaN as it is. */
INLINE struct scaled_f64 float_split(double number) {
    const i64 lift = 64; /* makes any subnormal normal */
    struct scaled_f64 split = {bits_of_f64(number), 0};
    u64 magnitude = split.bits & ~F64_SIGN;
    if (magnitude == 0 || magnitude >= F64_INFINITY)
        return split;
    if (magnitude <= F64_FRACTION) {
        split.bits = bits_of_f64(number * f64_power_of_two(lift));
        split.exponent = -lift;
    }
    split.exponent += (i64)((split.bits & F64_INFINITY) >> F64_FRACTION_BITS) - F64_BIAS;
    split.bits = (split.bits & ~F64_INFINITY) | F64_ONE;
    return split;
}

/* The float nearest to number × 2^exponent, with ties to even. A NaN is the positive quiet one. */
INLINE u64 float_round(double number, i64 exponent, struct element_format format) {
#ifdef AKD_ROUNDS_F32
    if (exponent == 0 && format.bits >= 32) {
        u64 bits = format.bits == 64 ? bits_of_f64(number) : bits_of_f32((f32)number);
        return number == number ? bits : format_nan(format);
    }
#endif
    struct scaled_f64 split = float_split(number);
    u64 magnitude = split.bits & ~F64_SIGN;
    u64 sign = (split.bits & F64_SIGN) >> (64 - format.bits);
    if (magnitude > F64_INFINITY)
        return format_nan(format);
    if (magnitude == 0)
        return sign;
    i64 biased = split.exponent + exponent + format_bias(format);
    if (magnitude == F64_INFINITY || biased > 2 * format_bias(format))
        return sign | format_infinity(format);

    /* Two spare bits mean that something is always dropped, even for an f64. */
    u64 significand = ((magnitude & F64_FRACTION) + F64_FRACTION + 1) << 2;
    i64 dropped = F64_FRACTION_BITS + 2 - (i64)format.fraction_bits + (biased < 1 ? 1 - biased : 0);
    if (dropped > 63)
        return sign;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it is at least 2 */
    u64 below_half = ((u64)1 << (dropped - 1)) - 1;
    u64 kept = (significand + below_half + (significand >> dropped & 1)) >> dropped;
    /* The leading bit, and any carry out of the fraction, add to the exponent. */
    return sign | (kept + (biased < 1 ? 0 : (u64)(biased - 1) << format.fraction_bits));
}

#endif

#endif
