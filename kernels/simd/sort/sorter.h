/* A leaf as leaf.c works on it: its keys' range, a sample of them (the probes), and the delivery
 * of its result. */
#ifndef AKD_SORT_SORTER_H
#define AKD_SORT_SORTER_H

#include "simd/sort/lanes.h"
#include "simd/sort/leaf.h"

#define MOVES PASTE(moves_any_, SIMD_ISA)

/* Keys of 8 bits have no network of their own. */
#if KEY_BITS > 8
#define KEY_NETWORK PASTE(PASTE(network_, KEY_BITS), PASTE(_, SIMD_ISA))
typedef key_word network_word;
#else
#define KEY_NETWORK NETWORK(16)
typedef u16 network_word;
#endif

enum {
    /* Keys that are sampled to see how closely they lie. */
    PROBE_COUNT = 32,
    /* A shorter gap in the keys is not worth a pass over them. */
    MIN_GAP_BITS = 4,
    /* Results pass through the first-level cache in pieces of this many. */
    PIECE_COUNT = INTERPOLATION_PIECE_WORDS,
};

struct leaf_sorter {
    struct sort_leaf *leaf;
    key_word *keys;
    size_t count, rows;
    const u32 *row_ends;
    u32 only_end;
    bool ranking; /* whether the caller wants positions */
    u32 *positions;
    void *words;
    /* A key's distance is (key - lowest) >> zeros, which loses nothing. */
    key_word lowest, range;
    unsigned zeros;
    vec changes;                      /* in some lane, each bit that differs between keys */
    unsigned key_bits, position_bits; /* that the range, and the positions, need */
};

INLINE void open_sorter(struct leaf_sorter *sorter, struct sort_leaf *leaf, bool ranking) {
    *sorter = (struct leaf_sorter){.leaf = leaf,
                                   .keys = leaf->keys,
                                   .count = leaf->count,
                                   .rows = leaf->row_ends ? leaf->rows : 1,
                                   .row_ends = leaf->row_ends ? leaf->row_ends : &sorter->only_end,
                                   .only_end = (u32)leaf->count,
                                   .ranking = ranking,
                                   .positions = leaf->work,
                                   .words = (u32 *)leaf->work + leaf_rounded(leaf->count),
                                   .range = KEY_MAX,
                                   .key_bits = KEY_BITS,
                                   .position_bits = bit_width(leaf->count - 1)};
}

INLINE key_word distance(const struct leaf_sorter *sorter, key_word key, unsigned dropped) {
    return (key_word)(key - sorter->lowest) >> (KEY_BITS > 16 ? sorter->zeros + dropped : 0);
}

/* Floats that hold integers, or that were once narrower, have low bits in common. */
static void measure(struct leaf_sorter *sorter) {
    const key_word *keys = sorter->keys;
    size_t last = (sorter->count - 1) / VEC_LANES * VEC_LANES;
    vec first = vec_splat(keys[0]), inside = (vec)(vec_iota() < (key_word)(sorter->count - last));
    vec one = vec_select(inside, vec_load(keys + last), first), other = last ? vec_load(keys) : one;
    vec lowest = vec_biased(first), highest = lowest, changes = {0};
    for (size_t at = last / VEC_LANES % 2 * VEC_LANES;; at += 2 * VEC_LANES) {
        changes |= (one ^ first) | (other ^ first);
        one = vec_biased(one);
        other = vec_biased(other);
        order_biased(&one, &other);
        order_biased(&lowest, &one);
        order_biased(&other, &highest);
        if (at == last)
            break;
        one = vec_load(keys + at);
        other = vec_load(keys + at + VEC_LANES);
    }
    sorter->lowest = vec_least(vec_biased(lowest));
    sorter->changes = changes;
    if (KEY_BITS > 16)
        sorter->zeros = bit_width(vec_least((changes & -changes) - 1)) % KEY_BITS;
    sorter->range = distance(sorter, (key_word)~vec_least(~vec_biased(highest)), 0);
    sorter->key_bits = bit_width(sorter->range);
}

/* Takes the longest run of bits that all keys share out of their middle, as keys made of several
 * fields have one. That keeps their order, which is all that a ranking needs. */
static void close_gap(struct leaf_sorter *sorter) {
    u64 changes = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        changes |= sorter->changes[lane];
    u64 gaps = ~changes & ~((changes & -changes) - 1) & UINT64_MAX >> (64 - bit_width(changes | 1));
    unsigned length = 0;
    u64 starts = 0;
    for (; gaps; gaps &= gaps >> 1, length++)
        starts = gaps;
    if (length < MIN_GAP_BITS)
        return;
    key_word low_mask = (key_word)((starts & -starts) - 1);
    for (size_t at = 0; at < sorter->count; at += VEC_LANES) {
        vec keys = vec_load(sorter->keys + at);
        vec_store(sorter->keys + at, (keys >> length & (key_word)~low_mask) | (keys & low_mask));
    }
    measure(sorter);
    sorter->leaf->crowded = false;
}

/* A key from one of the leaf's parts of that length, at a pseudo-random place, so that periodic
 * keys cannot fool it. */
INLINE key_word probe(const struct leaf_sorter *sorter, u32 index, u32 part) {
    u32 fraction = (index + 1) * (index + 1) * (index + 1) * 0x9e3779b9 >> 16;
    return sorter->keys[index * part + (fraction * part >> 16)];
}

/* A count that leaves the compiler's vector loops no remainder. */
INLINE size_t whole_vectors(size_t count) {
    return (count + VEC_BYTES / 2 - 1) & -(size_t)(VEC_BYTES / 2);
}

/* Several rows are delivered whole. */
INLINE size_t piece_count(const struct leaf_sorter *sorter, size_t left) {
    return sorter->rows > 1 || left < PIECE_COUNT ? left : PIECE_COUNT;
}

static void deliver_keys(const struct leaf_sorter *sorter, const key_word *keys) {
    for (size_t done = 0, piece; done < sorter->count; done += piece) {
        piece = piece_count(sorter, sorter->count - done);
        sorter->leaf->deliver(sorter->leaf, keys + done, piece);
    }
}

/* Delivers positions, or the keys that they stand for. `room` holds a piece of keys. */
static void deliver_positions(const struct leaf_sorter *sorter, const u32 *positions, size_t count,
                              key_word *room) {
    if (KEY_BITS < 64 || sorter->ranking) {
        sorter->leaf->deliver(sorter->leaf, positions, count);
        return;
    }
    struct strided to = strided_packed(room, sizeof *room),
                   from = strided_packed(sorter->keys, sizeof *room);
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = piece_count(sorter, count - done);
        MOVES.move(&to, &from, positions + done, piece);
        sorter->leaf->deliver(sorter->leaf, room, piece);
    }
}

#endif
