/* The second kernel of a level. A block reads a tile, groups its items by bucket, and writes it out
 * in one piece, with each group's start in the table. It needs nothing from any other block.
 *
 * An item finds its bucket on the segment's mapping, or else in a search tree of its splitters. */
#ifndef AKD_DEVICE_SORT_SPLIT_H
#define AKD_DEVICE_SORT_SPLIT_H

#include "device/sort/bins.h"
#include "device/sort/sample.h"

#define SEARCHES (SORT_ITEMS < 8 ? SORT_ITEMS : 8) /* that a thread runs side by side */

enum {
    ROOT = 2
};

struct split_space {
    struct piece_map map;
    struct sort_bins bins;
    /* Node n has children 2n - 1 and 2n, so the upper levels are free of bank conflicts. */
    item_key tree_keys[MOST_BUCKETS + 1];
    u32 tree_tags[MOST_BUCKETS + 1];
    struct sort_segment segment;
    struct sort_tile tile;
};

INLINE void load_tree(SHARED struct split_space *shared,
                      GLOBAL const struct sort_bound *splitters) {
    /* From the last thread down, since the first ones have pieces to map. */
    u32 node = ROOT + THREADS - 1 - thread_index(), depth = shared->segment.depth;
    if (node > 1U << depth)
        return;
    u32 above = 31 - leading_zeros(node - 1);
    u32 bucket = (2 * (node - (1U << above)) - 1) << (depth - 1 - above);
    struct sort_bound bound = {KEY_MAX, ~0U};
    if (bucket < shared->segment.fanout)
        bound = splitters[shared->segment.first_bucket + bucket];
    shared->tree_keys[node] = (item_key)bound.key;
    shared->tree_tags[node] = (u32)bound.tag;
}

/*  Items that have no tags take `drawn_tag`. */
INLINE void search_tree(SHARED const struct split_space *shared, const struct item *items,
                        bool by_tag, u32 drawn_tag, u32 *buckets) {
    u32 depth = shared->segment.depth, last = shared->segment.fanout - 1;
    UNROLL
    for (u32 turn = 0; turn < SEARCHES; turn++)
        buckets[turn] = ROOT;
    NO_UNROLL
    for (u32 step = 0; step < depth; step++) {
        UNROLL
        for (u32 turn = 0; turn < SEARCHES; turn++) {
            u32 node = buckets[turn];
            item_key key = shared->tree_keys[node];
            struct item item = item_of(items[turn].key, SORT_TAGGED ? items[turn].tag : drawn_tag);
            bool before = by_tag ? item_before_by_tag(item, item_of(key, shared->tree_tags[node]))
                                 : item.key < key;
            buckets[turn] = 2 * node - (before ? 1 : 0);
        }
    }
    UNROLL
    for (u32 turn = 0; turn < SEARCHES; turn++)
        buckets[turn] = smaller(buckets[turn] - 1 - (1U << depth), last);
}

INLINE void find_buckets(SHARED const struct split_space *shared, const struct item *items,
                         u32 seed, u32 *buckets) {
    if (shared->segment.depth == 0) {
        struct sort_mapping mapping = shared->segment.mapping;

        UNROLL
        for (u32 turn = 0; turn < SEARCHES; turn++)
            buckets[turn] = mapped_bin_of_key(mapping, items[turn].key);
    } else if (shared->segment.has_heavy_keys) {
        search_tree(shared, items, true, scramble(seed) + thread_index() * GOLDEN_STEP, buckets);
    } else {
        search_tree(shared, items, false, 0, buckets);
    }
}

/* A bucket has `copies` bins, and neighbouring threads use different ones, in different banks.
 * Padding goes to one more bucket. */
INLINE void count_items(SHARED struct split_space *shared, const struct item *items, u32 count,
                        u32 copies, u32 seed, struct item_bins *item_bins) {
    u32 fanout = shared->segment.fanout, copy = thread_index() & (copies - 1);
    UNROLL
    for (u32 first = 0; first < SORT_ITEMS; first += SEARCHES) {
        u32 buckets[SEARCHES];
        find_buckets(shared, items + first, seed + first, buckets);
        UNROLL
        for (u32 at = 0; at < SEARCHES; at++) {
            u32 bucket = owns_item(first + at, count) ? buckets[at] : fanout;
            count_item(&shared->bins, item_bins, first + at, bucket * copies + copy);
        }
    }
}

