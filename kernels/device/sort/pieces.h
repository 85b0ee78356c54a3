/* Reads a bucket, which lies in pieces: one in each tile of the segment that it was split from. */
#ifndef AKD_DEVICE_SORT_PIECES_H
#define AKD_DEVICE_SORT_PIECES_H

#include "device/sort/arguments.h"
#include "device/sort/item.h"

#define MOST_BUCKETS (SORT_CAPACITY / SORT_LEAST_PIECE)

/* Items in global memory. */
struct planes {
    GLOBAL key_word *keys;
    GLOBAL u32 *tags;
};

INLINE struct planes planes_from(GLOBAL key_word *keys, GLOBAL u32 *tags, u64 start) {
    struct planes planes = {keys + start, SORT_TAGGED ? tags + start : tags};
    return planes;
}

INLINE struct item planes_get(struct planes planes, u32 at) {
    return item_of(planes.keys[at], SORT_TAGGED ? planes.tags[at] : 0);
}

INLINE void planes_put(struct planes planes, u32 at, struct item item) {
    planes.keys[at] = (key_word)item.key;
    if (SORT_TAGGED)
        planes.tags[at] = item.tag;
}

/* An item as it is sorted, from one in the planes. Where values are carried, that has
 * an element's own bits and its value, and the order of reading breaks ties. */
INLINE struct item sorted_form(struct key_order order, struct item read, u32 rank) {
    return SORT_CARRIES ? item_of(key_encode_tied((key_word)read.key, order), rank) : read;
}

/* Some positions in a row. */
struct sort_extent {
    u32 begin, count;
};

/* A level's table has, for each tile, where each bucket starts and where the last one ends. The
 * next level reads one bucket's entries from many tiles, but pack_buckets reads whole tiles'
 * entries. */
INLINE struct sort_pieces pieces_of(SHARED const struct sort_segment *segment,
                                    struct sort_level level, u32 first_bucket, u32 buckets) {
    u32 to_bucket = level.is_last ? 1 : segment->tiles;
    struct sort_pieces pieces = {segment->first_tile * (level.fanout + 1) +
                                     (u64)first_bucket * to_bucket,
                                 buckets * to_bucket, level.is_last ? segment->fanout + 1 : 1,
                                 segment->tiles, segment->begin};
    return pieces;
}

/* Within its tile. Past the last tile, it is empty. */
INLINE struct sort_extent piece_of(GLOBAL const u16 *table, struct sort_pieces pieces, u32 tile) {
    struct sort_extent piece = {0, 0};
    if (tile < pieces.tiles) {
        GLOBAL const u16 *start = table + pieces.start_entry + tile * pieces.to_next;
        piece.begin = *start;
        piece.count = start[pieces.to_end] - piece.begin;
    }
    return piece;
}

/* Where a piece starts in the row. */
INLINE u32 piece_source(struct sort_pieces pieces, u32 tile, struct sort_extent piece) {
    return pieces.origin + tile * SORT_CAPACITY + piece.begin;
}

/* Tells how far each of a block's positions is from its item's in the row. That distance changes
 * only at the head of a piece. */
struct __attribute__((aligned(16))) piece_map {
    u32 heads[SORT_CAPACITY / 32]; /* a bit for each position */
    union {
        /* For each word of heads: before them all, and then at each. */
        u32 distances[SORT_CAPACITY / 32][33];
        struct sort_space space; /* once the items have been read */
    } stage;
    /* Were these in registers, a compiler would add the row's start to every item's index again. */
    struct planes row;
};

/* A barrier must follow. */
INLINE void clear_map(SHARED struct piece_map *map) {
    if (thread_index() < SORT_CAPACITY / 32)
        map->heads[thread_index()] = 0;
}

/* The block's positions from `begin` to `end` take the row's from `source`. A barrier must follow.
 */
INLINE void map_piece(SHARED struct piece_map *map, u32 begin, u32 end, u32 source) {
    if (begin == end)
        return;
    shared_or(&map->heads[begin / 32], 1U << begin % 32);
    map->stage.distances[begin / 32][1 + begin % 32] = source - begin;
    NO_UNROLL
    for (u32 word = begin / 32 + 1; word <= (end - 1) / 32; word++)
        map->stage.distances[word][0] = source - begin;
}

/* Where one of this thread's items lies in the row. */
INLINE u32 mapped_source(SHARED const struct piece_map *map, u32 turn) {
    u32 first = stretch_start() / 32, up_to_own = (2U << thread_index() % 32) - 1;
    u32 heads = (map->heads + first)[turn] & up_to_own;
    return own_position(turn) + (map->stage.distances + first)[turn][32 - leading_zeros(heads)];
}

/* Reads this thread's items, and pads them with item_last. Carried values are left until the items
 * have been counted, when there are registers for them. */
INLINE void gather_items(SHARED const struct piece_map *map, u32 count, struct item *items) {
    struct planes row = map->row;
    u32 sources[SORT_ITEMS];
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++)
        sources[turn] = mapped_source(map, turn);
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
        items[turn] = item_last();
        if (owns_item(turn, count))
            items[turn] =
                SORT_CARRIES ? item_of(row.keys[sources[turn]], 0) : planes_get(row, sources[turn]);
    }
}

#endif
