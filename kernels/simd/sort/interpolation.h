/* Sorts keys that lie about evenly in their range, in a time that grows only with their count.
 * For leaf.c, which calls those of its own instruction set. */
#ifndef AKD_SORT_INTERPOLATION_H
#define AKD_SORT_INTERPOLATION_H

#include "simd/sort/moves.h"

enum {
    INTERPOLATION_MAX_COUNT = 1 << 16,
    /* The most words that one call of `next` gives. */
    INTERPOLATION_PIECE_WORDS = 1536,
};

/* Each key becomes a word. A key that is as wide as a word is its own. A wider one is cut down to
 * its distance from `lowest` or, in a ranking, to its position below some bits that rise with the
 * key among its neighbours. */
struct interpolation {
    /* Set by the caller. The keys have 4 or 8 bytes, and room for a few vectors after them. */
    const void *keys;
    size_t count, key_size;
    u64 lowest, range;
    unsigned zeros;         /* low bits that the keys have in common, and a distance leaves out */
    unsigned position_bits; /* 0 but for a ranking */
    void *scratch;          /* interpolation_scratch_bytes(), from a cache line */

    /* Set by `start`: whether words that differ in their position alone have equal keys. */
    bool exact;

    u32 *places;
    void *slots;
    u64 *overflow;
    u32 plane, columns, next_column;
};

INLINE size_t interpolation_scratch_bytes(size_t count, size_t word_size) {
    return count * (2 * word_size + 2) + (12 << 10);
}

struct interpolation_kernels {
    /* False if the keys crowd together. */
    bool (*start)(struct interpolation *state);
    /* Writes the next words in order, and may write a few vectors more. Returns their count, which
     * is 0 at the end. */
    size_t (*next)(struct interpolation *state, void *words);
};

#ifdef SIMD_ISA
#define INTERPOLATION(bits) PASTE(interpolation_##bits##_, SIMD_ISA)
extern const struct interpolation_kernels INTERPOLATION(32), INTERPOLATION(64);
#endif

#endif