/* `window` is the tile's place in its segment. */
INLINE void map_tile(SHARED struct split_space *shared, struct sort_extent window,
                     GLOBAL const u16 *table, GLOBAL const u32 *ranks) {
    struct sort_pieces pieces = shared->segment.pieces;
    NO_UNROLL
    for (u32 number = shared->tile.first_piece + thread_index(); number <= shared->tile.last_piece;
         number += THREADS) {
        struct sort_extent piece = piece_of(table, pieces, number);
        u32 rank = ranks[pieces.column + number], begin = larger(rank, window.begin);
        map_piece(&shared->map, begin - window.begin,
                  smaller(rank + piece.count - window.begin, window.count),
                  piece_source(pieces, number, piece) + begin - rank);
    }
}

INLINE void read_tile(struct sort_job job, GLOBAL const key_word *input, i64 row,
                      struct sort_extent window, struct item *items) {
    GLOBAL const u8 *element =
        (GLOBAL const u8 *)(input + row +
                            (i64)(window.begin + own_position(0)) * job.strides.position);
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
        items[turn] = item_of(owns_item(turn, window.count) ? *(GLOBAL const key_word *)element : 0,
                              window.begin + own_position(turn));
        element += 32 * job.strides.position * (i64)sizeof(key_word);
    }
    encode_items(job, items, SORT_ITEMS);
}

INLINE void write_tile(SHARED const struct sort_space *space, u32 count, struct planes to) {
    if (stretch_start() >= count)
        return;
    struct planes own = planes_from(to.keys, to.tags, own_position(0));
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
        struct item item = slot_get(space, own_slot(turn));
        if (owns_item(turn, count))
            planes_put(own, turn * 32, item);
    }
}

/* `table`, `keys` and `tags` come from the level before. */
KERNEL(split_tiles, struct split_space, VALUE(struct sort_job, job),
       VALUE(struct sort_level, level), BUFFER(const key_word, input),
       BUFFER(const struct sort_tile, tiles), BUFFER(const struct sort_segment, segments),
       BUFFER(const struct sort_bound, splitters), BUFFER(const u16, table),
       BUFFER(const u32, ranks), BUFFER(key_word, keys), BUFFER(u32, tags), BUFFER(u16, new_table),
       BUFFER(key_word, new_keys), BUFFER(u32, new_tags)) {
    SHARED const struct sort_segment *segment = &shared->segment;
    if (thread_index() == 0) {
        struct sort_tile tile = tiles[block_index()];
        shared->tile = tile;
        if (tile.exists) {
            shared->segment = segments[tile.segment];
            shared->map.row = planes_from(keys, tags, level.is_first ? 0 : segment->row.plane);
        }
    }
    clear_bins(&shared->bins);
    clear_map(&shared->map);
    block_barrier();
    if (!shared->tile.exists)
        return;

    u32 number = block_index() - (u32)segment->first_tile, begin = number * SORT_CAPACITY;
    struct sort_extent window = {begin, smaller(segment->count - begin, SORT_CAPACITY)};
    bool has_items = stretch_start() < window.count;
    struct item items[SORT_ITEMS];
    load_tree(shared, splitters);
    if (!level.is_first)
        map_tile(shared, window, table, ranks);
    else if (has_items)
        read_tile(job, input, segment->row.input, window, items);
    block_barrier();

    u32 copies = BIN_COUNT >> (32 - leading_zeros(segment->fanout));
    struct item_bins item_bins;
    if (has_items) {
        if (!level.is_first)
            gather_items(&shared->map, window.count, items);
        count_items(shared, items, window.count, copies, level.seed + block_index(), &item_bins);
    }
    fill_bins(&shared->bins, &shared->map.stage.space, items, &item_bins, window.count);
    block_barrier();
    GLOBAL u16 *entries = new_table + segment->first_tile * (level.fanout + 1) + number;
    NO_UNROLL
    for (u32 bucket = thread_index(); bucket <= segment->fanout; bucket += THREADS)
        entries[(u64)bucket * segment->tiles] =
            (u16)(bucket ? shared->bins.counters[bucket * copies - 1] : 0);
    write_tile(&shared->map.stage.space, window.count,
               planes_from(new_keys, new_tags, segment->row.plane + segment->begin + begin));
}

#endif
