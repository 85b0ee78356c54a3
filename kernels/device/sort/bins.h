/* A counting sort of a block's items in shared memory. An item takes its place in its bin from an
 * atomic counter, which costs a fraction of a stable rank. Tags restore the order later. */
#ifndef AKD_DEVICE_SORT_BINS_H
#define AKD_DEVICE_SORT_BINS_H

#include "device/block.h"
#include "device/sort/arguments.h"
#include "device/sort/item.h"

#define BIN_COUNT (SORT_CAPACITY / 2)
#define BINS_PER_THREAD (BIN_COUNT / THREADS)

struct __attribute__((aligned(16))) sort_bins {
    u32 counters[BIN_COUNT];
    struct block_scratch scratch;
};

/* A barrier must follow. */
INLINE void clear_bins(SHARED struct sort_bins *bins) {
    const u32 together = BINS_PER_THREAD < 4 ? BINS_PER_THREAD : 4;
    UNROLL
    for (u32 at = 0; at < BINS_PER_THREAD; at++)
        bins->counters[(at / together * THREADS + thread_index()) * together + at % together] = 0;
}

/* As block_scan_32, at half the cost, since it needs no total and a barrier follows anyway. */
INLINE u32 sum_below(SHARED struct block_scratch *scratch, u32 value) {
#if WARP_WIDTH
    u32 below = block_fold_groups_32(scratch, COMBINE_SUM, value) - value;
    u32 earlier = lane_index() < warp_index() ? (u32)scratch->groups[lane_index()] : 0;
    return below + warp_reduce_32(COMBINE_SUM, earlier);
#else
    u32 total;
    return block_scan_32(scratch, value, &total);
#endif
}

/* Turns counts into starts. Returns all the bits of the counts that this thread saw. */
INLINE u32 scan_bins(SHARED struct sort_bins *bins) {
    SHARED u32 *own = bins->counters + thread_index() * BINS_PER_THREAD;
    u32 counts[BINS_PER_THREAD], sum = 0, bits = 0;
    UNROLL
    for (u32 at = 0; at < BINS_PER_THREAD; at++) {
        counts[at] = own[at];
        sum += counts[at];
        bits |= counts[at];
    }
    sum = sum_below(&bins->scratch, sum);
    UNROLL
    for (u32 at = 0; at < BINS_PER_THREAD; at++) {
        own[at] = sum;
        sum += counts[at];
    }
    return bits;
}

/* The bins of a thread's items, two to a register. */
struct item_bins {
    u32 pairs[SORT_ITEMS / 2];
};

/* For each item in turn. */
INLINE void count_item(SHARED struct sort_bins *bins, struct item_bins *item_bins, u32 turn,
                       u32 bin) {
    shared_add(&bins->counters[bin], 1);
    item_bins->pairs[turn / 2] = turn % 2 ? item_bins->pairs[turn / 2] + (bin << 16) : bin;
}

/* Puts the counted items in the space, and leaves each bin's end in its counter. Only the threads
 * whose stretch starts below `count` have items, and their padding is counted too. It begins with a
 * barrier, and one must follow. Returns what scan_bins does. */
INLINE u32 fill_bins(SHARED struct sort_bins *bins, SHARED struct sort_space *space,
                     const struct item *items, const struct item_bins *item_bins, u32 count) {
    block_barrier();
    u32 bits = scan_bins(bins);
    block_barrier();
    if (stretch_start() < count) {
        UNROLL
        for (u32 first = 0; first < SORT_ITEMS; first += SORT_BATCH) {
            u32 places[SORT_BATCH];
            UNROLL
            for (u32 at = 0; at < SORT_BATCH; at++) {
                u32 pair = item_bins->pairs[(first + at) / 2];
                places[at] = shared_add(&bins->counters[at % 2 ? pair >> 16 : pair & 0xffff], 1);
            }
            UNROLL
            for (u32 at = 0; at < SORT_BATCH; at++)
                space_put(space, places[at], items[first + at]);
        }
    }
    return bits;
}

#endif
