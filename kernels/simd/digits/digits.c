/* Plain loops, which the compiler vectorises for each instruction set. */
#include "digits.h"

#include <string.h>

/* Runs the statement with `element` as the unsigned type of that many bytes. */
#define WITH_SIZE(size, ...) \
    switch (size) {          \
    case 1: {                \
        typedef u8 element;  \
        __VA_ARGS__;         \
        break;               \
    }                        \
    case 2: {                \
        typedef u16 element; \
        __VA_ARGS__;         \
        break;               \
    }                        \
    case 4: {                \
        typedef u32 element; \
        __VA_ARGS__;         \
        break;               \
    }                        \
    default: {               \
        typedef u64 element; \
        __VA_ARGS__;         \
    }                        \
    }

INLINE u64 load(const char *elements, i64 at, i64 size) {
    WITH_SIZE(size, element bits; memcpy(&bits, elements + at * size, sizeof bits); return bits);
    return 0;
}

INLINE bool encode_sized(i64 *restrict codes, u8 *restrict missing, const char *restrict elements,
                         i64 count, struct element_format format, i64 size) {
    u64 sign = (u64)1 << (size * 8 - 1), any_nan = 0;
    if (format.kind == KIND_BOOL) {
        for (i64 at = 0; at < count; at++)
            codes[at] = load(elements, at, size) != 0;
    } else if (format.kind == KIND_UNSIGNED) {
        for (i64 at = 0; at < count; at++)
            codes[at] = (i64)(load(elements, at, size) ^ (size == 8 ? sign : 0));
    } else if (format.kind == KIND_FLOAT) {
        i64 infinity = (i64)format_infinity(format);
        for (i64 at = 0; at < count; at++) {
            u64 bits = load(elements, at, size);
            i64 magnitude = (i64)(bits & ~sign), negative = -(i64)(bits >> (size * 8 - 1));
            codes[at] = (magnitude ^ negative) - negative;
            any_nan |= (u64)(infinity - magnitude) >> 63;
        }
        for (i64 at = 0; any_nan && at < count; at++)
            missing[at] |= (codes[at] > infinity) | (codes[at] < -infinity);
    } else {
        for (i64 at = 0; at < count; at++)
            codes[at] = (i64)((load(elements, at, size) ^ sign) - sign);
        for (i64 at = 0; format.kind == KIND_TIME && at < count; at++) {
            missing[at] |= codes[at] == INT64_MIN;
            any_nan |= codes[at] == INT64_MIN;
        }
    }
    return any_nan;
}

static bool encode(i64 *codes, u8 *missing, const void *elements, i64 count,
                   struct element_format format) {
    WITH_SIZE(format.bits / 8,
              return encode_sized(codes, missing, elements, count, format, sizeof(element)));
    return false;
}

INLINE void measure_some(struct code_range *range, const i64 *codes, const u8 *missing, i64 count) {
    i64 least = range->least, greatest = range->greatest;
    u64 ones = range->ones, zeros = range->zeros, any_missing = 0;
    for (i64 at = 0; at < count; at++) {
        i64 absent = missing ? -(i64)missing[at] : 0, code = codes[at] & ~absent;
        i64 low = code | (absent & INT64_MAX), high = code | (absent & INT64_MIN);
        least = low < least ? low : least;
        greatest = high > greatest ? high : greatest;
        ones |= (u64)code;
        zeros |= (u64) ~(code | absent);
        any_missing |= (u64)absent;
    }
    *range = (struct code_range){least, greatest, ones, zeros, range->has_missing || any_missing};
}

static void measure(struct code_range *range, const i64 *codes, const u8 *missing, i64 count) {
    if (missing)
        measure_some(range, codes, missing, count);
    else
        measure_some(range, codes, NULL, count);
}

INLINE void append_some(u64 *restrict keys, u64 radix, const i64 *restrict codes,
                        const u8 *restrict missing, i64 count, struct digit_rule rule) {
    for (i64 at = 0; at < count; at++) {
        u64 digit = ((((u64)codes[at] ^ rule.flip) - rule.base) >> rule.shift) + rule.bias;
        u64 absent = missing ? -(u64)missing[at] : 0;
        digit = (digit & ~absent) | (rule.missing & absent);
        keys[at] = (radix ? keys[at] * radix : 0) + (digit >> rule.dropped);
    }
}

static void append(u64 *keys, u64 radix, const i64 *codes, const u8 *missing, i64 count,
                   const struct digit_rule *rule) {
    if (missing)
        append_some(keys, radix, codes, missing, count, *rule);
    else
        append_some(keys, radix, codes, NULL, count, *rule);
}

static void narrow(void *restrict to, const u64 *restrict keys, i64 count, i64 size) {
    WITH_SIZE(size, for (i64 at = 0; at < count; at++)((element *)to)[at] = (element)keys[at]);
}

static void fill(void *restrict elements, const u8 *restrict missing, i64 count, i64 size,
                 u64 filler) {
    WITH_SIZE(size, element *each = elements; for (i64 at = 0; at < count; at++) each[at] =
                                                  missing[at] ? (element)filler : each[at]);
}

const struct digit_kernels SIMD_NAME(digits) = {encode, measure, append, narrow, fill};
