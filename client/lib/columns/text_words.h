/* Free text as a series of 64-bit words, each of which is only computed for rows that still tie.
 *
 * Strings that agree up to some depth are compared with one of them, the pivot. As in offset-value
 * coding (Conner, 1977), a string's word says on which side of the pivot it lies, how many more
 * bytes the two share, and what follows those. So a common prefix of any length takes one word, and
 * no byte is read more than a few times.
 *
 *     12 bits   the side and the shared length
 *     48 bits   the next 6 bytes; or the shared length itself, if that is too long for 12 bits
 *      4 bits   how many bytes are left, up to 7; or FAR_TAG
 */
#ifndef AKD_TEXT_WORDS_H
#define AKD_TEXT_WORDS_H

#include "read.h"

enum {
    WORD_TEXT_BYTES = 6,
    OPEN_TAG = WORD_TEXT_BYTES + 1,
    FAR_TAG = 15,
    /* The side and length are from 1 to 4094, which leaves both ends for a null. */
    FAR_BYTES = 2045,
    SIDE_OF_PIVOT = 2048,
    LAST_SIDE = 4094,
    SIDE_SHIFT = 52,
    TAG_BITS = 4,
};

#define WORD_TEXT_MASK ((UINT64_C(1) << 8 * WORD_TEXT_BYTES) - 1)

/* The 8 bytes from `at`, which is at most the size: the first highest, and 0 past the end. */
INLINE uint64_t bytes_from(struct byte_string string, int64_t at) {
    uint64_t bytes = 0;
    int64_t from = 0;
    if (string.size >= 8) {
        from = smaller(at, string.size - 8);
        bytes = load_u64(string.bytes + from);
    } else if (string.size >= 4) {
        uint64_t last = load_u32(string.bytes + string.size - 4);
        bytes = load_u32(string.bytes) | last << 8 * (string.size - 4);
    } else {
        for (int64_t each = 0; each < string.size; each++)
            bytes |= (uint64_t)(uint8_t)string.bytes[each] << 8 * each;
    }
    /* In two halves, since it may be by 64. */
    return __builtin_bswap64(bytes) << 4 * (at - from) << 4 * (at - from);
}

INLINE uint64_t rising_word(struct byte_string string, struct byte_string pivot, int64_t depth) {
    int64_t end = smaller(string.size, pivot.size), at = depth;
    uint64_t own = bytes_from(string, at), pivots = bytes_from(pivot, at);
    while (own == pivots && at + 8 < end) {
        at += 8;
        own = bytes_from(string, at);
        pivots = bytes_from(pivot, at);
    }
    bool is_below = own < pivots || (own == pivots && string.size < pivot.size);
    at = own == pivots ? end : smaller(at + __builtin_clzll(own ^ pivots) / 8, end);
    uint64_t shared = (uint64_t)(at - depth), near = (uint64_t)smaller(at - depth, FAR_BYTES);
    uint64_t side = is_below ? 1 + near : LAST_SIDE - near;
    uint64_t rest = bytes_from(string, at) >> (64 - 8 * WORD_TEXT_BYTES) << TAG_BITS |
                    (uint64_t)smaller(string.size - at, OPEN_TAG);
    if (shared >= FAR_BYTES)
        rest = (is_below ? shared : shared ^ WORD_TEXT_MASK) << TAG_BITS | FAR_TAG;
    bool is_equal = (at == string.size) & (at == pivot.size);
    return is_equal ? (uint64_t)SIDE_OF_PIVOT << SIDE_SHIFT : side << SIDE_SHIFT | rest;
}

/* Only at depth 0 may either be a null. */
INLINE uint64_t text_word(const struct arrow_column *column, struct byte_string string,
                          struct byte_string pivot, int64_t depth) {
    if (string.size == NULL_SIZE)
        return column->nan_first ? 0 : UINT64_MAX;
    pivot.size = larger(pivot.size, 0);
    return rising_word(string, pivot, depth) ^ -(uint64_t)column->descending;
}

/* How much deeper the strings that have this word agree; or 0, if they are equal. */
INLINE int64_t text_word_advance(const struct arrow_column *column, uint64_t word) {
    word ^= -(uint64_t)column->descending;
    uint64_t side = word >> SIDE_SHIFT, tag = word & FAR_TAG;
    bool is_below = side < SIDE_OF_PIVOT;
    if (tag < OPEN_TAG || side > LAST_SIDE)
        return 0;
    if (tag == FAR_TAG)
        return (int64_t)((is_below ? word : ~word) >> TAG_BITS & WORD_TEXT_MASK);
    return (int64_t)(is_below ? side - 1 : LAST_SIDE - side) + WORD_TEXT_BYTES;
}

#endif
