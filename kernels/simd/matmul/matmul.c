/* Plain loops, with a copy for each format and for adjacent elements, which the compiler makes of
 * vectors. */
#include "simd/matmul/matmul.h"

#include <string.h>

#include "common/float_bits.h"
#include "common/matmul.h"

enum {
    F16_FRACTION_BITS = 10,
    BF16_FRACTION_BITS = 7,
    CHUNK = 256
};

union f32_view {
    float number;
    u32 bits;
};

INLINE void widen_strided(struct element_format format, const void *from, i64 stride, i64 count,
                          void *restrict to) {
    const struct element_format f16 = {16, KIND_FLOAT, F16_FRACTION_BITS};
    if (format.bits == 64) {
        for (i64 at = 0; at < count; at++)
            ((double *)to)[at] = ((const double *)from)[at * stride];
    } else if (format.bits == 32) {
        for (i64 at = 0; at < count; at++)
            ((float *)to)[at] = ((const float *)from)[at * stride];
    } else if (format.fraction_bits == F16_FRACTION_BITS) {
        for (i64 at = 0; at < count; at++)
            ((float *)to)[at] = (float)float_widen(((const u16 *)from)[at * stride], f16);
    } else {
        for (i64 at = 0; at < count; at++)
            ((float *)to)[at] =
                (union f32_view){.bits = (u32)((const u16 *)from)[at * stride] << 16}.number;
    }
}

static void widen(struct element_format format, const void *from, i64 stride, i64 count, void *to) {
    if (stride == 1)
        widen_strided(format, from, 1, count, to);
    else
        widen_strided(format, from, stride, count, to);
}

INLINE void narrow(u32 fraction_bits, const float *from, i64 count, u16 *to) {
    for (i64 at = 0; at < count; at++)
        to[at] = (u16)narrow_f32_bits((union f32_view){from[at]}.bits, fraction_bits);
}

/* The chunk starts as the addend, or as zeros. */
#define ADD_PARTS(type, chunk)                       \
    for (i64 at = 0; at < count; at++)               \
        (chunk)[at] *= (type)totals->beta;           \
    for (i64 part = 0; part < totals->parts; part++) \
        for (i64 at = 0; at < count; at++)           \
            (chunk)[at] += ((const type *)totals->sums)[part * totals->part_stride + first + at];

static void total(const struct product_totals *totals, i64 first, i64 end) {
    const struct element_format format = totals->format;
    const i64 size = format.bits / 8;
    for (; first < end; first += CHUNK) {
        union {
            float floats[CHUNK];
            double doubles[CHUNK];
        } chunk = {.doubles = {0}};
        i64 count = end - first < CHUNK ? end - first : CHUNK;
        void *results = (char *)totals->results + first * size;
        if (totals->addend)
            widen(format, (const char *)totals->addend + first * size, 1, count, &chunk);
        if (format.bits == 64) {
            ADD_PARTS(double, chunk.doubles)
        } else {
            ADD_PARTS(float, chunk.floats)
        }
        if (format.bits > 16)
            memcpy(results, &chunk, (size_t)(count * size));
        else if (format.fraction_bits == F16_FRACTION_BITS)
            narrow(F16_FRACTION_BITS, chunk.floats, count, results);
        else
            narrow(BF16_FRACTION_BITS, chunk.floats, count, results);
    }
}

const struct matmul_kernels SIMD_NAME(matmul_kernels) = {widen, total};
