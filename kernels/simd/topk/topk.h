/* The CPU's top-k kernels: one set for each element width and instruction set.
 *
 * A key here is key_encode_tied()'s, so the best element has the lowest. Every kernel keeps
 * elements in their input order, which is what settles ties. If elements change while a kernel
 * reads them, it picks the wrong ones, but keeps to its memory. A cut that is applied to elements
 * that have changed since it was found may take any number of them. */
#ifndef AKD_SIMD_TOPK_H
#define AKD_SIMD_TOPK_H

#include <stddef.h>

#include "common/order.h"
#include "simd/isa.h"

enum {
    /* Elements that are tested together, to give one word of bits. */
    GROUP_LENGTH = 64,
    /* A kernel may write this many items past the last that counts. */
    CANDIDATES_SLACK = 2 * GROUP_LENGTH,
    /* The largest k that counts as few, and the room that its list of winners needs. */
    MOST_FEW = 32,
    FEW_LIST_LENGTH = 128,
    MOST_TINY_LENGTH = 64,
    /* Enough that most vectors can be filled with rows of like length. */
    MOST_TINY_ROWS = 256,
    HISTOGRAM_BITS = 10,
    HISTOGRAM_BINS = 1 << HISTOGRAM_BITS,
};

/* Elements side by side, and where each came from. NULL positions are 0, 1, 2, ... to a kernel that
 * reads them, and not wanted from one that writes them. */
struct candidates {
    void *elements;
    u32 *positions;
    size_t count;
};

/* Every key below `limit`, and the first `ties` that equal it. */
struct cut {
    u64 limit;
    size_t ties;
};

#define ALL_TIES SIZE_MAX

/* Keys from `first` to `last`, both included. */
struct key_range {
    u64 first, last;
};

/* How many keys lie below a range and within it. Those within are also counted in bins, unless
 * the range is a single key. */
struct histogram {
    u64 below, within;
    struct key_range seen; /* the lowest and the highest within, if they are binned */
    u64 bins[HISTOGRAM_BINS];
};

/* Where winners go: the next one's value and index, and the items from each to the next. */
struct destination {
    char *values, *indices;
    i64 step;
    size_t index_size;
    /* An index is first_index + position or, with ids, ids[position * id_step]. */
    i64 first_index, id_step;
    const i64 *ids;
};

struct tiny_rows {
    i64 starts[MOST_TINY_ROWS];        /* in elements */
    i64 items[MOST_TINY_ROWS];         /* of the outputs, for each row's first winner */
    i64 first_indices[MOST_TINY_ROWS]; /* or where each row's ids start */
    u8 lengths[MOST_TINY_ROWS];        /* up to MOST_TINY_LENGTH, and 0 after the last row */
    size_t count, k;                   /* k is up to MOST_FEW */
    const char *input, *input_end;
    i64 stride;
    i64 span_bytes; /* of the input: the next such rows are likely to lie that much further */
    struct destination to; /* of item 0 */
    u64 missing;           /* the value that pads a row of fewer than k */
};

/* `scratch` is topk_work_bytes() for the number of elements, and starts on a cache line. */
struct topk_kernels {
    size_t lanes; /* elements in a vector */
    /* Appends the elements whose keys are at most `limit`, and stops early once `to` has `room` or
     * more. Returns how many it has been through. */
    size_t (*filter)(struct candidates *to, size_t room, const void *elements, size_t count,
                     u32 first_position, u64 limit, const struct key_order *order);
    /* A cut that takes from `least` to `most` of the elements: 0 < least <= most < count. */
    struct cut (*find_cut)(const void *elements, size_t count, size_t least, size_t most,
                           const struct key_order *order, void *scratch);
    /* Sets `to` to what the cut takes of `from`, which uses up its ties. The two may be the same.
     */
    void (*apply_cut)(struct candidates *to, const struct candidates *from, struct cut *cut,
                      const struct key_order *order);
    /* Lists the positions of the best k elements, for k up to MOST_FEW: by rank if `sorted`, and
     * else in their own order. False if they lie too unevenly for it. */
    bool (*pick_few)(u32 *winners, const void *elements, size_t count, size_t k, bool sorted,
                     const struct key_order *order, void *scratch);
    /* Writes each row's best k by rank. It is quickest if neighbours are of like length. */
    void (*select_tiny)(const struct tiny_rows *tiny, const struct key_order *order);
    /* Adds elements to a histogram. Those that it bins are appended to `kept`, without positions.
     */
    void (*count)(struct histogram *histogram, struct key_range range, struct candidates *kept,
                  const struct candidates *from, const struct key_order *order, void *scratch);
    /* Writes `count` candidates: those that `ranking` lists, or the first if it is NULL. */
    void (*write)(const struct destination *to, const struct candidates *from, const u32 *ranking,
                  size_t count);
    /* Writes them all in order, and no indices. */
    void (*write_values)(const struct destination *to, const struct candidates *from);
    /* Whether there is a negative zero, or a NaN other than the usual one. */
    bool (*ties_may_differ)(const void *elements, size_t count, const struct key_order *order);
};

INLINE size_t candidates_capacity(size_t count) {
    return (count + CANDIDATES_SLACK + GROUP_LENGTH - 1) & -(size_t)GROUP_LENGTH;
}

/* Room for keys, and for a list of some of them. */
INLINE size_t topk_work_bytes(size_t count, size_t element_size) {
    return candidates_capacity(count) * (element_size + sizeof(u32));
}

/* A key's bin is its distance from the range's first, shifted down by this. */
INLINE unsigned histogram_shift(struct key_range range) {
    u64 beyond = (range.last - range.first) >> HISTOGRAM_BITS;
    return beyond ? 64 - (unsigned)__builtin_clzll(beyond) : 0;
}

INLINE void histogram_widen(struct histogram *histogram, struct key_range seen) {
    histogram->seen.first = seen.first < histogram->seen.first ? seen.first : histogram->seen.first;
    histogram->seen.last = seen.last > histogram->seen.last ? seen.last : histogram->seen.last;
}

/* For each byte, the places of its set bits: a byte each, from the lowest. */
extern const u64 bit_lists[256];

extern const struct topk_kernels SIMD_NAMES(topk_8), SIMD_NAMES(topk_16), SIMD_NAMES(topk_32),
    SIMD_NAMES(topk_64);

INLINE const struct topk_kernels *topk_kernels_for(enum isa isa, size_t element_size) {
    static const struct topk_kernels *const tables[][ISA_COUNT] = {
        SIMD_TABLES(topk_8), SIMD_TABLES(topk_16), SIMD_TABLES(topk_32), SIMD_TABLES(topk_64)};
    return tables[__builtin_ctzll(element_size)][isa];
}

#endif
