/* Radix selection (Alabi et al., "Fast k-selection algorithms for graphics processing units", 2012)
 * by one block, of items in shared memory or in a source.
 *
 * Each pass counts the items that are still undecided into bins, and keeps the bin where the count
 * crosses the wanted rank. The bins cover only the range that is left, and when they part
 * little, that range shrinks to fit the values. Once one key is left, the tags decide.
 *
 * No barrier here or in blocks.c lies in a branch, or in a loop that may be skipped. PoCL copies
 * all the code that follows such a barrier, and would take minutes. */
#ifndef AKD_DEVICE_TOPK_RADIX_SELECT_H
#define AKD_DEVICE_TOPK_RADIX_SELECT_H

#include "device/topk/source.h"

#include "device/block.h"

#define BIN_BITS SELECT_BIN_BITS(THREADS)
#define THREAD_BINS ((1 << BIN_BITS) / THREADS)
#define KEY_HALVES (KEY_BITS / 32)

/* A pass that leaves more than one in this many undecided had too wide a range. */
#define POOR_PASS 4

struct crossing {
    u32 bin, before, inside;
};

struct selector {
    struct sort_space space;
    u32 bins[1 << BIN_BITS];
    struct block_scratch scratch;
    struct crossing crossing;
    u32 bits_seen[2 * KEY_HALVES];
    u32 count; /* of the items in the space, while they are added */
    struct ragged_row row;
    struct row_place place; /* the sort leaves no registers to keep it in */
};

/* The first `count` items of the selector's space, or else of the source. */
struct radix_candidates {
    struct source source;
    u32 count;
    bool in_space;
};

/* Undecided are the items with a value from `low` to `low + width`. The value is the key, until
 * that is settled, and then the tag. */
struct undecided_range {
    word key, low, width;
    bool key_is_settled;
};

INLINE bool is_undecided(SHARED struct selector *selector, struct radix_candidates candidates,
                         struct undecided_range range, u32 at, word *above_low) {
    struct item item =
        candidates.in_space ? space_get(&selector->space, at) : source_item(candidates.source, at);
    *above_low = (range.key_is_settled ? item.tag : item.key) - range.low;
    return *above_low <= range.width && (!range.key_is_settled || item.key == range.key);
}

INLINE void forget_bits(SHARED struct selector *selector) {
    if (thread_index() < 2 * KEY_HALVES)
        selector->bits_seen[thread_index()] = 0;
}

/* Adds to the ones, and to the zeros, that the block has seen. */
INLINE void note_bits(SHARED struct selector *selector, word ones, word zeros) {
    UNROLL
    for (u32 at = 0; at < 2 * KEY_HALVES; at++) {
        u32 bits = (u32)((at % 2 ? zeros : ones) >> at / 2 * 32);
#if WARP_WIDTH
        bits = warp_reduce_32(COMBINE_OR, bits);
        bits = lane_index() == 0 ? bits : 0;
#endif
        if (bits)
            shared_or(&selector->bits_seen[at], bits);
    }
}

INLINE word bits_seen(SHARED const struct selector *selector, bool zeros) {
    u64 high = KEY_HALVES == 2 ? selector->bits_seen[2 * KEY_HALVES - 2 + zeros] : 0;
    return (word)(high << 32 | selector->bits_seen[zeros]);
}

/* Clears the bins. If it `shrinks`, the range loses the leading bits that all its values share. */
INLINE struct undecided_range begin_pass(SHARED struct selector *selector,
                                         struct radix_candidates candidates,
                                         struct undecided_range range, bool shrinks) {
    UNROLL
    for (u32 bin = 0; bin < THREAD_BINS; bin++)
        selector->bins[thread_index() * THREAD_BINS + bin] = 0;
    word ones = 0, zeros = 0, value;
    for (u32 at = thread_index(); shrinks && at < candidates.count; at += THREADS) {
        if (is_undecided(selector, candidates, range, at, &value)) {
            ones |= value;
            zeros |= ~value;
        }
    }
    note_bits(selector, ones, zeros);
    block_barrier();
    if (shrinks) {
        word lowest = ~bits_seen(selector, true);
        range.low += lowest;
        range.width = lower_word(range.width, bits_seen(selector, false)) - lowest;
    }
    return range;
}

/* The bin, of values `shift` bits wide, that holds the `rank`th undecided item, from 1; or
 * bin 0 for rank 0. */
INLINE struct crossing find_crossing(SHARED struct selector *selector,
                                     struct radix_candidates candidates,
                                     struct undecided_range range, u32 shift, u32 rank) {
    word value;
    for (u32 at = thread_index(); at < candidates.count; at += THREADS)
        if (is_undecided(selector, candidates, range, at, &value))
            shared_add(&selector->bins[(u32)(value >> shift)], 1);
    block_barrier();

    forget_bits(selector);
    u32 first = thread_index() * THREAD_BINS, counts[THREAD_BINS], sum = 0, total;
    UNROLL
    for (u32 bin = 0; bin < THREAD_BINS; bin++)
        sum += counts[bin] = selector->bins[first + bin];
    u32 before = block_scan_32(&selector->scratch, sum, &total);
    UNROLL
    for (u32 bin = 0; bin < THREAD_BINS; bin++) {
        struct crossing crossing = {first + bin, before, counts[bin]};
        if (rank ? before < rank && rank <= before + counts[bin] : crossing.bin == 0)
            selector->crossing = crossing;
        before += counts[bin];
    }
    block_barrier();
    return selector->crossing;
}

/* A threshold that takes from `least` to `most` of the candidates, or all if there are no more than
 * `most`. Keys have only `key_bits` at their top. Every thread must make the same call, which
 * begins with a barrier. */
INLINE struct item radix_select(SHARED struct selector *selector,
                                struct radix_candidates candidates, u32 key_bits, u32 least,
                                u32 most) {
    struct undecided_range range = {0, 0, WORD_MAX, false};
    u32 taken = 0, undecided = candidates.count, least_shift = KEY_BITS - key_bits;
    bool shrinks = candidates.in_space;
    least = smaller(least, undecided);
    forget_bits(selector);
    block_barrier();
    NO_UNROLL
    do {
        range = begin_pass(selector, candidates, range, shrinks);
        u32 width_bits = 64 - leading_zeros_64(range.width);
        u32 shift = larger(width_bits, least_shift + BIN_BITS) - BIN_BITS;
        struct crossing crossing = find_crossing(selector, candidates, range, shift, least - taken);
        word skipped = (word)crossing.bin << shift;
        range.low += skipped;
        range.width = lower_word(range.width - skipped, ((word)1 << shift) - 1);
        shrinks = crossing.inside > undecided / POOR_PASS;
        taken += crossing.before;
        undecided = crossing.inside;
        if (shift == least_shift && !range.key_is_settled) {
            struct undecided_range among_ties = {range.low, 0, ~0U, true};
            range = among_ties;
            least_shift = 0;
            shrinks = true;
        }
    } while (taken + undecided > most);
    if (candidates.count <= most)
        return item_last();
    word highest = range.low + range.width;
    return range.key_is_settled ? item_of(range.key, (u32)highest) : item_of(highest, ~0U);
}

#endif
