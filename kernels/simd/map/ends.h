/* The two ends of an expression on the CPU: elements into a block of lanes, and lanes back. */
#ifndef AKD_SIMD_MAP_ENDS_H
#define AKD_SIMD_MAP_ENDS_H

#include "common/matmul.h"
#include "simd/map/map.h"
#include "simd/widen.h"

static void widen_halves(struct element_format format, const u16 *halves, int count,
                         float *restrict singles) {
    const struct element_format half = {16, KIND_FLOAT, format.fraction_bits};
    for (int at = 0; at < count; at++)
        singles[at] = (float)float_widen(halves[at], half);
}

static const void *load(const struct step *step, const void *elements, i64 ahead_bytes, int count,
                        union map_block *block) {
    const struct element_format format = step->format;
    const i64 bytes = (i64)count * (format.bits / 8);
    for (i64 at = 0; ahead_bytes && at < bytes; at += LINE_BYTES)
        prefetch_to_read((const char *)elements + at, ahead_bytes);
    /* Integers are always copied: a divisor that the client changed after its check would trap. */
    if (format.kind != KIND_FLOAT)
        widen_integers(format, elements, count, block->integers);
    else if (format.bits == 16)
        widen_halves(format, elements, count, (float *)block);
    else if (count % MAP_GRAIN != 0)
        memcpy(block, elements, (size_t)bytes);
    else
        return elements;
    return block;
}

static void produce(const struct step *step, i64 first, int count, union map_block *block) {
    u64 start = step->kind == STEP_index ? (u64)first : step->bits, rise = step->kind == STEP_index;
    for (int at = 0; at < count; at++)
        block->integers[at] = start + (rise ? (u64)at : 0);
}

static void round_to_halves(struct element_format format, const void *singles, int count,
                            u16 *restrict halves) {
    for (int at = 0; at < count; at++) {
        u32 bits;
        memcpy(&bits, (const float *)singles + at, sizeof bits);
        halves[at] = (u16)narrow_f32_bits(bits, format.fraction_bits);
    }
}

static void store(struct element_format format, const void *lanes, int count, void *elements,
                  bool streams) {
    union map_block narrowed;
    streams = streams && count == MAP_BLOCK;
    void *place = streams ? &narrowed : elements;
    const float *singles = lanes;
    if (format.kind != KIND_FLOAT)
        narrow_integers(format.bits, lanes, count, place, 1);
    else if (format.bits == 64)
        narrow_floats(format, lanes, -0.0, count, place, 1);
    for (int at = 0; format.kind == KIND_FLOAT && format.bits == 32 && at < count; at++)
        ((float *)place)[at] = singles[at] == singles[at] ? singles[at] : __builtin_nanf("");
    if (format.kind == KIND_FLOAT && format.bits == 16)
        round_to_halves(format, lanes, count, place);
    if (streams)
        stream_lines(elements, place, (i64)count * (format.bits / 8));
}

static void end_stream(void) {
    vec_stream_end();
}

#endif
