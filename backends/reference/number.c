#include "reference/number.h"

#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a number must hold any 64-bit integer");

uint64_t element_load(const void *array, int64_t index, akd_type type) {
    switch (type_size(type)) {
    case 1:
        return ((const uint8_t *)array)[index];
    case 2:
        return ((const uint16_t *)array)[index];
    case 4:
        return ((const uint32_t *)array)[index];
    default:
        return ((const uint64_t *)array)[index];
    }
}

void element_store(void *array, int64_t index, akd_type type, uint64_t bits) {
    switch (type_size(type)) {
    case 1:
        ((uint8_t *)array)[index] = (uint8_t)bits;
        break;
    case 2:
        ((uint16_t *)array)[index] = (uint16_t)bits;
        break;
    case 4:
        ((uint32_t *)array)[index] = (uint32_t)bits;
        break;
    default:
        ((uint64_t *)array)[index] = bits;
    }
}

/* The exponent of the lowest normal number. */
static int lowest_exponent(struct element_format format) {
    return 2 - (1 << (format.bits - format.fraction_bits - 2));
}

static number float_magnitude(uint64_t bits, struct element_format format) {
    if (bits >= format_infinity(format))
        return bits == format_infinity(format) ? INFINITY : NAN;
    int biased = (int)(bits >> format.fraction_bits);
    int above_lowest = biased > 0 ? biased - 1 : 0;
    uint64_t significand = bits - ((uint64_t)above_lowest << format.fraction_bits);
    return ldexp((double)significand,
                 lowest_exponent(format) + above_lowest - (int)format.fraction_bits);
}

number number_of_bits(uint64_t bits, akd_type type) {
    struct element_format format = type_format(type);
    uint64_t sign = format_sign_bit(format);
    if (format.kind == KIND_FLOAT) {
        number magnitude = float_magnitude(bits & ~sign, format);
        return bits & sign ? -magnitude : magnitude;
    }
    if (format.kind == KIND_TIME && bits == sign)
        return NAN;
    if (format.kind == KIND_SIGNED || format.kind == KIND_TIME)
        return (number)(int64_t)((bits ^ sign) - sign);
    return (number)(format.kind == KIND_BOOL ? bits != 0 : bits);
}

static uint64_t float_magnitude_bits(number magnitude, struct element_format format) {
    int lowest = lowest_exponent(format);
    int exponent = magnitude == 0 ? lowest : ilogbl(magnitude);
    if (exponent < lowest)
        exponent = lowest;
    if (exponent > 1 - lowest)
        return format_infinity(format);
    /* A significand that rounds up to the next power of two carries into the exponent. */
    number significand = rintl(ldexpl(magnitude, (int)format.fraction_bits - exponent));
    return ((uint64_t)(exponent - lowest) << format.fraction_bits) + (uint64_t)significand;
}

uint64_t bits_of_number(number value, akd_type type) {
    struct element_format format = type_format(type);
    uint64_t sign = format_sign_bit(format), all = sign | (sign - 1);
    if (isnan(value))
        return format_nan(format);
    if (format.kind == KIND_FLOAT)
        return (signbit(value) ? sign : 0) | float_magnitude_bits(fabsl(value), format);
    if (format.kind == KIND_BOOL)
        return value > 0;
    if (format.kind == KIND_UNSIGNED)
        return value <= 0 ? 0 : value >= (number)all ? all : (uint64_t)value;
    if (value <= -(number)sign)
        return sign;
    return value >= (number)sign ? sign - 1 : (uint64_t)(int64_t)value & all;
}

uint64_t operand_bits(const struct operand *operand, int64_t index) {
    return element_load(operand->data, index, operand->type);
}

number operand_value(const struct operand *operand, int64_t index) {
    return number_of_bits(operand_bits(operand, index), operand->type);
}

void operand_store(const struct operand *operand, int64_t index, uint64_t bits) {
    element_store(operand->data, index, operand->type, bits);
}
