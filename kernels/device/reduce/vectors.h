/* Sixteen bytes of elements, each of which fits a `word` of WORD_BITS. */
#ifndef AKD_DEVICE_REDUCE_VECTORS_H
#define AKD_DEVICE_REDUCE_VECTORS_H

#include "device/dialect.h"

#include "device/reduce/ranking.h"

/* It selects and never indexes, so that the vector stays in registers whatever `at` is. */
INLINE word vector_element(vector16 vector, u32 bits, u32 at) {
#if WORD_BITS == 64
    (void)bits;
    return at ? vector.as_u64[1] : vector.as_u64[0];
#else
    u32 start = at * bits;
    u32 even = start & 64 ? vector.as_u32[2] : vector.as_u32[0];
    u32 odd = start & 64 ? vector.as_u32[3] : vector.as_u32[1];
    return (start & 32 ? odd : even) >> start % 32 & WORD_MAX >> (32 - bits);
#endif
}

INLINE word element_rough_key(struct key_ranking ranking, u32 bits, word element) {
    return rough_key(ranking, element << (WORD_BITS - bits));
}

/* Of the elements that have a bit in `present`. */
INLINE word lowest_rough_key(struct key_ranking ranking, u32 bits, vector16 vector, u32 present) {
    if (bits == 8)
        ranking.negate = 0; /* no float is so narrow */
    word lowest = WORD_MAX;
    UNROLL
    for (u32 at = 0; at < sizeof vector; at++)
        if (at < 128 / bits && present >> at & 1)
            lowest = lower_word(lowest,
                                element_rough_key(ranking, bits, vector_element(vector, bits, at)));
    return lowest;
}

/* A bit for each element whose rough key is at most `bound`. */
INLINE u32 rough_matches(struct key_ranking ranking, u32 bits, vector16 vector, word bound) {
    if (bits == 8)
        ranking.negate = 0; /* no float is so narrow */
    u32 matches = 0;
    UNROLL
    for (u32 at = 0; at < sizeof vector; at++)
        if (at < 128 / bits &&
            element_rough_key(ranking, bits, vector_element(vector, bits, at)) <= bound)
            matches |= 1U << at;
    return matches;
}

INLINE word element_key(struct key_ranking ranking, u32 bits, word element) {
    return tied_key(ranking, element_rough_key(ranking, bits, element));
}

#endif
