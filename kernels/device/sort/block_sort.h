/* A block-wide merge sort in shared memory, by merge paths (Odeh, Green and others, 2012).
 * item.h has its parameters and its items.
 *
 *     space_put(&shared->space, at, item_of(key, tag));    for each `at` below `count`
 *     block_sort(&shared->space, count);
 *     space_get(&shared->space, rank);
 *
 * Each thread sorts a run of SORT_ITEMS in registers, with Batcher's network. Runs are then merged
 * in pairs: a thread finds where its share of the output starts by a search along the merge path,
 * and merges that share alone. The time hardly depends on the keys or on their width. */
#ifndef AKD_DEVICE_SORT_BLOCK_SORT_H
#define AKD_DEVICE_SORT_BLOCK_SORT_H

#include "device/sort/item.h"

/* One-word items cross a warp faster by shuffles than through shared memory. But on PoCL a shuffle
 * is a barrier for the whole block, and here a warp with no items skips them. */
#if WARP_WIDTH && !SORT_TAGGED && KEY_BITS < 64 && !defined(POCL_DEVICE_ADDRESS_BITS)
#define MERGES_IN_WARPS 1
#else
#define MERGES_IN_WARPS 0
#endif
#define REGISTER_RUN (MERGES_IN_WARPS ? WARP_WIDTH * SORT_ITEMS : SORT_ITEMS)

INLINE void order_pair(struct item *low, struct item *high) {
    struct item one = *low, other = *high;
    bool swap = item_before(other, one);
    *low = item_select(swap, other, one);
    *high = item_select(swap, one, other);
}

/* Merges each pair of sorted runs of `width`. */
INLINE void merge_in_registers(struct item *items, u32 width) {
    UNROLL
    for (u32 distance = SORT_ITEMS / 2; distance > 0; distance /= 2) {
        UNROLL
        for (u32 low = 0; low < SORT_ITEMS; low++) {
            u32 high = low + distance;
            bool leads = (low & distance) == (distance == width ? 0 : distance);
            if (distance <= width && leads && (low ^ high) < 2 * width)
                order_pair(items + low, items + high);
        }
    }
}

/* Sorts each run of `span` among a thread's items, or all of them if that is more. */
INLINE void sort_in_registers(struct item *items, u32 span) {
    UNROLL
    for (u32 width = 1; width < SORT_ITEMS; width *= 2)
        if (width < span)
            merge_in_registers(items, width);
}

#if MERGES_IN_WARPS
INLINE u32 keep_one(u32 own, u32 other, bool keeps_higher) {
    return (other < own) != keeps_higher ? other : own;
}

/* A bitonic merge of each pair of sorted runs that are held by so many lanes. */
INLINE void merge_in_warp(struct item *items, u32 lanes) {
    u32 lane = lane_index(), mirror = lane ^ (2 * lanes - 1);
    UNROLL
    for (u32 low = 0; low < SORT_ITEMS / 2; low++) {
        u32 high = SORT_ITEMS - 1 - low;
        u32 for_low = warp_shuffle(items[high].key, mirror);
        u32 for_high = warp_shuffle(items[low].key, mirror);
        items[low].key = keep_one(items[low].key, for_low, lane & lanes);
        items[high].key = keep_one(items[high].key, for_high, lane & lanes);
    }
    NO_UNROLL
    for (u32 distance = lanes / 2; distance > 0; distance /= 2) {
        UNROLL
        for (u32 turn = 0; turn < SORT_ITEMS; turn++)
            items[turn].key = keep_one(
                items[turn].key, warp_shuffle(items[turn].key, lane ^ distance), lane & distance);
    }
    UNROLL
    for (u32 distance = SORT_ITEMS / 2; distance > 0; distance /= 2) {
        UNROLL
        for (u32 low = 0; low < SORT_ITEMS; low++)
            if (!(low & distance))
                order_pair(items + low, items + low + distance);
    }
}
#endif

/* The slot of an item in a thread's run, which starts at a multiple of half its length. */
INLINE struct split_index run_slot(u32 first, u32 turn) {
    return slot_of(first + (turn < SORT_ITEMS / 2 ? 0 : SORT_ITEMS / 2), turn % (SORT_ITEMS / 2));
}

INLINE void get_run(SHARED const struct sort_space *space, u32 first, struct item *items) {
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++)
        items[turn] = slot_get(space, run_slot(first, turn));
}

