/* The heavy-hitter count: bare keys that are pivots only go into a histogram, and are never
 * scattered. pivots.c chose one of the three methods here. For scatter.c. */
#ifndef AKD_SORT_HEAVY_HITTERS_H
#define AKD_SORT_HEAVY_HITTERS_H

#include "simd/sort/scatter.h"
#include "simd/sort/set_aside.h"

enum {
    BATCH_KEYS = BATCH_BYTES / sizeof(key_word),
    /* The slots of this many keys leave the compiler's vector loop no remainder. */
    HASHED_GROUP = 64,
    /* So many turns of a window's copies count at most a cache line of keys. */
    TURNS_PER_PREFETCH = KEY_BITS < 64 ? 4 : 2,
};

/* Counts the copies of `number` pivots in one pass, and returns their total. */
INLINE size_t count_copies(const key_word *keys, size_t count, const u64 *pivots, int number,
                           u32 *histogram) {
    vec sums[PIVOTS_PER_PASS] = {0};
    size_t at = 0, total = 0;
    for (; at + VEC_LANES <= count; at += VEC_LANES) {
        UNROLLED for (int pivot = 0; pivot < number; pivot++) sums[pivot] =
            vec_count_equal(sums[pivot], vec_load(keys + at), vec_splat((key_word)pivots[pivot]));
    }
    UNROLLED for (int pivot = 0; pivot < number; pivot++) {
        size_t copies = vec_sum_small(sums[pivot]);
        for (size_t last = at; last < count; last++)
            copies += keys[last] == pivots[pivot];
        histogram[pivot] += (u32)copies;
        total += copies;
    }
    return total;
}

/* The lanes of the vector at `start` that lie before `end`. */
INLINE lane_mask lanes_before(size_t end, size_t start) {
    return lane_mask_first(end - start < VEC_LANES ? end - start : VEC_LANES);
}

/* Moves the keys that are no pivot to the front. */
static size_t keep_others(key_word *keys, size_t count, const struct classifier *classifier) {
    size_t kept = 0;
    for (size_t at = 0; at < count; at += VEC_LANES) {
        vec these = vec_load(keys + at);
        lane_mask others = lanes_before(count, at);
        for (u32 pivot = 0; pivot < classifier->pivot_count; pivot++)
            others &= vec_mask_less(vec_splat((key_word)(pivot_width(classifier, pivot) - 1)),
                                    these - (key_word)classifier->pivots[pivot]);
        kept += store_chosen_keys(keys + kept, others, these);
    }
    return kept;
}

/* Each copy of the histogram counts a different quarter of the keys, so that equal neighbours do
 * not wait on one counter. */
INLINE void count_each(const key_word *places, size_t count, u32 *restrict histogram, size_t stride,
                       const char *upcoming) {
    size_t part = count / WINDOW_COPIES / TURNS_PER_PREFETCH * TURNS_PER_PREFETCH;
    for (size_t at = 0; at < part; at += TURNS_PER_PREFETCH) {
        prefetch_to_read(upcoming, (i64)(at * WINDOW_COPIES * sizeof *places));
        UNROLLED for (size_t turn = 0; turn < TURNS_PER_PREFETCH; turn++) {
            UNROLLED for (size_t copy = 0; copy < WINDOW_COPIES; copy++) {
                u32 *own = histogram + copy * stride;
                own[places[at + turn + copy * part]]++;
            }
        }
    }
    for (size_t at = WINDOW_COPIES * part; at < count; at++)
        histogram[places[at]]++;
}

