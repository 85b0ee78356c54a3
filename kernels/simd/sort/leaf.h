/* Sorts a leaf: as many keys as one thread sorts within its cache, in one call. */
#ifndef AKD_SORT_LEAF_H
#define AKD_SORT_LEAF_H

#include "simd/sort/interpolation.h"
#include "simd/sort/keys.h"
#include "simd/sort/moves.h"
#include "simd/sort/network.h"

enum {
    /* The most that takes about one step's time. */
    LEAF_MAX_COUNT = 1 << 17,
    /* Each array in the scratch memory holds a whole number of these. */
    LEAF_ROUNDING = 64,
};

struct sort_leaf {
    /* They take leaf_key_bytes(), start on a cache line, and may be overwritten. */
    void *keys;
    size_t count; /* 1 to LEAF_MAX_COUNT */
    /* NULL, or the ends of two or more rows of up to NETWORK_SHORT_ROW keys, to be sorted apart. */
    const u32 *row_ends;
    size_t rows;
    void *work; /* leaf_work_bytes(), from a cache line */
    /* The caller can split the keys into buckets, where that would be quicker. */
    bool may_decline;
    bool crowded;    /* set once an interpolation sort has failed */
    bool repetitive; /* set once a sample has shown several copies of each key */
    int depth;       /* of recursion, which starts at 0 */
    /* Takes the result in pieces, and that of several rows in one. */
    void (*deliver)(struct sort_leaf *leaf, const void *piece, size_t count);
};

struct leaf_kernels {
    /* Delivers the keys in order. False if it declines, having delivered nothing. */
    bool (*sort_keys)(struct sort_leaf *leaf);
    /* The same for their positions in stable order, as u32. For one row that is in order already,
     * the only piece may be NULL. */
    bool (*rank_keys)(struct sort_leaf *leaf);
    /* Takes pairs of 32-bit keys and rising tags as keys of 64 bits, and sorts them if that is
     * quicker than a ranking. If not, it returns false. */
    bool (*sort_pairs)(struct sort_leaf *leaf);
    /* The positions of packed elements in stable order, in which the zeros tie and so do all NaNs.
     * The list lies in the scratch memory, which has leaf_scratch_bytes() from a cache line, and is
     * a permutation even if the elements change. NULL stands for 0, 1, 2, ... */
    const u32 *(*rank)(const void *elements, size_t count, const struct key_order *order,
                       void *scratch);
};

INLINE size_t leaf_rounded(size_t count) {
    return (count + LEAF_ROUNDING - 1) & -(size_t)LEAF_ROUNDING;
}

INLINE size_t leaf_key_bytes(size_t count, size_t key_size) {
    return leaf_rounded(count) * key_size + NETWORK_SPARE_BYTES;
}

/* Room for positions and words, or for an interpolation sort. It grows by more than a key's size
 * for each key, so what a part of the keys needs leaves room for the others. */
INLINE size_t leaf_work_bytes(size_t count, size_t key_size) {
    size_t words = leaf_rounded(count) * (sizeof(u32) + sizeof(u64)) + NETWORK_SPARE_BYTES;
    size_t slots = interpolation_scratch_bytes(leaf_rounded(count), key_size);
    return count > NETWORK_SHORT_ROW && slots > words ? slots : words;
}

INLINE size_t leaf_scratch_bytes(size_t count, size_t element_size) {
    return leaf_key_bytes(count, element_size) + leaf_work_bytes(count, element_size) +
           leaf_rounded(count) * sizeof(u32);
}

extern const struct leaf_kernels SIMD_NAMES(leaf_8), SIMD_NAMES(leaf_16), SIMD_NAMES(leaf_32),
    SIMD_NAMES(leaf_64);

INLINE const struct leaf_kernels *leaf_kernels_for(enum isa isa, size_t key_size) {
    static const struct leaf_kernels *const tables[][ISA_COUNT] = {
        SIMD_TABLES(leaf_8), SIMD_TABLES(leaf_16), SIMD_TABLES(leaf_32), SIMD_TABLES(leaf_64)};
    return tables[__builtin_ctzll(key_size)][isa];
}

#endif
