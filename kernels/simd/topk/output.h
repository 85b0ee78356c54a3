/* Writes winners where a `struct destination` says. */
#ifndef AKD_SIMD_OUTPUT_H
#define AKD_SIMD_OUTPUT_H

#include "simd/topk/window.h"

/* The usual case, which gets a loop of its own. */
INLINE bool is_plain(const struct destination *to) {
    return to->step == 1 && !to->ids && to->index_size == sizeof(i64);
}

INLINE void write_item(const struct destination *restrict to, i64 item, key_word element, i64 index,
                       bool plain) {
    ((key_word *)to->values)[item] = element;
    if (plain || to->index_size == sizeof(i64))
        ((i64 *)to->indices)[item] = index;
    else
        ((u32 *)to->indices)[item] = (u32)index;
}

INLINE void write_listed(const struct destination *restrict to, const key_word *elements,
                         const u32 *positions, const u32 *ranking, size_t count, bool plain) {
    for (size_t rank = 0; rank < count; rank++) {
        size_t at = ranking ? ranking[rank] : rank;
        i64 position = positions ? positions[at] : (i64)at;
        i64 index =
            !plain && to->ids ? to->ids[position * to->id_step] : to->first_index + position;
        write_item(to, (i64)rank * (plain ? 1 : to->step), elements[at], index, plain);
    }
}

static void write_values(const struct destination *restrict to, const struct candidates *from) {
    key_word *values = (key_word *)to->values;
    const key_word *elements = from->elements;
    size_t at = 0, count = from->count;
    for (; to->step == 1 && at + VEC_LANES <= count; at += VEC_LANES) {
        prefetch_to_read(values + at, STREAM_PREFETCH_BYTES);
        vec_store(values + at, vec_load(elements + at));
    }
    for (; at < count; at++)
        values[(i64)at * to->step] = elements[at];
}

INLINE void write_indices(i64 *restrict to, i64 first_index, const u32 *positions, size_t count) {
    size_t at = 0;
    for (; at + 8 <= count; at += 8) {
        prefetch_to_read(to + at, STREAM_PREFETCH_BYTES);
        for (size_t item = 0; item < 8; item++)
            to[at + item] = first_index + positions[at + item];
    }
    for (; at < count; at++)
        to[at] = first_index + positions[at];
}

static void write_winners(const struct destination *restrict to, const struct candidates *from,
                          const u32 *ranking, size_t count) {
    if (!is_plain(to)) {
        write_listed(to, from->elements, from->positions, ranking, count, false);
    } else if (ranking || !from->positions) {
        write_listed(to, from->elements, from->positions, ranking, count, true);
    } else {
        write_values(to, &(struct candidates){from->elements, NULL, count});
        write_indices((i64 *)to->indices, to->first_index, from->positions, count);
    }
}

static bool ties_may_differ(const void *elements, size_t count, const struct key_order *order) {
    key_word infinity = (key_word)order->infinity;
    key_word usual_nan = (key_word)(infinity | infinity >> 1), unusual = 0;
    for (size_t at = 0; infinity && at < count; at++) {
        key_word bits = ((const key_word *)elements)[at];
        bool is_nan = (signed_word)(bits & ~KEY_SIGN) > (signed_word)infinity;
        unusual |= (key_word)((bits == KEY_SIGN) | (is_nan & (bits != usual_nan)));
    }
    for (size_t at = 0; KEY_BITS == 8 && order->is_bool && at < count; at++)
        unusual |= ((const key_word *)elements)[at] >> 1;
    return unusual;
}

#endif
