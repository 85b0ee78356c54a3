/* Elements of any type to 64-bit lanes and back, so that the loops of a scan or an expression are
 * written for f64 and u64 alone. */
#ifndef AKD_SIMD_WIDEN_H
#define AKD_SIMD_WIDEN_H

#include "common/partial.h"
#include "simd/vec.h"

/* A loop of its own for adjacent elements, which the compiler makes of vectors. */
#define FOR_EACH(type, array, stride, count, statement)                \
    if ((stride) == 1) {                                               \
        for (i64 at = 0; at < (count); at++) {                         \
            type *element = (type *)(array) + at;                      \
            statement;                                                 \
        }                                                              \
    } else {                                                           \
        _Pragma("GCC unroll 4") for (i64 at = 0; at < (count); at++) { \
            type *element = (type *)(array) + at * (stride);           \
            statement;                                                 \
        }                                                              \
    }

INLINE void widen_floats(const struct reducer *reducer, const void *from, i64 count,
                         double *restrict to) {
    const struct element_format format = reducer->input;
    if (format.bits == 32) {
        FOR_EACH(const float, from, 1, count, to[at] = *element)
    } else if (format.bits == 64) {
        FOR_EACH(const double, from, 1, count, to[at] = *element)
    } else {
        const struct element_format narrow = {16, KIND_FLOAT, format.fraction_bits};
        FOR_EACH(const u16, from, 1, count, to[at] = float_widen(*element, narrow))
    }
    const double skipped = reducer->operator_kind == OPERATOR_FLOAT_PRODUCT ? 1 : -0.0;
    for (i64 at = 0; reducer_has(*reducer, REDUCE_SKIP_NAN) && at < count; at++)
        to[at] = to[at] == to[at] ? to[at] : skipped;
}

INLINE void widen_integers(struct element_format format, const void *from, i64 count,
                           u64 *restrict to) {
    const u64 sign = format_is_signed(format) ? format_sign_bit(format) : 0;
    if (format.bits == 64) {
        FOR_EACH(const u64, from, 1, count, to[at] = *element)
    } else if (format.bits == 32) {
        FOR_EACH(const u32, from, 1, count, to[at] = (*element ^ sign) - sign)
    } else if (format.bits == 16) {
        FOR_EACH(const u16, from, 1, count, to[at] = (*element ^ sign) - sign)
    } else if (format.kind == KIND_BOOL) {
        FOR_EACH(const u8, from, 1, count, to[at] = *element != 0)
    } else {
        FOR_EACH(const u8, from, 1, count, to[at] = (*element ^ sign) - sign)
    }
}

/* float_round with no branch, so that a loop of it is made of vectors. Adding a power of two whose
 * last place is the result's has the processor round, and leaves the significand in the low bits.
 */
INLINE u16 round_to_16_bits(double value, u32 fraction_bits) {
    const struct element_format format = {16, KIND_FLOAT, fraction_bits};
    const i64 lowest = F64_BIAS + 1 - format_bias(format),
              highest = F64_BIAS + 1 + format_bias(format);
    const i64 infinity = (i64)format_infinity(format);
    double magnitude = __builtin_fabs(value);
    i64 exponent = (i64)(bits_of_f64(magnitude) >> F64_FRACTION_BITS);
    exponent = exponent < lowest ? lowest : exponent > highest ? highest : exponent;
    u64 power = (u64)(exponent + F64_FRACTION_BITS - fraction_bits) << F64_FRACTION_BITS;
    i64 significand = (i64)(bits_of_f64(magnitude + f64_of_bits(power)) - power);
    i64 bits = ((exponent - lowest) << fraction_bits) + significand;
    u64 sign = (bits_of_f64(value) & F64_SIGN) >> 48;
    return (u16)(value == value ? sign | (u64)(bits < infinity ? bits : infinity)
                                : format_nan(format));
}

/* Rounds offset + from[at], by the processor where it has the type. -0.0 is no offset. Any NaN
 * becomes the positive quiet one. */
INLINE void narrow_floats(struct element_format format, const double *restrict from, double offset,
                          i64 count, void *to, i64 stride) {
    if (format.bits == 32) {
        FOR_EACH(float, to, stride, count, float value = (float)(offset + from[at]);
                 *element = value == value ? value : __builtin_nanf(""))
    } else if (format.bits == 64) {
        FOR_EACH(double, to, stride, count, double value = offset + from[at];
                 *element = value == value ? value : __builtin_nan(""))
    } else {
        FOR_EACH(u16, to, stride, count,
                 *element = round_to_16_bits(offset + from[at], format.fraction_bits))
    }
}

INLINE void narrow_integers(u32 bits, const u64 *restrict from, i64 count, void *to, i64 stride) {
    if (bits == 64) {
        FOR_EACH(u64, to, stride, count, *element = from[at])
    } else if (bits == 32) {
        FOR_EACH(u32, to, stride, count, *element = (u32)from[at])
    } else if (bits == 16) {
        FOR_EACH(u16, to, stride, count, *element = (u16)from[at])
    } else {
        FOR_EACH(u8, to, stride, count, *element = (u8)from[at])
    }
}

/* Copies whole lines past the caches, unless the place is too poorly aligned for that. */
INLINE void stream_lines(char *to, const char *from, i64 bytes) {
    if ((uintptr_t)to % VEC_BYTES == 0) {
        for (i64 at = 0; at < bytes; at += VEC_BYTES)
            vec_stream(to + at, vec_load(from + at));
#ifdef VEC_X86
    } else if ((uintptr_t)to % 16 == 0) {
        for (i64 at = 0; at < bytes; at += 16)
            _mm_stream_si128((__m128i *)(to + at), _mm_load_si128((const __m128i *)(from + at)));
#endif
    } else {
        memcpy(to, from, (size_t)bytes);
    }
}

#endif
