/* A bitonic merge, a block at a time, with no branch on the keys.
 *
 * The next block of one run is compared, lane by lane, with the other's reversed. The smaller of
 * each pair are the next block of the output, in bitonic order, and the comparisons say how far
 * each run advances. The next block need not wait for the network that puts this one in order. */
#include "simd/merge/merge.h"

#define BIASED_WORDS
#include "simd/sort/stages.h"

enum {
    /* Enough work to fill the wait for the next block's addresses. */
    BLOCK_LEVELS = 2,
    BLOCK_VECTORS = 1 << BLOCK_LEVELS,
    BLOCK_KEYS = BLOCK_VECTORS * VEC_LANES,
    /* Those addresses depend on the keys, so the processor cannot run ahead by itself. */
    PREFETCH_BYTES = 2048
};

/* Takes elements to biased keys, or back. With no NaN to place, this is half of key_encode(). */
struct merge_coding {
    key_word magnitude; /* a float's bits below the sign, which fall as a negative one rises */
    key_word flip;
};

INLINE vec unfolded(vec bits, struct merge_coding coding) {
    return bits ^ ((vec)((signed_vec)bits >> (KEY_BITS - 1)) & coding.magnitude);
}

INLINE vec load_keys(const key_word *elements, struct merge_coding coding) {
    prefetch_to_read(elements, PREFETCH_BYTES);
    return vec_biased(unfolded(vec_load(elements), coding) ^ coding.flip);
}

INLINE key_word key_of(key_word bits, struct merge_coding coding) {
    return bits ^ (-(bits >> (KEY_BITS - 1)) & coding.magnitude) ^ coding.flip;
}

void SIMD_NAME(merge)(void *output, struct sorted_run one, struct sorted_run other,
                      struct element_format format, bool descending) {
    const struct merge_coding coding = {format.kind == KIND_FLOAT ? ~KEY_SIGN : 0,
                                        (format.kind == KIND_UNSIGNED ? 0 : KEY_SIGN) ^
                                            (descending ? KEY_MAX : 0)};
    const key_word *left = (const key_word *)one.elements, *left_end = left + one.count;
    const key_word *right = (const key_word *)other.elements, *right_end = right + other.count;
    key_word *next = output;
    while (left_end - left >= BLOCK_KEYS && right_end - right >= BLOCK_KEYS) {
        vec block[BLOCK_VECTORS];
        int from_right = 0;
        UNROLLED for (int at = 0; at < BLOCK_VECTORS; at++) {
            vec falling = load_keys(right + (BLOCK_VECTORS - 1 - at) * VEC_LANES, coding);
            falling = vec_shuffle(falling, falling, vec_iota() ^ (VEC_LANES - 1));
            block[at] = load_keys(left + at * VEC_LANES, coding);
            from_right += __builtin_popcountll(biased_less(falling, block[at]));
            order_pair(&block[at], &falling);
        }
        left += BLOCK_KEYS - from_right;
        right += from_right;
        merge_columns(block, BLOCK_LEVELS);
        merge_lanes(block, BLOCK_LEVELS, LANE_LEVELS, false);
        UNROLLED for (int at = 0; at < BLOCK_VECTORS; at++, next += VEC_LANES) {
            prefetch_to_read(next, PREFETCH_BYTES);
            vec_store(next, unfolded(vec_biased(block[at]) ^ coding.flip, coding));
        }
    }
    while (left < left_end && right < right_end) {
        bool from_right = key_of(*right, coding) < key_of(*left, coding);
        *next++ = from_right ? *right : *left;
        left += !from_right;
        right += from_right;
    }
    next = mempcpy(next, left, (size_t)(left_end - left) * sizeof *left);
    memcpy(next, right, (size_t)(right_end - right) * sizeof *right);
}
