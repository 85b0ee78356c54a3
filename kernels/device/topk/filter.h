/* The threshold filter: finds the items of a source that lie within a threshold.
 *
 * Most elements cost only a rough key (see ranking.h) and one comparison. The few that pass are
 * then compared exactly. Before including this, define `item_sink` and
 * `void sink_add(item_sink, struct item)`, which is called by threads one by one. */
#ifndef AKD_DEVICE_TOPK_FILTER_H
#define AKD_DEVICE_TOPK_FILTER_H

#include "device/topk/source.h"

/* What each thread has in flight: with half a multiprocessor's threads, 64 KB of vectors. */
#define FILTER_LOADS 4

struct filter {
    struct source source;
    item_sink sink;
    struct item threshold;
    u32 member, members; /* of the threads that share the work */
};

INLINE void filter_element(struct filter filter, word element, u32 at) {
    word key = source_key(filter.source, element);
    if (key > filter.threshold.key)
        return;
    struct item item = item_of(key, source_tag(filter.source, at));
    if (item_within(item, filter.threshold))
        sink_add(filter.sink, item);
}

INLINE void filter_elements(struct filter filter, u32 begin, u32 end) {
    NO_UNROLL
    for (u64 next = (u64)begin + filter.member; next < end;) {
        word elements[FILTER_LOADS];
        UNROLL
        for (u32 turn = 0; turn < FILTER_LOADS; turn++) {
            u64 at = next + (u64)turn * filter.members;
            elements[turn] = at < end ? source_element(filter.source, (u32)at) : 0;
        }
        UNROLL
        for (u32 turn = 0; turn < FILTER_LOADS; turn++, next += filter.members)
            if (next < end)
                filter_element(filter, elements[turn], (u32)next);
    }
}

INLINE void filter_vector(struct filter filter, vector16 vector, u32 first, word bound) {
    struct source source = filter.source;
    /* Each call has a constant width, so that its shifts and masks fold away. */
    u32 matches = KEY_BITS == 64 || source.bits == 32
                      ? rough_matches(source.ranking, KEY_BITS, vector, bound)
                  : source.bits == 16 ? rough_matches(source.ranking, 16, vector, bound)
                                      : rough_matches(source.ranking, 8, vector, bound);
    NO_UNROLL
    while (matches) {
        u32 at = 31 - leading_zeros(matches);
        matches ^= 1U << at;
        filter_element(filter, vector_element(vector, source.bits, at), first + at);
    }
}

/* Takes `count` aligned vectors of `width` elements, from element `begin`. */
INLINE void filter_vectors(struct filter filter, u32 begin, u32 count, u32 width) {
    struct source source = filter.source;
    GLOBAL const vector16 *vectors =
        (GLOBAL const vector16 *)(source.elements + (u64)begin * (source.bits / 8));
    /* Past the threshold's own position, its key loses, so a row of ties is as quick as any. */
    u32 last_tie = source.is_list || filter.threshold.key == 0 ? ~0U : filter.threshold.tag;
    word with_ties = rough_bound(source.ranking, filter.threshold.key);
    word without_ties = rough_bound(source.ranking, filter.threshold.key - 1);
    NO_UNROLL
    for (u32 next = filter.member; next < count;) {
        vector16 batch[FILTER_LOADS];
        UNROLL
        for (u32 turn = 0; turn < FILTER_LOADS; turn++)
            if (next + turn * filter.members < count)
                batch[turn] = load_vector(vectors + (next + turn * filter.members));
        UNROLL
        for (u32 turn = 0; turn < FILTER_LOADS; turn++, next += filter.members) {
            u32 first = begin + next * width;
            if (next < count)
                filter_vector(filter, batch[turn], first,
                              first > last_tie ? without_ties : with_ties);
        }
    }
}

INLINE void filter_source(struct filter filter) {
    u32 size_bits = 28 - leading_zeros(filter.source.bits), width = 16U >> size_bits;
    u32 length = filter.source.length, head = length;
    if (filter.source.stride == 1)
        head = smaller((16 - misalignment(filter.source.elements)) % 16 >> size_bits, length);
    u32 vectors = (length - head) >> (4 - size_bits);
    filter_vectors(filter, head, vectors, width);
    NO_UNROLL
    for (u32 side = 0; side < 2; side++)
        filter_elements(filter, side ? head + vectors * width : 0, side ? length : head);
}

#endif
