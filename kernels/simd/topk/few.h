/* Top-k for a k of up to 32, with hardly a branch that depends on the elements.
 *
 * A key's rank is the number of keys below it, and for a few dozen keys it is quickest just to
 * count those: a rank sort. More keys are first split into about 1.5 k groups. The k-th lowest
 * of the groups' minima is an upper bound on the k-th key, so it lets in all the winners, and
 * seldom twice as many. */
#ifndef AKD_SIMD_FEW_H
#define AKD_SIMD_FEW_H

#include "simd/topk/keys.h"

enum {
    /* Counting costs the square of this. */
    MOST_COUNTED = 96,
    ALWAYS_COUNTED = VEC_LANES >= 16 ? 32 : VEC_LANES >= 8 ? 24 : 16,
    /* Sums in flight, to hide an addition's latency. */
    ACCUMULATORS = VEC_LANES < 4 ? VEC_LANES : 4,
};

/* Keys with their top bits flipped, and after them the highest, up to a whole vector. */
struct few {
    _Alignas(VEC_BYTES) signed_word keys[FEW_LIST_LENGTH + VEC_LANES];
    size_t count;
};

INLINE signed_vec signed_form(vec keys) {
    return (signed_vec)(keys ^ KEY_SIGN);
}

/* For each of `these`, how many of the few are lower. */
INLINE vec count_lower(const struct few *few, signed_vec these) {
    vec sums[ACCUMULATORS] = {0};
    for (size_t at = 0; at < few->count; at += ACCUMULATORS) {
#pragma GCC unroll 4
        for (size_t sum = 0; sum < ACCUMULATORS; sum++) {
            vec other = vec_splat((key_word)few->keys[at + sum]);
            sums[sum] = count_chosen(sums[sum], signed_less(other, (vec)these));
        }
    }
#pragma GCC unroll 4
    for (size_t sum = 1; sum < ACCUMULATORS; sum++)
        sums[0] += sums[sum];
    return sums[0];
}

/* Lists the positions of the best k, by rank or else in their own order. The few came from
 * `sources`, or if that is NULL from 0, 1, 2, ... */
INLINE void rank_few(u32 *winners, const struct few *few, const u32 *sources, size_t k,
                     bool sorted) {
    key_word lower[FEW_LIST_LENGTH];
    for (size_t at = 0; at < few->count; at += VEC_LANES)
        vec_store(lower + at, count_lower(few, (signed_vec)vec_load(few->keys + at)));
    /* Without ties the counts are the ranks, and add up as those do. */
    size_t total = 0;
    for (size_t at = 0; sorted && at < few->count; at++) {
        winners[lower[at]] = sources ? sources[at] : (u32)at;
        total += lower[at];
    }
    if (sorted && 2 * total == few->count * (few->count - 1))
        return;
    u8 ties[FEW_LIST_LENGTH] = {0};
    for (size_t at = 0, taken = 0; at < few->count; at++) {
        size_t rank = lower[at] + (size_t)ties[lower[at]]++;
        winners[sorted ? rank : taken] = sources ? sources[at] : (u32)at;
        taken += rank < k;
    }
}

INLINE void encode_few(struct few *few, const key_word *elements, size_t count,
                       struct key_order order) {
    size_t at = 0;
    for (; at + VEC_LANES < count; at += VEC_LANES)
        vec_store(few->keys + at, (vec)signed_form(tied_keys(vec_load(elements + at), order)));
    vec_store(few->keys + at, (vec)signed_form(last_keys(elements + at, count - at, order)));
    few->count = count;
}

/* Encodes the elements, and sets the few to the best of each group. Element i is in group i %
 * groups, and there are more elements than groups. */
INLINE void find_group_minima(struct few *few, key_word *keys, const key_word *elements,
                              size_t count, size_t groups, struct key_order order) {
    for (size_t group = 0; group < groups; group += VEC_LANES) {
        vec best = vec_splat(KEY_MAX);
        for (size_t at = group; at < count; at += groups) {
            prefetch_to_read(elements + at, PREFETCH_BYTES);
            vec these = at + VEC_LANES <= count ? tied_keys(vec_load(elements + at), order)
                                                : last_keys(elements + at, count - at, order);
            vec_store(keys + at, these);
            best = vec_min(best, these);
        }
        vec_store(few->keys + group, (vec)signed_form(best));
    }
    few->count = groups;
}

INLINE key_word kth_key(const struct few *few, size_t k) {
    vec inverse = vec_splat(KEY_MAX);
    for (size_t at = 0; at < few->count; at += VEC_LANES) {
        vec these = vec_load(few->keys + at);
        vec too_high = (vec)((signed_vec)count_lower(few, (signed_vec)these) >= (signed_word)k);
        inverse = vec_min(inverse, (these ^ (key_word)~KEY_SIGN) | too_high);
    }
    return (key_word)~vec_least(inverse);
}

static bool pick_few(u32 *winners, const void *elements, size_t count, size_t k, bool sorted,
                     const struct key_order *order, void *scratch) {
    struct few few;
    size_t groups = (k + k / 2 + VEC_LANES - 1) / VEC_LANES * VEC_LANES;
    if (count <= ALWAYS_COUNTED || count <= groups + k / 2) {
        prefetch_to_read(elements, PREFETCH_BYTES);
        encode_few(&few, elements, count, *order);
        rank_few(winners, &few, NULL, k, sorted);
        return true;
    }
    key_word *keys = scratch;
    u32 *list = list_after(keys, count);
    find_group_minima(&few, keys, elements, count, groups, *order);
    struct cut cut = {kth_key(&few, k), k};
    size_t found = list_cut(list, keys, count, (struct cut){cut.limit, ALL_TIES});
    if (found > ALWAYS_COUNTED / 4 + 2 * k)
        found = list_cut(list, keys, count, cut);
    if (found > MOST_COUNTED)
        return false;
    for (size_t at = 0; at < found; at++)
        few.keys[at] = (signed_word)(keys[list[at]] ^ KEY_SIGN);
    vec_store(few.keys + found, vec_splat((key_word)~KEY_SIGN));
    few.count = found;
    rank_few(winners, &few, list, k, sorted);
    return true;
}

#endif
