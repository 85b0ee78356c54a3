/* What comes before the source that is generated for an expression. That defines RESULT_FORMAT, and
 * evaluate(at, ARRAYS), which gives one element's bits, and then includes kernels.h. */
#ifndef AKD_DEVICE_MAP_PRELUDE_H
#define AKD_DEVICE_MAP_PRELUDE_H

#include "device/dialect.h"

#include "common/arithmetic.h"
#include "common/outcome.h"
#include "device/map/sizes.h"
#include "device/reduce/coordinates.h"

#define EACH_ARRAY(X)                                                                  \
    X(u64, constants), X(u8, array_0), X(u8, array_1), X(u8, array_2), X(u8, array_3), \
        X(u8, array_4), X(u8, array_5), X(u8, array_6), X(u8, array_7)
#define AS_PARAMETER(type, name) GLOBAL const type *name
#define AS_BUFFER(type, name) BUFFER(const type, name)
#define AS_ARGUMENT(type, name) name

INLINE struct element_format format_of(u32 bits, u32 kind, u32 fraction_bits) {
    struct element_format format = {bits, kind, fraction_bits};
    return format;
}

/* Finds the map's element `at` in each array, by the table that sizes.h describes. The work for an
 * array that the expression does not load is compiled away. */
INLINE void place_in_arrays(u64 at, GLOBAL const u64 *table, i64 *places) {
    UNROLL
    for (u32 array = 0; array < MAP_ARRAYS; array++)
        places[array] = 0;
    NO_UNROLL
    for (GLOBAL const u64 *axis = table; axis[AXIS_EXTENT] != 0; axis += AXIS_WORDS) {
        u64 rest = axis[AXIS_MULTIPLIER] ? at * axis[AXIS_MULTIPLIER] >> axis[AXIS_SHIFT]
                                         : at / axis[AXIS_EXTENT];
        i64 index = (i64)(at - rest * axis[AXIS_EXTENT]);
        UNROLL
        for (u32 array = 0; array < MAP_ARRAYS; array++)
            places[array] += index * (i64)axis[AXIS_STRIDES + array];
        at = rest;
    }
}

/* An element's bits to its lane, and back. */

INLINE i64 unpack_i64(u64 bits, struct element_format format) {
    return format.kind == KIND_BOOL ? bits != 0 : step_narrow_i64((i64)bits, format);
}

INLINE f32 unpack_f32(u64 bits, struct element_format format) {
    return format.bits == 32 ? f32_of_bits((u32)bits) : (f32)float_widen(bits, format);
}

INLINE u64 pack_f32(f32 value, struct element_format format) {
    return format.bits == 32 && value == value ? bits_of_f32(value) : float_round(value, 0, format);
}

INLINE u64 pack_f64(f64 value, struct element_format format) {
    return value == value ? bits_of_f64(value) : format_nan(format);
}

#define unpack_u64(bits, format) (bits)
#define unpack_f64(bits, format) f64_of_bits(bits)
#define pack_i64(value, format) ((u64)(value)&format_mask(format))
#define pack_u64(value, format) (value)

#endif
