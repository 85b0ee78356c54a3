/* bins.h's counting sort made stable, for buckets: warp-level multisplit (Ashkiani, Davidson, Meyer
 * and Owens, 2016). Each warp has a counter for each bucket, and its lanes find by ballots which of
 * them share one. It needs warps of 32, at most 8 of them, and every thread at every call. */
#ifndef AKD_DEVICE_SORT_STABLE_BINS_H
#define AKD_DEVICE_SORT_STABLE_BINS_H

#include "device/sort/bins.h"
#include "device/sort/pieces.h"

#define BUCKET_BITS (MOST_BUCKETS > 128 ? 8 : 7)

INLINE u32 stable_bin(u32 warp, u32 bucket) {
    return warp * MOST_BUCKETS + bucket;
}

/* Turns counts into starts, in the order of buckets and then of warps. */
INLINE void scan_stable_bins(SHARED struct sort_bins *bins) {
    u32 bucket = thread_index(), counts[WARPS], sum = 0, total;
    UNROLL
    for (u32 warp = 0; warp < WARPS; warp++) {
        counts[warp] = bucket < MOST_BUCKETS ? bins->counters[stable_bin(warp, bucket)] : 0;
        sum += counts[warp];
    }
    sum = sum_below(bins, sum, &total);
    UNROLL
    for (u32 warp = 0; warp < WARPS; warp++) {
        if (bucket < MOST_BUCKETS)
            bins->counters[stable_bin(warp, bucket)] = sum;
        sum += counts[warp];
    }
}

/* As fill_bins. Padding must have been counted in the last bucket, at whose end it stays. */
INLINE void fill_stable_bins(SHARED struct sort_bins *bins, SHARED struct sort_space *space,
                             const struct item *items, const struct item_bins *item_bins) {
    block_barrier();
    scan_stable_bins(bins);
    block_barrier();
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
        u32 offset = counter_offset(item_bins, turn), start = 0;
        u32 peers = warp_match(offset / 4 % MOST_BUCKETS, BUCKET_BITS);
        u32 rank = count_ones(peers & lanes_below()), leader = 31 - leading_zeros(peers);
        if (lane_index() == leader)
            start = shared_add(AT_BYTE(u32, bins->counters, offset), rank + 1);
        space_put(space, warp_shuffle(start, leader) + rank, items[turn]);
    }
}

#endif
