/* Takes all copies of a few frequent keys out of an array, and only counts them. For scatter.c and
 * leaf.c. */
#ifndef AKD_SORT_SET_ASIDE_H
#define AKD_SORT_SET_ASIDE_H

#include "simd/sort/lanes.h"

enum {
    /* Enough sums that none waits for its last addition. */
    PIVOTS_PER_PASS = 4,
    /* Vectors that are all loaded before any is stored, so that no load waits for a store's
     * address. */
    ASIDE_VECTORS = VEC_BYTES == 64 ? 8 : 4,
    ASIDE_KEYS = ASIDE_VECTORS * VEC_LANES,
    /* Each lane counts fewer than 256 of so many keys. */
    SUMMED_KEYS = 255 / ASIDE_VECTORS * ASIDE_KEYS,
};

/* As vec_store_chosen(), which takes narrow keys one at a time. */
INLINE size_t store_chosen_keys(key_word *to, lane_mask chosen, vec keys) {
#if KEY_BITS < 32 && VEC_BYTES > 16
    const int word_lanes = 64 / KEY_BITS;
    size_t count = 0;
    UNROLLED for (int word = 0; word < VEC_BYTES / 8; word++, chosen >>= word_lanes) {
        u64 lowest_bits = _pdep_u64(chosen, UINT64_MAX / KEY_MAX);
        u64 packed = _pext_u64((u64)((vec_raw)keys)[word], lowest_bits * KEY_MAX);
        memcpy(to + count, &packed, sizeof packed);
        count += (size_t)__builtin_popcountll(lowest_bits);
    }
    return count;
#else
    return vec_store_chosen(to, chosen, keys);
#endif
}

/* Fills the last group of ASIDE_KEYS, and returns how many keys that took. */
INLINE size_t pad_keys(key_word *keys, size_t count, vec filler) {
    size_t padding = -count % ASIDE_KEYS;
    for (size_t at = 0; at < padding; at += VEC_LANES)
        vec_store(keys + count + at, filler);
    return padding;
}

/* Adds the copies of each of `number` pivots to `copies`, and moves the other keys to the front.
 * Returns how many those are. It may write ASIDE_KEYS past the last key. */
INLINE size_t set_aside(key_word *keys, size_t count, const u64 *pivots, int number, u32 *copies) {
    vec splats[PIVOTS_PER_PASS];
    UNROLLED for (int pivot = 0; pivot < number; pivot++) splats[pivot] =
        vec_splat((key_word)pivots[pivot]);
    copies[0] -= (u32)pad_keys(keys, count, splats[0]);
    size_t kept = 0;
    for (size_t at = 0; at < count;) {
        vec sums[PIVOTS_PER_PASS] = {0};
        for (size_t end = count - at < SUMMED_KEYS ? count : at + SUMMED_KEYS; at < end;
             at += ASIDE_KEYS) {
            vec these[ASIDE_VECTORS];
            UNROLLED for (size_t part = 0; part < ASIDE_VECTORS; part++) these[part] =
                vec_load(keys + at + part * VEC_LANES);
            UNROLLED for (size_t part = 0; part < ASIDE_VECTORS; part++) {
                choice any = {0};
                UNROLLED for (int pivot = 0; pivot < number; pivot++) {
                    choice equal = bits_equal(these[part], splats[pivot]);
                    sums[pivot] = count_chosen(sums[pivot], equal);
                    any |= equal;
                }
                kept += store_chosen_keys(keys + kept, chosen_bits((choice)~any), these[part]);
            }
        }
        UNROLLED for (int pivot = 0; pivot < number; pivot++) copies[pivot] +=
            (u32)vec_sum_small(sums[pivot]);
    }
    return kept;
}

#endif
