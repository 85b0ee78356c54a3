/* What a top-k selects from: items, each a tied key with its element's position as its tag. No two
 * of a row are equal, so ties need no more thought, and the k lowest are the winners.
 *
 * A program has KEY_BITS of 32 or 64. Narrower elements lie at the top of 32 bits. */
#ifndef AKD_DEVICE_TOPK_SOURCE_H
#define AKD_DEVICE_TOPK_SOURCE_H

#define WORD_BITS KEY_BITS
#define SORT_TAGGED 1

#include "device/reduce/vectors.h"

#include "device/reduce/rows.h"
#include "device/sort/item.h"
#include "device/topk/arguments.h"

#define LIST_PARAMETERS                                                                        \
    VALUE(struct list_shape, list_shape), BUFFER(struct list_head, heads), BUFFER(word, keys), \
        BUFFER(u32, tags)

/* A row of the input, or its list. */
struct source {
    GLOBAL const u8 *elements;
    GLOBAL const u32 *tags; /* only a list has them */
    i64 stride;
    struct key_ranking ranking;
    u32 bits, length;
    bool is_list;
};

INLINE u32 element_bits(struct topk_job job) {
    return KEY_BITS == 64 ? 64 : job.element_bits;
}

INLINE struct source row_source(struct topk_job job, struct row_set rows, struct row_place place,
                                GLOBAL const u8 *input) {
    struct source source = {input + place.start * (i64)(element_bits(job) / 8),
                            (GLOBAL const u32 *)input,
                            rows.stride,
                            job.ranking,
                            element_bits(job),
                            (u32)place.length,
                            false};
    return source;
}

/* Its elements are keys already. */
INLINE struct source key_source(GLOBAL const word *keys, u32 count) {
    struct key_ranking unchanged = {0, 0, 0, 0, ~(u64)0, 0, 0};
    struct source source = {
        (GLOBAL const u8 *)keys, (GLOBAL const u32 *)keys, 1, unchanged, KEY_BITS, count, false};
    return source;
}

INLINE struct source list_source(GLOBAL const word *keys, GLOBAL const u32 *tags, u32 count) {
    struct source source = key_source(keys, count);
    source.tags = tags;
    source.is_list = true;
    return source;
}

INLINE word source_element(struct source source, u32 at) {
    i64 index = at * source.stride;
    if (KEY_BITS == 64 || source.bits == 32)
        return ((GLOBAL const word *)source.elements)[index];
    return source.bits == 16 ? ((GLOBAL const u16 *)source.elements)[index]
                             : source.elements[index];
}

INLINE word source_key(struct source source, word element) {
    return element_key(source.ranking, source.bits, element);
}

INLINE void lowest_at_width(struct key_ranking ranking, u32 bits, const vector16 *vectors,
                            u32 count, word *lowest) {
    UNROLL
    for (u32 at = 0; at < count; at++)
        lowest[at] = lowest_rough_key(ranking, bits, vectors[at], ~0U);
}

/* Each vector's lowest rough key. Each call has a constant width, so that its shifts fold away. */
INLINE void lowest_in_vectors(struct source source, const vector16 *vectors, u32 count,
                              word *lowest) {
    if (KEY_BITS == 64 || source.bits == 32)
        lowest_at_width(source.ranking, KEY_BITS, vectors, count, lowest);
    else if (source.bits == 16)
        lowest_at_width(source.ranking, 16, vectors, count, lowest);
    else
        lowest_at_width(source.ranking, 8, vectors, count, lowest);
}

INLINE u32 source_tag(struct source source, u32 at) {
    return source.is_list ? source.tags[at] : at;
}

INLINE struct item source_item(struct source source, u32 at) {
    return item_of(source_key(source, source_element(source, at)), source_tag(source, at));
}

/* Whether a threshold takes the item. */
INLINE bool item_within(struct item item, struct item threshold) {
    return !item_before(threshold, item);
}

/* One row's list, to write. */
struct list {
    GLOBAL word *keys;
    GLOBAL u32 *tags;
    struct list_shape shape;
};

INLINE struct list list_of(struct list_shape shape, GLOBAL word *keys, GLOBAL u32 *tags, u64 slot) {
    u64 start = slot * shape.capacity * shape.step;
    struct list list = {keys + start, tags + start, shape};
    return list;
}

/* Drops what does not fit. */
INLINE void list_put(struct list list, u32 at, struct item item) {
    if (at < list.shape.capacity) {
        list.keys[(u64)at * list.shape.step] = item.key;
        list.tags[(u64)at * list.shape.step] = item.tag;
    }
}

/* Whether `count` items passed a threshold that was neither too strict nor too loose. */
INLINE bool holds_winners(struct topk_job job, u32 length, u32 count, u32 capacity) {
    return count >= smaller(job.wanted, length) && count <= capacity;
}

#endif
