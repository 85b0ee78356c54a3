/* The filter: an integer matrix product of a panel and some queries, a tile of registers at a time.
 * Each lane is a vector, so nothing is summed across lanes. */
#ifndef AKD_SIMD_NEAREST_FILTER_H
#define AKD_SIMD_NEAREST_FILTER_H

#include <stdatomic.h>

#include "simd/nearest/nearest.h"
#include "simd/vec.h"

typedef i32 vec_sums __attribute__((vector_size(VEC_BYTES)));
typedef float vec_floats __attribute__((vector_size(VEC_BYTES)));

enum {
    /* As many sums as leave registers for the operands. */
    TILE_COLUMNS = VEC_BYTES == 64 ? 4 : 2,
    TILE_FILTERS = VEC_BYTES == 64 ? 6 : 4,
    /* Without VNNI, two products must fit in 16 bits. */
    QUERY_LIMIT = VEC_BYTES == 64 ? CODE_LIMIT : 64,
    /* Enough to cover the memory's latency at its full rate. */
    PREFETCH_BYTES = 4096,
    /* A scan takes a line of each mask now and then, which the processor would not foresee. */
    MASK_PREFETCH_BYTES = 128
};

/* Adds to each lane the four products of its unsigned bytes and the query's signed ones. */
INLINE vec_sums add_products(vec_sums sums, vec codes, vec query) {
#if VEC_BYTES == 64
    /* The intrinsic needs a flag that the other kernels lack, and GCC copies its sums about. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(query));
    return sums;
#elif VEC_BYTES == 32
    vec_raw pairs = _mm256_maddubs_epi16((vec_raw)codes, (vec_raw)query);
    return sums + (vec_sums)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#else
    typedef u16 halves __attribute__((vector_size(VEC_BYTES)));
    typedef i16 signed_halves __attribute__((vector_size(VEC_BYTES)));
    halves low = (halves)((signed_halves)((halves)query << 8) >> 8);
    halves high = (halves)((signed_halves)query >> 8);
    vec pairs = (vec)(((halves)codes & 0xff) * low + ((halves)codes >> 8) * high);
    return sums + ((vec_sums)(pairs << 16) >> 16) + ((vec_sums)pairs >> 16);
#endif
}

/* A bound that is NaN lets its vector through. */
INLINE lane_mask lanes_passed(const struct panel *panel, int first,
                              const struct query_filter *filter, float floor, vec_sums sums) {
    vec_floats scale = (vec_floats)vec_load(panel->scale + first) * filter->coding.scale;
    vec_floats error = (vec_floats)vec_load(panel->remainder + first) * filter->coding.length +
                       (vec_floats)vec_load(panel->length + first) * filter->coding.remainder;
    vec_floats bound = __builtin_convertvector(sums, vec_floats) * scale + error -
                       (vec_floats)vec_load(panel->half_square + first) * filter->weight;
    return vec_mask_of((vec)(bound < floor)) ^ lane_mask_first(VEC_LANES);
}

INLINE void filter_tile(int count, const struct panel *panel, int first, i64 groups,
                        const struct query_filter *filters, u64 *passed) {
    vec_sums sums[TILE_FILTERS][TILE_COLUMNS];
#pragma GCC unroll 24
    for (int at = 0; at < count * TILE_COLUMNS; at++)
        sums[at / TILE_COLUMNS][at % TILE_COLUMNS] =
            (vec_sums){0} + filters[at / TILE_COLUMNS].start;
    for (i64 group = 0; group < groups; group++) {
        vec codes[TILE_COLUMNS];
#pragma GCC unroll 4
        for (int column = 0; column < TILE_COLUMNS; column++) {
            const u32 *words = &panel->codes[group][first + column * VEC_LANES];
            if (column * VEC_BYTES % 64 == 0)
                prefetch_to_read(words, PREFETCH_BYTES);
            codes[column] = vec_load(words);
        }
#pragma GCC unroll 6
        for (int filter = 0; filter < count; filter++) {
            u32 word;
            memcpy(&word, filters[filter].codes + group * CODE_GROUP, sizeof word);
#pragma GCC unroll 4
            for (int column = 0; column < TILE_COLUMNS; column++)
                sums[filter][column] =
                    add_products(sums[filter][column], codes[column], vec_splat(word));
        }
    }
#pragma GCC unroll 6
    for (int filter = 0; filter < count; filter++) {
        float floor = atomic_load_explicit(&filters[filter].floor, memory_order_relaxed);
        u64 bits = first ? passed[filter] : 0;
#pragma GCC unroll 4
        for (int column = 0; column < TILE_COLUMNS; column++) {
            int lane = first + column * VEC_LANES;
            bits |= lanes_passed(panel, lane, &filters[filter], floor, sums[filter][column])
                    << lane;
        }
        passed[filter] = bits;
    }
}

static void apply_filters(const struct panel *panel, i64 groups, const struct query_filter *filters,
                          i64 count, u64 *passed) {
    for (i64 at = 0, tile; at < count; at += tile) {
        i64 left = count - at;
        tile = left >= TILE_FILTERS ? TILE_FILTERS : left >= 4 ? 4 : left >= 2 ? 2 : 1;
        for (int first = 0; first < PANEL_VECTORS; first += TILE_COLUMNS * VEC_LANES) {
            if (tile == 1)
                filter_tile(1, panel, first, groups, filters + at, passed + at);
            else if (tile == 2)
                filter_tile(2, panel, first, groups, filters + at, passed + at);
            else if (tile < TILE_FILTERS)
                filter_tile(4, panel, first, groups, filters + at, passed + at);
            else
                filter_tile(TILE_FILTERS, panel, first, groups, filters + at, passed + at);
        }
    }
}

static u64 pack_mask(const u8 *mask, i64 count) {
    u64 bits = 0;
    i64 at = 0;
    prefetch_to_read(mask, MASK_PREFETCH_BYTES);
#if VEC_BYTES == 64
    if (count == PANEL_VECTORS)
        return _mm512_cmpneq_epu8_mask((vec_raw)vec_load(mask), (vec_raw){0});
#elif defined(VEC_X86)
    for (; at + VEC_BYTES <= count; at += VEC_BYTES) {
        vec_raw is_false = VEC_X86(cmpeq_epi8)((vec_raw)vec_load(mask + at), (vec_raw){0});
        bits |= (u64)(u32)VEC_X86(movemask_epi8)(~is_false) << at;
    }
#endif
    for (; at < count; at++)
        bits |= (u64)(mask[at] != 0) << at;
    return bits;
}

#endif
