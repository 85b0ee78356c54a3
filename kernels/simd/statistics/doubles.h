/* Elements of any type as f64, so that the loops of a variance or a histogram are written once. */
#ifndef AKD_SIMD_DOUBLES_H
#define AKD_SIMD_DOUBLES_H

#include "simd/choice.h"
#include "simd/isa.h"
#include "simd/widen.h"

/* For a loop that takes a stretch of elements at a time. */
INLINE void prefetch_past(const void *elements, i64 bytes) {
    for (i64 at = 0; at < bytes; at += LINE_BYTES)
        prefetch_to_read((const char *)elements + at, STREAM_PREFETCH_BYTES);
}

/* Gives the elements themselves if they are f64, and otherwise `room`, which it fills. */
static const double *as_doubles(const void *elements, i64 count, struct element_format format,
                                double *restrict room) {
    if (format.kind == KIND_FLOAT && format.bits == 64)
        return elements;
    prefetch_past(elements, count * format.bits / 8);
#define CONVERT(unsigned_type, signed_type)                                            \
    if (format_is_signed(format)) {                                                    \
        FOR_EACH(const signed_type, elements, 1, count, room[at] = (double)*element)   \
    } else {                                                                           \
        FOR_EACH(const unsigned_type, elements, 1, count, room[at] = (double)*element) \
    }
    if (format.kind == KIND_FLOAT) {
        widen_floats(&(struct reducer){.input = format}, elements, count, room);
    } else if (format.kind == KIND_BOOL) {
        FOR_EACH(const u8, elements, 1, count, room[at] = *element != 0)
    } else if (format.bits == 8) {
        CONVERT(u8, i8)
    } else if (format.bits == 16) {
        CONVERT(u16, i16)
    } else if (format.bits == 32) {
        CONVERT(u32, i32)
    } else {
        CONVERT(u64, i64)
    }
#undef CONVERT
    return room;
}

#endif
