/* The threshold filter, the cut and the histogram, which all part elements by ranges of their
 * keys. */
#ifndef AKD_SIMD_TOPK_FILTER_H
#define AKD_SIMD_TOPK_FILTER_H

#include "simd/topk/keys.h"

static void mark_range(struct marks *marks, struct candidates batch, struct key_range range,
                       const struct key_order *order) {
    struct key_window window;
    if (window_within(&window, range, *order))
        mark(marks, batch.elements, batch.count, &window);
    else
        *marks = (struct marks){0};
}

INLINE struct candidates batch_at(struct candidates all, size_t at) {
    return (struct candidates){(key_word *)all.elements + at,
                               all.positions ? all.positions + at : NULL,
                               batch_length(all.count, at)};
}

static size_t filter(struct candidates *to, size_t room, const void *elements, size_t count,
                     u32 first_position, u64 limit, const struct key_order *order) {
    struct key_window window;
    if (!window_within(&window, (struct key_range){0, limit}, *order))
        return count;
    size_t at = 0;
    while (at < count && to->count < room) {
        struct candidates batch = batch_at((struct candidates){(void *)elements, NULL, count}, at);
        struct marks marks;
        mark(&marks, batch.elements, batch.count, &window);
        at += marks.occupied ? keep_marked(to, room, &marks, batch, first_position + (u32)at)
                             : batch.count;
    }
    return at;
}

/* Unmarks the ties for which the cut has no room, and uses up those for which it has. */
INLINE void use_ties(struct marks *marks, struct candidates batch, struct cut *cut,
                     const struct key_order *order) {
    struct marks ties;
    mark_range(&ties, batch, (struct key_range){cut->limit, cut->limit}, order);
    for (size_t group = 0; group * GROUP_LENGTH < batch.count; group++)
        marks->groups[group] &= ~ties_beyond(ties.groups[group], cut);
}

static void apply_cut(struct candidates *to, const struct candidates *from, struct cut *cut,
                      const struct key_order *order) {
    struct candidates all = *from;
    to->count = 0;
    for (size_t at = 0; at < all.count && (cut->ties > 0 || cut->limit > 0); at += BATCH_LENGTH) {
        struct marks marks;
        mark_range(&marks, batch_at(all, at), (struct key_range){0, cut->limit - (cut->ties == 0)},
                   order);
        if (cut->ties > 0 && cut->ties != ALL_TIES)
            use_ties(&marks, batch_at(all, at), cut, order);
        keep_marked(to, SIZE_MAX, &marks, batch_at(all, at), (u32)at);
    }
}

/* A key that has changed since it was tested goes to the last bin. */
INLINE void bin_keys(struct histogram *histogram, struct key_range range, const key_word *keys,
                     size_t count) {
    unsigned shift = histogram_shift(range);
    u64 span = range.last - range.first, lowest = span, highest = 0;
    for (size_t at = 0; at < count; at++) {
        u64 distance = keys[at] - range.first < span ? keys[at] - range.first : span;
        histogram->bins[distance >> shift]++;
        lowest = distance < lowest ? distance : lowest;
        highest = distance > highest ? distance : highest;
    }
    histogram_widen(histogram, (struct key_range){range.first + lowest, range.first + highest});
}

static void count_keys(struct histogram *histogram, struct key_range range, struct candidates *kept,
                       const struct candidates *from, const struct key_order *order,
                       void *scratch) {
    struct candidates binned = {(key_word *)kept->elements + kept->count, NULL, 0};
    for (size_t at = 0; at < from->count; at += BATCH_LENGTH) {
        struct candidates batch = batch_at(*from, at);
        struct marks marks;
        if (range.first > 0) {
            mark_range(&marks, batch, (struct key_range){0, range.first - 1}, order);
            histogram->below += marks.count;
        }
        mark_range(&marks, batch, range, order);
        histogram->within += marks.count;
        if (range.first < range.last)
            keep_marked(&binned, SIZE_MAX, &marks, batch, 0);
    }
    if (binned.count == 0)
        return;
    encode_keys(scratch, binned.elements, binned.count, *order);
    bin_keys(histogram, range, scratch, binned.count);
    kept->count += binned.count;
}

#endif
