/* A curve is a piecewise-linear estimate of the keys' cumulative distribution, as in distributive
 * partitioning (Dobosiewicz, 1978; Janus and Lamagna, 1985). It splits keys that are skewed but
 * smooth, such as most floats, with one look-up each, and is fitted without sorting the sample.
 *
 * A linear mapping gives a key its cell. The cell's high half is the bucket at its start, and its
 * low half the rise across it, both in fixed point. */
#ifndef AKD_DEVICE_SORT_CURVE_H
#define AKD_DEVICE_SORT_CURVE_H

#include "device/block.h"
#include "device/sort/mapping.h"

#define CURVE_CELLS (SORT_CAPACITY / SORT_ITEMS_PER_CELL)
#define CELLS_PER_THREAD (CURVE_CELLS / THREADS)

enum {
    CURVE_POINT = 7 /* bits after it, which leaves room for 512 buckets */
};

/* A higher key never gets an earlier bucket. */
INLINE u32 curved_bucket(SHARED const u32 *cells, struct sort_mapping mapping, item_key key) {
    u64 place = mapped_place(mapping, key);
    u32 cell = cells[place >> 32], risen = (u32)((u64)(u32)place * (cell << 16) >> 32);
    return ((cell & 0xffff0000) + risen) >> (16 + CURVE_POINT);
}

/* The lowest place that gets this bucket or a later one. Some place must, and not all. */
INLINE u64 first_curved_place(SHARED const u32 *cells, u32 bucket) {
    u32 height = bucket << CURVE_POINT, at = 0;
    NO_UNROLL
    for (u32 step = CURVE_CELLS / 2; step > 0; step /= 2)
        at += cells[at + step] >> 16 < height ? step : 0;
    u64 missing = height - (cells[at] >> 16);
    return ((u64)at << 32) + ((missing << 32) - 1) / (cells[at] & 0xffff) + 1;
}

/* Turns each cell's count of samples into the curve. The cell of the highest key, whose place is
 * given, does all its rising by then. With no samples, the cells stay 0. It begins and ends with a
 * barrier. */
INLINE void fit_curve(SHARED u32 *cells, SHARED struct block_scratch *scratch, u32 fanout,
                      u64 highest) {
    SHARED u32 *own = cells + thread_index() * CELLS_PER_THREAD;
    u32 sum = 0, total, top = (fanout << CURVE_POINT) - 1;
    block_barrier();
    UNROLL
    for (u32 at = 0; at < CELLS_PER_THREAD; at++)
        sum += own[at];
    sum = block_scan_32(scratch, sum, &total);
    u32 start = total ? sum * top / total : 0;
    UNROLL
    for (u32 at = 0; total && at < CELLS_PER_THREAD; at++) {
        sum += own[at];
        u32 end = sum * top / total;
        u32 rise = end - start;
        if (thread_index() * CELLS_PER_THREAD + at == highest >> 32)
            rise = smaller((rise << 16) / (((u32)highest >> 16) + 1), 0xffff);
        own[at] = start << 16 | rise;
        start = end;
    }
    block_barrier();
}

#endif