/* The counter after the window's own takes the keys outside it. Returns the number inside. */
static size_t count_window(const key_word *keys, size_t count, const struct classifier *classifier,
                           u32 *restrict histogram, const char *upcoming) {
    _Alignas(VEC_BYTES) key_word places[BATCH_KEYS + VEC_LANES];
    key_word lowest = (key_word)classifier->pivots[classifier->window];
    size_t width = classifier->window_width, stride = window_stride(classifier);
    vec outside = vec_splat((key_word)width ? (key_word)width : KEY_MAX);
    for (size_t at = 0; at <= count; at += VEC_LANES)
        vec_store(places + at, vec_min(vec_load(keys + at) - lowest, outside));
    u16 ends[MAX_STREAKS];
    size_t streaks = KEYS.find_streaks(ends, places, count);
    for (size_t at = 0, start = 0; at < streaks; start = ends[at++])
        histogram[places[start]] += (u32)(ends[at] - start);
    if (!streaks)
        count_each(places, count, histogram, stride, upcoming);
    for (size_t copy = 0; copy < WINDOW_COPIES; copy++) {
        count -= histogram[copy * stride + width];
        histogram[copy * stride + width] = 0;
    }
    return count;
}

/* Each key is counted in its slot, and the few that are not that slot's pivot are taken back. */
static size_t count_by_hash(key_word *keys, size_t count, const struct classifier *classifier,
                            u32 *restrict histogram) {
    _Alignas(VEC_BYTES) u32 slots[BATCH_KEYS];
    const u64 *pivots = classifier->slots;
    u32 factor = classifier->hash_factor, shift = classifier->hash_shift;
    for (size_t at = 0; at < (count + HASHED_GROUP - 1) / HASHED_GROUP * HASHED_GROUP; at++)
        slots[at] = key_slot(keys[at], factor, shift);
    _Alignas(VEC_BYTES) key_word expected[BATCH_KEYS];
    _Pragma("GCC unroll 8") for (size_t at = 0; at < count; at++) {
        u32 slot = slots[at];
        histogram[slot]++;
        expected[at] = (key_word)pivots[slot];
    }
    size_t kept = 0;
    for (size_t at = 0; at < count; at += VEC_LANES) {
        vec these = vec_load(keys + at);
        lane_mask others =
            lanes_before(count, at) & ~vec_mask_equal(these, vec_load(expected + at));
        kept += store_chosen_keys(keys + kept, others, these);
    }
    for (size_t at = 0; at < kept; at++)
        histogram[key_slot(keys[at], factor, shift)]--;
    return kept;
}

static size_t count_commonest(key_word *keys, size_t count, const struct classifier *classifier,
                              u32 *histogram) {
    u32 copies = 0, pivot = classifier->commonest_pivot;
    count = set_aside(keys, count, &classifier->commonest, 1, &copies);
    histogram[pivot_counter(classifier, pivot)] += copies;
    if (pivot_width(classifier, pivot) > 1)
        histogram[classifier->pivot_count + classifier->commonest - classifier->pivots[pivot]] +=
            copies;
    return count;
}

static size_t count_pivots(void *keys, size_t count, const struct classifier *classifier,
                           u32 *histogram, const char *upcoming) {
    if (classifier->has_commonest)
        count = count_commonest(keys, count, classifier, histogram);
    if (count == 0)
        return 0;
    if (classifier->slot_count)
        return count_by_hash(keys, count, classifier, histogram + classifier->pivot_count);
    size_t left = count;
    for (u32 pivot = 0, end = classifier->pivot_count; pivot < end; pivot++) {
        const u64 *pivots = classifier->pivots + pivot;
        if (pivot_width(classifier, pivot) > 1) {
            size_t inside = count_window(keys, count, classifier, histogram + end, upcoming);
            histogram[pivot] += (u32)inside;
            left -= inside;
        } else if (!classifier->window_width && end - pivot >= PIVOTS_PER_PASS) {
            left -= count_copies(keys, count, pivots, PIVOTS_PER_PASS, histogram + pivot);
            pivot += PIVOTS_PER_PASS - 1;
        } else {
            left -= count_copies(keys, count, pivots, 1, histogram + pivot);
        }
    }
    return left == 0 || left == count ? left : keep_others(keys, count, classifier);
}

#endif
