/* The CPU's kernels that search: in a sorted row, for where its runs start, and in a short list. */
#ifndef AKD_SIMD_SEARCH_H
#define AKD_SIMD_SEARCH_H

#include <stddef.h>

#include "common/order.h"
#include "simd/isa.h"

enum {
    /* A node of the tree, and a leaf of the row, is one line of the cache. */
    SEARCH_NODE_BYTES = 64,
    SEARCH_MAX_LEVELS = 14,
    /* Queries that descend together, so that their misses overlap. */
    SEARCH_BATCH = 128
};

struct sorted_row {
    const void *elements;
    i64 length, stride;
    struct key_order order;

    /* An optional tree over a contiguous row. Level 0 has each leaf's last key, and each further
     * level every node's last. A level's own last entry, and its padding, are all ones. */
    int level_count;
    void *levels[SEARCH_MAX_LEVELS];
    i64 lead; /* elements that the first leaf lacks, so that the others are aligned */
};

struct search_kernel {
    /* Enters some leaves, of all but the last, in every level. */
    void (*build_tree)(const struct sorted_row *row, i64 first_leaf, i64 end_leaf);
    /* Counts the elements within each of up to SEARCH_BATCH bounds (see common/bound.h). */
    void (*count)(const struct sorted_row *row, const u64 *bounds, const bool *inclusive, int count,
                  i64 *counts);
    /* Sets a bit for each element that differs from the one before, from `first`, which is a
     * multiple of 64. It fills whole words from `marks` on, and returns how many bits it set. */
    i64 (*mark_runs)(const struct sorted_row *row, i64 first, i64 end, u64 *marks);
    /* Whether each of some contiguous elements has the bits of one of the values. */
    void (*match)(const void *elements, i64 count, const u64 *values, int value_count, bool *found);
};

extern const struct search_kernel SIMD_NAMES(search_8), SIMD_NAMES(search_16),
    SIMD_NAMES(search_32), SIMD_NAMES(search_64);

static inline const struct search_kernel *search_kernel_for(u32 bits, enum isa isa) {
    static const struct search_kernel *const kernels[][ISA_COUNT] = {
        SIMD_TABLES(search_8), SIMD_TABLES(search_16), SIMD_TABLES(search_32),
        SIMD_TABLES(search_64)};
    return kernels[__builtin_ctz(bits / 8)][isa];
}

#endif
