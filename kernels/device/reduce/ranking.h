/* key_encode_tied() in two stages, for kernels that look at every element and keep few. The host
 * includes this too.
 *
 * An element's rough key takes three instructions. It is the true key, except that the zeros
 * differ, and so do the NaNs and the true bools. Tying those never turns an order round, so a
 * kernel may take the lowest rough key of a vector and tie only that.
 *
 * Elements and keys lie at the top of a `word` of WORD_BITS, 32 or 64, above zeros. */
#ifndef AKD_DEVICE_REDUCE_RANKING_H
#define AKD_DEVICE_REDUCE_RANKING_H

#include "common/order.h"

/* Each field lies at the top of its 64 bits. */
struct key_ranking {
    u64 negate; /* the bits to flip in an element that has its sign set */
    u64 flip, add;
    u64 lowest, highest; /* the NaNs, or the bools above 1, lie beyond one of these */
    u64 first_zero, second_zero;
};

INLINE u64 ranking_rough(struct key_ranking ranking, u64 element) {
    return (element ^ (element >> 63 ? ranking.negate : 0) ^ ranking.flip) + ranking.add;
}

INLINE struct key_ranking ranking_of(struct key_order order, u32 element_bits, bool ties_zeros) {
    u64 sign = (u64)1 << 63, unit = (u64)1 << (64 - element_bits), ones = 0 - unit;
    u64 infinity = order.infinity * unit;
    /* Takes -inf, once it is negated, to 0. */
    u64 add = order.rotate * unit + (infinity ? infinity + unit : 0);
    struct key_ranking ranking = {
        infinity ? ones ^ sign : 0, order.flip & ones, order.flip ? 0 - add : add, 0, ones, 0, 0};
    if (order.is_bool && order.flip)
        ranking.lowest = ranking_rough(ranking, unit);
    else if (order.is_bool)
        ranking.highest = ranking_rough(ranking, unit);
    if (!infinity)
        return ranking;

    u64 first_sign = order.flip ? 0 : sign;
    u64 first = ranking_rough(ranking, infinity | first_sign);
    u64 last = ranking_rough(ranking, infinity | (first_sign ^ sign));
    ranking.lowest = first == 0 ? first : first - unit;
    ranking.highest = last == ones ? last : last + unit;
    ranking.first_zero = ranking_rough(ranking, first_sign);
    ranking.second_zero = ranking.first_zero + (ties_zeros ? unit : 0);
    return ranking;
}

#ifdef WORD_BITS

typedef PASTE(u, WORD_BITS) word;
#define WORD_MAX (~(word)0)

INLINE word top_word(u64 field) {
    return (word)(field >> (64 - WORD_BITS));
}

INLINE word lower_word(word one, word other) {
    return one < other ? one : other;
}

INLINE word rough_key(struct key_ranking ranking, word element) {
    word sign_fill = 0 - (element >> (WORD_BITS - 1));
    word flip = top_word(ranking.flip), negative_flip = flip ^ top_word(ranking.negate);
    /* A 32-bit multiplication runs beside the logical operations, which bound these kernels. */
    word flips = WORD_BITS == 32 ? flip + sign_fill * (flip - negative_flip)
                                 : flip ^ (sign_fill & top_word(ranking.negate));
    return (element ^ flips) + top_word(ranking.add);
}

INLINE word tied_key(struct key_ranking ranking, word rough) {
    word key = lower_word(rough, top_word(ranking.highest));
    key = key > top_word(ranking.lowest) ? key : top_word(ranking.lowest);
    return key == top_word(ranking.second_zero) ? top_word(ranking.first_zero) : key;
}

/* No rough key above this ties to a key of at most `key`. */
INLINE word rough_bound(struct key_ranking ranking, word key) {
    if (key >= top_word(ranking.highest))
        return WORD_MAX;
    bool is_zero = key >= top_word(ranking.first_zero) && key < top_word(ranking.second_zero);
    return is_zero ? top_word(ranking.second_zero) : key;
}

/* Whether a tied key may stand for more than one element. 0 always does. */
INLINE bool key_is_shared(struct key_ranking ranking, word key) {
    return key <= top_word(ranking.lowest) || key >= top_word(ranking.highest) ||
           key == top_word(ranking.first_zero);
}

/* The inverse of rough_key(). */
INLINE word element_of_key(struct key_ranking ranking, word key) {
    word element = (key - top_word(ranking.add)) ^ top_word(ranking.flip);
    return element ^ ((0 - (element >> (WORD_BITS - 1))) & top_word(ranking.negate));
}

#endif

#endif
