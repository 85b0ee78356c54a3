/* A thread's place in a row_layout, and how the threads of a team exchange values. */
#ifndef AKD_DEVICE_REDUCE_COORDINATES_H
#define AKD_DEVICE_REDUCE_COORDINATES_H

#include "device/dialect.h"

#include "device/reduce/rows.h"

struct thread_coordinates {
    u64 slot; /* may lie past the last row */
    u64 leaf; /* in the row */
    u32 row_in_block, member, piece;
    bool leads; /* this thread stores what its block has of the row */
};

INLINE u32 low_bits(u32 value, u32 count) {
    return value & ((1U << count) - 1);
}

INLINE struct thread_coordinates coordinates_of(struct row_layout layout, struct row_set rows,
                                                u32 block) {
    u32 row_bits = layout.member_bits + layout.leaf_bits;
    u32 above_column = thread_index() >> layout.column_bits;
    u32 in_row = low_bits(above_column, row_bits);
    struct thread_coordinates self;
    self.piece = block / layout.groups;
    self.row_in_block = (above_column >> row_bits << layout.column_bits) +
                        low_bits(thread_index(), layout.column_bits);
    self.slot = (u64)(block % layout.groups) * (THREADS >> row_bits) + self.row_in_block;
    self.leaf = ((u64)self.piece << layout.leaf_bits) + (in_row >> layout.member_bits);
    self.member = low_bits(in_row, layout.member_bits);
    self.leads = in_row == 0 && self.slot < rows.count;
    return self;
}

/* The most words that a thread exchanges at once. */
#ifndef EXCHANGED_WORDS
#define EXCHANGED_WORDS 2
#endif

struct exchange_space {
    u64 words[EXCHANGED_WORDS][THREADS];
};

/* Swaps words with the thread whose index differs in the bit `distance`: by shuffles within a warp,
 * and else through shared memory. */
INLINE void shuffle_exchange(SHARED struct exchange_space *exchange, u64 *words, u32 count,
                             u32 distance) {
#if WARP_WIDTH
    if (distance < WARP_WIDTH) {
        UNROLL
        for (u32 at = 0; at < EXCHANGED_WORDS; at++)
            if (at < count)
                words[at] = warp_shuffle_64(words[at], lane_index() ^ distance);
        return;
    }
#endif
    UNROLL
    for (u32 at = 0; at < EXCHANGED_WORDS; at++)
        if (at < count)
            exchange->words[at][thread_index()] = words[at];
    block_barrier();
    UNROLL
    for (u32 at = 0; at < EXCHANGED_WORDS; at++)
        if (at < count)
            words[at] = exchange->words[at][thread_index() ^ distance];
    block_barrier();
}

#endif
