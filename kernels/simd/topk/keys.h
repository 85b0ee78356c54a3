/* Elements' keys in scratch memory, and the listing of those that a cut takes. */
#ifndef AKD_SIMD_KEYS_H
#define AKD_SIMD_KEYS_H

#include "simd/topk/keeping.h"

/* What key_encode_tied() gives, by signed comparisons, which are all that AVX2 has. */
INLINE vec tied_keys(vec bits, struct key_order order) {
    key_word lift = (key_word)order.rotate;
    if (order.infinity) {
        key_word nan = (key_word)(order.infinity + 1);
        vec magnitude = bits & (key_word)~KEY_SIGN;
        vec below_zero = (vec)((signed_vec)(bits ^ KEY_SIGN) > 0);
        bits = choose(signed_less(vec_splat((key_word)order.infinity), magnitude), vec_splat(nan),
                      magnitude ^ below_zero);
        lift += nan;
    }
    if (KEY_BITS == 8 && order.is_bool)
        bits = vec_min(bits, vec_splat(1));
    return (bits + lift) ^ (key_word)order.flip;
}

/* The keys of 1 to VEC_LANES elements, and the highest key in the other lanes. */
INLINE vec last_keys(const key_word *elements, size_t count, struct key_order order) {
    vec missing = (vec)((signed_vec)vec_iota() >= (signed_word)count);
    return tied_keys(vec_load_first(elements, count, vec_splat(0)), order) | missing;
}

INLINE size_t whole_groups(size_t count) {
    return (count + GROUP_LENGTH - 1) & -(size_t)GROUP_LENGTH;
}

/* Fills the last group with the highest key. Returns the range of the keys proper. */
INLINE struct key_range encode_keys(key_word *keys, const key_word *elements, size_t count,
                                    struct key_order order) {
    size_t last = (count - 1) / VEC_LANES * VEC_LANES;
    vec tail = vec_load_first(elements + last, count - last, vec_splat(elements[last]));
    vec lowest = tied_keys(tail, order), highest = lowest;
    vec_store(keys + last, lowest | (vec)(vec_iota() >= (key_word)(count - last)));
    for (size_t at = last + VEC_LANES; at < whole_groups(count); at += VEC_LANES)
        vec_store(keys + at, vec_splat(KEY_MAX));
    for (size_t at = 0; at < last; at += VEC_LANES) {
        prefetch_to_read(elements + at, PREFETCH_BYTES);
        vec these = tied_keys(vec_load(elements + at), order);
        vec_store(keys + at, these);
        lowest = vec_min(lowest, these);
        highest = vec_max(highest, these);
    }
    return (struct key_range){vec_least(lowest), (key_word)~vec_least(~highest)};
}

INLINE u32 *list_after(key_word *keys, size_t count) {
    return (u32 *)(keys + candidates_capacity(count));
}

/* Of a group's ties, those for which the cut has no room. It uses up the others. */
INLINE u64 ties_beyond(u64 ties, struct cut *cut) {
    size_t count = (size_t)__builtin_popcountll(ties), room = cut->ties;
    cut->ties -= count < room ? count : room;
    if (count <= room)
        return 0;
    for (; room > 0; room--)
        ties &= ties - 1;
    return ties;
}

/* Lists the positions of the keys that the cut takes, and returns their number. */
INLINE size_t list_cut(u32 *list, const key_word *keys, size_t count, struct cut cut) {
    size_t found = 0;
    for (size_t at = 0; at < count; at += GROUP_LENGTH) {
        u64 present = count - at < GROUP_LENGTH ? ((u64)1 << (count - at)) - 1 : ~(u64)0;
        u64 bits = group_bits(keys + at, window_of_keys(0, cut.limit), false) & present;
        if (cut.ties != ALL_TIES)
            bits ^= ties_beyond(
                group_bits(keys + at, window_of_keys(cut.limit, cut.limit), false) & present, &cut);
        list_many(list + found, (u32)at, bits);
        found += (size_t)__builtin_popcountll(bits);
    }
    return found;
}

#endif
