/* A counting sort (Knuth, volume 3, section 5.2) of a block's items in shared memory. An item takes
 * its place in its bin from an atomic counter, which costs a fraction of a stable rank. Tags
 * restore the order later. */
#ifndef AKD_DEVICE_SORT_BINS_H
#define AKD_DEVICE_SORT_BINS_H

#include "device/block.h"
#include "device/sort/arguments.h"
#include "device/sort/item.h"
#include "device/sort/mapping.h"

#define BINS_PER_THREAD (BIN_COUNT / THREADS)
/* A thread takes its counters in groups of at most 16 bytes, which meet no bank conflict. */
#define GROUP_BINS (BINS_PER_THREAD < 4 ? BINS_PER_THREAD : 4)

/* Each of 32 threads counts its padding in one more bin. */
struct __attribute__((aligned(16))) sort_bins {
    u32 counters[BIN_COUNT + 32];
#if WARP_WIDTH
    u32 warp_starts[WARPS + 1]; /* and after them the total */
#else
    struct block_scratch scratch;
#endif
};

INLINE SHARED u32 *own_counter(SHARED struct sort_bins *bins, u32 at) {
    return bins->counters + thread_index() * GROUP_BINS + at / GROUP_BINS * GROUP_BINS * THREADS +
           at % GROUP_BINS;
}

/* A barrier must follow. */
INLINE void clear_bins(SHARED struct sort_bins *bins) {
    UNROLL
    for (u32 at = 0; at < BINS_PER_THREAD; at++)
        *own_counter(bins, at) = 0;
    if (thread_index() < 32)
        bins->counters[BIN_COUNT + thread_index()] = 0;
#if WARP_WIDTH
    if (thread_index() <= WARPS)
        bins->warp_starts[thread_index()] = 0;
#endif
}

/* As block_scan_32, once after clear_bins, with fewer registers and one barrier less. */
INLINE u32 sum_below(SHARED struct sort_bins *bins, u32 value, u32 *total) {
#if WARP_WIDTH
    u32 sum = warp_scan_32(value), warp_total = warp_shuffle(sum, WARP_WIDTH - 1);
    if (lane_index() > warp_index() && lane_index() <= WARPS)
        shared_add(&bins->warp_starts[lane_index()], warp_total);
    block_barrier();
    *total = bins->warp_starts[WARPS];
    return bins->warp_starts[warp_index()] + sum - value;
#else
    return block_scan_32(&bins->scratch, value, total);
#endif
}

/* Turns counts into starts. Returns all the bits of the counts that this thread saw. A thread's
 * two groups are scanned together, in the halves of a word. */
INLINE u32 scan_bins(SHARED struct sort_bins *bins) {
    u32 counts[BINS_PER_THREAD], sums = 0, bits = 0, totals;
    UNROLL
    for (u32 at = 0; at < BINS_PER_THREAD; at++) {
        counts[at] = *own_counter(bins, at);
        sums += counts[at] << at / GROUP_BINS * 16;
        bits |= counts[at];
    }
    sums = sum_below(bins, sums, &totals);
    u32 start = sums & 0xffff;
    UNROLL
    for (u32 at = 0; at < BINS_PER_THREAD; at++) {
        start = at == GROUP_BINS ? (sums >> 16) + (totals & 0xffff) : start;
        *own_counter(bins, at) = start;
        start += counts[at];
    }
    return bits;
}

/* Padding goes after the items, to the end of their last stretch. Its last threads have the most.
 */
INLINE void start_padding(SHARED struct sort_bins *bins, u32 count) {
    u32 padding = (0 - count) % (32 * SORT_ITEMS), own = thread_index();
    if (own < 32)
        bins->counters[BIN_COUNT + own] =
            count + padding / 32 * own + larger(own + padding % 32, 32) - 32;
}

/* An index that is kept in bytes costs no shift each time that it is used. */
#define AT_BYTE(type, array, offset) ((SHARED type *)((SHARED u8 *)(array) + (offset)))

/* The offsets in bytes of the counters of a thread's items, two to a register. */
struct item_bins {
    u32 pairs[SORT_ITEMS / 2];
};

/* For each of a thread's items in turn. */
INLINE void count_item(SHARED struct sort_bins *bins, struct item_bins *item_bins, u32 turn,
                       u32 bin) {
    u32 offset = 4 * bin;
    shared_add(AT_BYTE(u32, bins->counters, offset), 1);
    item_bins->pairs[turn / 2] = turn % 2 ? item_bins->pairs[turn / 2] + (offset << 16) : offset;
}

INLINE u32 counter_offset(const struct item_bins *item_bins, u32 turn) {
    return turn % 2 ? item_bins->pairs[turn / 2] >> 16 : item_bins->pairs[turn / 2] & 0xffff;
}

/* For one of this thread's positions, in a block that has `count` items. */
INLINE u32 bin_or_padding(u32 turn, u32 count, u32 bin) {
    return owns_item(turn, count) ? bin : BIN_COUNT + thread_index() % 32;
}

/* Puts the counted items in the space, and leaves each bin's end in its counter. Only the threads
 * whose stretch starts below `count` have items, and their padding is counted too. It begins with a
 * barrier, and one must follow. Returns what scan_bins does. */
INLINE u32 fill_bins(SHARED struct sort_bins *bins, SHARED struct sort_space *space,
                     const struct item *items, const struct item_bins *item_bins, u32 count) {
    block_barrier();
    u32 bits = scan_bins(bins);
    start_padding(bins, count);
    block_barrier();
    if (stretch_start() < count) {
        UNROLL
        for (u32 first = 0; first < SORT_ITEMS; first += SORT_BATCH) {
            u32 places[SORT_BATCH];
            UNROLL
            for (u32 at = 0; at < SORT_BATCH; at++)
                places[at] = shared_add(
                    AT_BYTE(u32, bins->counters, counter_offset(item_bins, first + at)), 1);
            UNROLL
            for (u32 at = 0; at < SORT_BATCH; at++)
                space_put(space, places[at], items[first + at]);
        }
    }
    return bits;
}

#endif
