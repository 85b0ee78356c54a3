/* The test at the heart of top-k: which of a group of elements are good enough.
 *
 * Think of all bit patterns as a circle. The integers up to any key are one arc of it, a window,
 * which takes an addition and a comparison to test. So are floats, once the negative ones have
 * their magnitudes inverted (are folded), and even that is needless if the window has one sign. */
#ifndef AKD_SIMD_WINDOW_H
#define AKD_SIMD_WINDOW_H

#include "simd/choice.h"
#include "simd/topk/topk.h"

enum {
    LINE_LENGTH = 64 / sizeof(key_word),
    /* For a loop that does much besides reading. */
    PREFETCH_BYTES = 2048,
};

/* The patterns from `start` to start + span, round the circle. */
struct key_window {
    key_word start, span;
    bool folded;
};

INLINE struct key_window window_of_keys(u64 first, u64 last) {
    return (struct key_window){(key_word)first, (key_word)(last - first), false};
}

/* Moves a limit that falls among the keys of elements that tie, so that it takes all or none.
 * `one` and `other` are those with the outermost keys. False if that leaves nothing to take. */
INLINE bool respect_ties(key_word *limit, key_word one, key_word other, struct key_order order) {
    key_word first = key_encode(order.flip ? other : one, order);
    key_word last = key_encode(order.flip ? one : other, order);
    if (*limit < first || *limit > last)
        return true;
    bool taken = key_encode_tied(one, order) <= *limit;
    *limit = taken ? last : (key_word)(first - 1);
    return taken || first > 0;
}

/* The elements whose keys are at most `limit`. False if there are none. */
INLINE bool window_up_to(struct key_window *window, key_word limit, struct key_order order) {
    key_word infinity = (key_word)order.infinity;
    window->folded = infinity;
    if (infinity && !(respect_ties(&limit, KEY_SIGN, 0, order) &&
                      respect_ties(&limit, (key_word)(infinity + 1), KEY_MAX, order)))
        return false;
    if (KEY_BITS == 8 && order.is_bool && !respect_ties(&limit, 1, KEY_MAX, order))
        return false;
    key_word start = (key_word)((order.flip ? (key_word)~limit : 0) - (key_word)order.rotate);
    window->start = infinity ? (key_word)(start - infinity - 1) : start;
    window->span = limit;
    return true;
}

/* The same elements, and not folded if they have one sign. */
INLINE struct key_window unfolded(struct key_window window) {
    if (!window.folded || window.span > (key_word)(~window.start & ~KEY_SIGN))
        return window;
    if (window.start >= KEY_SIGN)
        window.start = (key_word)((window.start + window.span) ^ (key_word)~KEY_SIGN);
    window.folded = false;
    return window;
}

/* The elements whose keys lie in a range: one window less another, with which it shares an end. */
INLINE bool window_within(struct key_window *window, struct key_range range,
                          struct key_order order) {
    struct key_window below;
    if (!window_up_to(window, (key_word)range.last, order))
        return false;
    if (range.first > 0 && window_up_to(&below, (key_word)(range.first - 1), order)) {
        if (window->span == below.span)
            return false;
        window->start = (key_word)(window->start + (order.flip ? 0 : below.span + 1));
        window->span = (key_word)(window->span - below.span - 1);
    }
    *window = unfolded(*window);
    return true;
}

/* How far round from the window's start a vector's elements lie, with the top bit flipped. */
INLINE vec distances(const key_word *from, struct key_window window, bool folded) {
    vec bits = vec_load(from);
    if (folded)
        bits ^= choose_by_sign(bits, vec_splat((key_word)~KEY_SIGN), vec_splat(0));
    return bits + (key_word)(KEY_SIGN - window.start);
}

INLINE choice too_far(vec distances, struct key_window window) {
    return signed_less(vec_splat(window.span ^ KEY_SIGN), distances);
}

/* A bit for each of GROUP_LENGTH elements that is in the window. */
INLINE u64 group_bits(const key_word *group, struct key_window window, bool folded) {
    u64 bits = 0;
#pragma GCC unroll 16
    for (int at = 0; at < GROUP_LENGTH; at += VEC_LANES)
        bits |= chosen_bits(too_far(distances(group + at, window, folded), window)) << at;
    return ~bits;
}

INLINE void prefetch_group(const key_word *group) {
#pragma GCC unroll 8
    for (size_t line = 0; line < GROUP_LENGTH; line += LINE_LENGTH)
        prefetch_to_read(group + line, STREAM_PREFETCH_BYTES);
}

/* The bits of the elements after the last whole group, of which there are some. */
static u64 last_bits(const key_word *elements, size_t count, struct key_window window) {
    size_t left = count % GROUP_LENGTH;
    if (count > GROUP_LENGTH)
        return group_bits(elements + count - GROUP_LENGTH, window, window.folded) >>
               (GROUP_LENGTH - left);
    key_word group[GROUP_LENGTH];
    for (size_t at = 0; at < GROUP_LENGTH; at += VEC_LANES) {
        size_t start = at < left ? at : left, some = left - start;
        vec_store(group + at, vec_load_first(elements + start, some < VEC_LANES ? some : VEC_LANES,
                                             vec_splat(0)));
    }
    return group_bits(group, window, window.folded) & (((u64)1 << left) - 1);
}

#endif
