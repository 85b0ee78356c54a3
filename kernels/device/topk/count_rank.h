/* Ranking by comparison counting (Knuth, TAOCP 5.2), of an item from each thread of a block. For so
 * few items it is quicker than a sort, since all the threads share the work evenly. */
#ifndef AKD_DEVICE_TOPK_COUNT_RANK_H
#define AKD_DEVICE_TOPK_COUNT_RANK_H

#include "device/topk/source.h"

/* Threads work in groups, whose members each compare an item with the same batch of others. */
#define RANK_GROUP 32
#define RANK_GROUPS (THREADS / RANK_GROUP)
#define RANK_BATCH 8

struct rank_space {
    struct item items[THREADS];
    u32 ranks[THREADS];
    u32 best_pivot; /* its rank times RANK_GROUP, plus its number */
};

INLINE u32 count_before(SHARED const struct item *batch, struct item item) {
    u32 before = 0;
    UNROLL
    for (u32 at = 0; at < RANK_BATCH; at++)
        before += item_before(batch[at], item);
    return before;
}

/* How many items go before this thread's, or ~0 for item_last(). The threads from `count` on must
 * give that. A barrier must lie between the space's last use by another thread and this. */
INLINE u32 rank_exactly(SHARED struct rank_space *space, struct item own, u32 count) {
    space->items[thread_index()] = own;
    space->ranks[thread_index()] = 0;
    block_barrier();
    u32 group = thread_index() / RANK_GROUP;
    NO_UNROLL
    for (u32 at = thread_index() % RANK_GROUP; at < count; at += RANK_GROUP) {
        struct item item = space->items[at];
        u32 before = 0;
        NO_UNROLL
        for (u32 first = group * RANK_BATCH; first < count; first += RANK_GROUPS * RANK_BATCH)
            before += count_before(space->items + first, item);
        shared_add(&space->ranks[at], before);
        /* The batches seldom divide evenly, so other groups take the spare ones next. */
        group = (group + RANK_GROUPS / 2 + 1) % RANK_GROUPS;
    }
    block_barrier();
    return own.tag == item_last().tag ? ~0U : space->ranks[thread_index()];
}

/* Pivots are spread over the threads, and over the banks of shared memory. */
INLINE struct item pivot_item(SHARED const struct rank_space *space, u32 pivot) {
    return space->items[pivot * RANK_GROUPS + pivot % RANK_GROUPS];
}

/* An item that at least `least` of the threads' are within, and on average RANK_GROUPS more; or
 * item_last(). Only RANK_GROUP pivots are ranked. It needs the same barrier before it. */
INLINE struct item rank_roughly(SHARED struct rank_space *space, struct item own, u32 least) {
    u32 pivot = thread_index() % RANK_GROUP, before = 0;
    space->items[thread_index()] = own;
    space->ranks[thread_index()] = 0;
    if (thread_index() == 0)
        space->best_pivot = ~0U;
    block_barrier();
    struct item item = pivot_item(space, pivot);
    UNROLL
    for (u32 first = 0; first < RANK_GROUP; first += RANK_BATCH)
        before += count_before(space->items + (thread_index() - pivot) + first, item);
    shared_add(&space->ranks[pivot], before);
    block_barrier();
    if (thread_index() < RANK_GROUP && space->ranks[pivot] + 1 >= least)
        shared_min(&space->best_pivot, space->ranks[pivot] * RANK_GROUP + pivot);
    block_barrier();
    u32 best = space->best_pivot;
    return best == ~0U ? item_last() : pivot_item(space, best % RANK_GROUP);
}

#endif