INLINE void put_run(SHARED struct sort_space *space, u32 first, const struct item *items) {
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++)
        slot_put(space, run_slot(first, turn), items[turn]);
}

INLINE struct item run_item(SHARED const struct sort_space *space, u32 at, u32 end) {
    return at < end ? space_get(space, at) : item_last();
}

/* Takes the items from `first` on, of the merger of the two runs of `width` that it lies in. */
INLINE void merge_share(SHARED const struct sort_space *space, u32 count, u32 width, u32 first,
                        struct item *items) {
    u32 begin = first & ~(2 * width - 1);
    u32 middle = smaller(begin + width, count), end = smaller(middle + width, count);
    /* The places reached in the two runs add up to this. */
    u32 sum = first + middle;
    u32 left = larger(sum, begin + end) - end, limit = smaller(first, middle);
    while (left < limit) {
        u32 probe = (left + limit) / 2;
        if (item_before(space_get(space, sum - probe - 1), space_get(space, probe)))
            limit = probe;
        else
            left = probe + 1;
    }

    /* `lead` heads the run that gave the last item, and `wait` the other. Equal items are alike, so
     * either may go first. */
    u32 lead_at = left, lead_end = middle;
    struct item lead = run_item(space, left, middle), wait = run_item(space, sum - left, end);
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
        bool swap = item_before(wait, lead);
        items[turn] = item_select(swap, wait, lead);
        wait = item_select(swap, lead, wait);
        lead_at = swap ? sum + turn - lead_at + 1 : lead_at + 1;
        lead_end = swap ? middle + end - lead_end : lead_end;
        if (turn + 1 < SORT_ITEMS)
            lead = run_item(space, lead_at, lead_end);
    }
}

/* Waits for the threads that share a run of `width`. */
INLINE void run_barrier(u32 width) {
#if WARP_WIDTH
    if (width <= WARP_WIDTH * SORT_ITEMS) {
        warp_barrier();
        return;
    }
#endif
    (void)width;
    block_barrier();
}

/* Merges each pair of sorted runs of `width`, up to this thread's `end`. It begins with a barrier,
 * and one must follow. */
INLINE void merge_runs(SHARED struct sort_space *space, u32 end, u32 width) {
    u32 first = thread_index() * SORT_ITEMS;
    /* Were they unset in some threads, a compiler would keep their registers through the loop. */
    struct item items[SORT_ITEMS] = {{0, 0}};
    bool merges = first < end && (first & ~(2 * width - 1)) + width < end;
    run_barrier(2 * width);
    if (merges)
        merge_share(space, end, width, first, items);
    run_barrier(2 * width);
    if (merges)
        put_run(space, first, items);
}

/* Sorts each run of `span` or of REGISTER_RUN, whichever is less. */
INLINE void start_runs(SHARED struct sort_space *space, bool has_items, u32 span) {
    u32 first = thread_index() * SORT_ITEMS;
    struct item items[SORT_ITEMS];
#if MERGES_IN_WARPS
    has_items = warp_ballot(has_items) != 0;
#endif
    if (!has_items)
        return;
    get_run(space, first, items);
    sort_in_registers(items, span);
#if MERGES_IN_WARPS
    NO_UNROLL
    for (u32 width = SORT_ITEMS; width < smaller(span, REGISTER_RUN); width *= 2)
        merge_in_warp(items, width / SORT_ITEMS);
#endif
    put_run(space, first, items);
}

/* Sorts each run of `span`, which is a power of two unless there is only one. A run may end early,
 * and then has item_last up to a multiple of REGISTER_RUN: `end` is where this thread's does. Every
 * thread must make the call, which begins and ends with a barrier. */
INLINE void block_sort_runs(SHARED struct sort_space *space, u32 end, u32 span) {
    block_barrier();
    start_runs(space, thread_index() * SORT_ITEMS < end, span);
    NO_UNROLL
    for (u32 width = REGISTER_RUN; width < span; width *= 2)
        merge_runs(space, end, width);
    block_barrier();
}

/* Sorts the first `count` items, at most SORT_CAPACITY. No thread may still need the others. */
INLINE void block_sort(SHARED struct sort_space *space, u32 count) {
    NO_UNROLL
    for (u32 at = count + thread_index();
         at < (count + REGISTER_RUN - 1) / REGISTER_RUN * REGISTER_RUN; at += THREADS)
        space_put(space, at, item_last());
    block_sort_runs(space, count, larger(count, SORT_ITEMS));
}

#endif
