/* Statistics are computed in f64 on every device. These take an element there, and a result back.
 */
#ifndef AKD_COMMON_STATISTIC_H
#define AKD_COMMON_STATISTIC_H

#include "common/partial.h"

/* Exact, but for an integer past 2^53, which is rounded to nearest. */
INLINE double element_to_f64(u64 bits, struct element_format format) {
    if (format.kind == KIND_FLOAT)
        return float_widen(bits, format);
    u64 sign = format_sign_bit(format);
    return format_is_signed(format) ? (double)(i64)((bits ^ sign) - sign)
                                    : (double)element_normalize(bits, format);
}

/* What float_round() gives. On the CPU, whose mode a plan can count on, the processor rounds. */
INLINE u64 statistic_round(double number, struct element_format format) {
#ifndef AKD_DIALECT
    if (format.bits >= 32 && number == number) {
        float narrow = (float)number;
        u32 narrow_bits;
        __builtin_memcpy(&narrow_bits, &narrow, sizeof narrow);
        return format.bits == 64 ? bits_of_f64(number) : narrow_bits;
    }
#endif
    return float_round(number, 0, format);
}

INLINE bool f64_is_finite(double number) {
    return (bits_of_f64(number) & F64_INFINITY) != F64_INFINITY;
}

#endif
