/* The sample sort's scatter. A block reads a tile, groups its items by bucket, and writes it out in
 * one piece, with each group's start in the table. It needs nothing from any other block.
 *
 * An item finds its bucket by the segment's linear mapping or curve, or else in a search tree of
 * its splitters, without branches (Sanders and Winkel, "Super Scalar Sample Sort", 2004). */
#ifndef AKD_DEVICE_SORT_SPLIT_H
#define AKD_DEVICE_SORT_SPLIT_H

#include "device/sort/bins.h"
#include "device/sort/curve.h"
#include "device/sort/operands.h"
#include "device/sort/pieces.h"
#if SORT_CARRIES
#include "device/sort/stable_bins.h"
#endif

#define SEARCHES 4 /* that a thread runs side by side */

enum {
    ROOT = 2,
    NODE_BYTES = sizeof(item_key)
};

/* Node n has children 2n - 1 and 2n, so the upper levels are free of bank conflicts. */
struct splitter_tree {
    item_key keys[MOST_BUCKETS + 1];
    u32 tags[(MOST_BUCKETS + 1) * NODE_BYTES / 4];
};

struct split_space {
    struct piece_map map;
    struct sort_bins bins;
    union {
        struct splitter_tree tree;
        u32 cells[CURVE_CELLS];
    } by;
    struct sort_segment segment;
    struct sort_tile tile;
};

INLINE void load_curve(SHARED struct split_space *shared, GLOBAL const u32 *curves) {
    curves += (u64)(shared->tile.owner - 1) * CURVE_CELLS;
    UNROLL
    for (u32 turn = 0; turn < CELLS_PER_THREAD; turn++)
        shared->by.cells[striped(turn)] = curves[striped(turn)];
}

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
    shared->by.tree.keys[node] = (item_key)bound.key;
    shared->by.tree.tags[node * NODE_BYTES / 4] = (u32)bound.tag;
}

/* Items that have no tags take `drawn_tag`. */
INLINE void search_tree(SHARED const struct split_space *shared, const struct item *items,
                        bool by_tag, u32 drawn_tag, u32 *buckets) {
    u32 depth = shared->segment.depth, last = shared->segment.fanout - 1;
    UNROLL
    for (u32 turn = 0; turn < SEARCHES; turn++)
        buckets[turn] = ROOT * NODE_BYTES;
    NO_UNROLL
    for (u32 step = 0; step < depth; step++) {
        UNROLL
        for (u32 turn = 0; turn < SEARCHES; turn++) {
            u32 node = buckets[turn];
            item_key key = *AT_BYTE(const item_key, shared->by.tree.keys, node);
            struct item item = item_of(items[turn].key, SORT_TAGGED ? items[turn].tag : drawn_tag);
            bool before = item.key < key;
            if (by_tag)
                before = item_before_by_tag(
                    item, item_of(key, *AT_BYTE(const u32, shared->by.tree.tags, node)));
            buckets[turn] = 2 * node - (before ? NODE_BYTES : 0);
        }
    }
    UNROLL
    for (u32 turn = 0; turn < SEARCHES; turn++)
        buckets[turn] = smaller(buckets[turn] / NODE_BYTES - 1 - (1U << depth), last);
}

INLINE void find_buckets(SHARED const struct split_space *shared, enum sort_method method,
                         struct sort_mapping mapping, const struct item *items, u32 seed,
                         u32 *buckets) {
    if (method == SORT_BY_TREE || method == SORT_BY_TAGGED_TREE) {
        search_tree(shared, items, method == SORT_BY_TAGGED_TREE,
                    sort_scramble(seed) + thread_index() * SORT_GOLDEN_STEP, buckets);
        return;
    }
    UNROLL
    for (u32 turn = 0; turn < SEARCHES; turn++)
        buckets[turn] = method == SORT_BY_CURVE
                            ? curved_bucket(shared->by.cells, mapping, items[turn].key)
                            : mapped_bin(mapping, items[turn].key);
}

/* A bucket has several bins, and neighbouring threads use different ones, in different banks. */
INLINE u32 bins_per_bucket(SHARED const struct split_space *shared) {
    return BIN_COUNT >> shared->segment.depth;
}

INLINE u32 bin_of_bucket(u32 turn, u32 count, u32 bucket, u32 copies, u32 fanout) {
#if SORT_CARRIES
    (void)copies;
    return stable_bin(warp_index(), owns_item(turn, count) ? bucket : fanout - 1);
#else
    (void)fanout;
    return bin_or_padding(turn, count, bucket * copies + (thread_index() & (copies - 1)));
#endif
}

/* Where the bucket ends in the tile, once that is filled. */
INLINE u32 bucket_end(SHARED const struct split_space *shared, u32 bucket, u32 count) {
#if SORT_CARRIES
    return smaller(shared->bins.counters[stable_bin(WARPS - 1, bucket)], count);
#else
    (void)count;
    return shared->bins.counters[(bucket + 1) * bins_per_bucket(shared) - 1];
#endif
}

INLINE void count_by(SHARED struct split_space *shared, enum sort_method method,
                     const struct item *items, u32 count, u32 seed, struct item_bins *item_bins) {
    struct sort_mapping mapping = shared->segment.mapping;
    u32 copies = bins_per_bucket(shared), fanout = shared->segment.fanout;
    UNROLL
    for (u32 first = 0; first < SORT_ITEMS; first += SEARCHES) {
        u32 buckets[SEARCHES];
        find_buckets(shared, method, mapping, items + first, seed + first, buckets);
        UNROLL
        for (u32 at = 0; at < SEARCHES; at++)
            count_item(&shared->bins, item_bins, first + at,
                       bin_of_bucket(first + at, count, buckets[at], copies, fanout));
    }
}

/* `window` is the tile's place in its segment. Each method is compiled apart, so that a thread
 * branches once for all its items. */
INLINE void count_items(SHARED struct split_space *shared, struct key_order order,
                        const struct item *read, struct sort_extent window, u32 seed,
                        struct item_bins *item_bins) {
    struct item items[SORT_ITEMS];
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++)
        items[turn] = sorted_form(order, read[turn], window.begin + own_position(turn));
    u32 method = shared->segment.method;
    if (method == SORT_BY_MAPPING)
        count_by(shared, SORT_BY_MAPPING, items, window.count, seed, item_bins);
    else if (method == SORT_BY_CURVE)
        count_by(shared, SORT_BY_CURVE, items, window.count, seed, item_bins);
    else if (method == SORT_BY_TREE)
        count_by(shared, SORT_BY_TREE, items, window.count, seed, item_bins);
    else
        count_by(shared, SORT_BY_TAGGED_TREE, items, window.count, seed, item_bins);
}

/* The tile's first piece may have started in the tile before, and its last may end in the next. */
INLINE void map_tile(SHARED struct split_space *shared, u32 count, GLOBAL const u16 *table,
                     GLOBAL const u16 *offsets) {
    struct sort_tile tile = shared->tile;
    NO_UNROLL
    for (u32 number = tile.first_piece + thread_index(); number <= tile.last_piece;
         number += THREADS) {
        struct sort_pieces pieces = shared->segment.pieces;
        struct sort_extent piece = piece_of(table, pieces, number);
        u32 begin = offsets[pieces.start_entry + number], skipped = 0;
        if (number == tile.first_piece) {
            skipped = (SORT_CAPACITY - begin) % SORT_CAPACITY;
            begin = 0;
        }
        map_piece(&shared->map, begin, smaller(begin + piece.count - skipped, count),
                  piece_source(pieces, number, piece) + skipped);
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
    if (!SORT_CARRIES)
        encode_items(job, items, SORT_ITEMS);
}

/* Gives this thread's items their values: from the payload at the first level, and else as mapped.
 */
INLINE void read_values(SHARED const struct split_space *shared, bool is_first,
                        GLOBAL const u32 *payload, struct sort_extent window, struct item *items) {
    if (is_first) {
        payload += shared->segment.row.output + window.begin + own_position(0);
        UNROLL
        for (u32 turn = 0; turn < SORT_ITEMS; turn++)
            items[turn].tag = owns_item(turn, window.count) ? payload[turn * 32] : 0;
        return;
    }
    GLOBAL const u32 *values = shared->map.row.tags;
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
        u32 source = mapped_source(&shared->map, turn);
        items[turn].tag = owns_item(turn, window.count) ? values[source] : 0;
    }
}

/* The tile starts at `start` in the planes. */
INLINE void write_tile(SHARED const struct sort_space *space, u32 count, struct planes to,
                       u64 start) {
    if (stretch_start() >= count)
        return;
    struct item items[SORT_ITEMS];
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++)
        items[turn] = slot_get(space, own_slot(turn));
    bool lags = lags_a_turn(start + own_position(0)) && owns_item(SORT_ITEMS - 1, count);
    struct planes own = planes_from(to.keys, to.tags, start + own_position(0));
    struct planes later = planes_from(own.keys, own.tags, lags ? 0 : 32);
    if (owns_item(0, count))
        planes_put(own, lags ? (SORT_ITEMS - 1) * 32 : 0,
                   item_select(lags, items[SORT_ITEMS - 1], items[0]));
    UNROLL
    for (u32 turn = 1; turn < SORT_ITEMS; turn++)
        if (owns_item(turn, count))
            planes_put(later, (turn - 1) * 32, item_select(lags, items[turn - 1], items[turn]));
}

INLINE struct sort_extent tile_window(SHARED const struct sort_segment *segment, u32 tile) {
    u32 begin = (tile - (u32)segment->first_tile) * SORT_CAPACITY;
    struct sort_extent window = {begin, smaller(segment->count - begin, SORT_CAPACITY)};
    return window;
}

/* `table`, `keys` and `tags` come from the level before. */
KERNEL(split_tiles, struct split_space, VALUE(struct sort_job, job),
       VALUE(struct sort_level, level), BUFFER(const key_word, input), BUFFER(const u32, payload),
       BUFFER(const struct sort_tile, tiles), BUFFER(const struct sort_segment, segments),
       BUFFER(const struct sort_bound, splitters), BUFFER(const u32, curves),
       BUFFER(const u16, table), BUFFER(const u16, offsets), BUFFER(key_word, keys),
       BUFFER(u32, tags), BUFFER(u16, new_table), BUFFER(key_word, new_keys),
       BUFFER(u32, new_tags)) {
    SHARED const struct sort_segment *segment = &shared->segment;
    if (thread_index() == 0) {
        struct sort_tile tile = tiles[block_index()];
        shared->tile = tile;
        if (tile.owner) {
            shared->segment = segments[tile.owner - 1];
            shared->map.row = planes_from(keys, tags, level.is_first ? 0 : segment->row.plane);
        }
    }
    clear_bins(&shared->bins);
    clear_map(&shared->map);
    block_barrier();
    if (!shared->tile.owner)
        return;

    struct sort_extent window = tile_window(segment, block_index());
    bool has_items = SORT_CARRIES || stretch_start() < window.count;
    struct item items[SORT_ITEMS];
    if (!level.is_first)
        map_tile(shared, window.count, table, offsets);
    else if (has_items)
        read_tile(job, input, segment->row.input, window, items);
    if (segment->method == SORT_BY_CURVE)
        load_curve(shared, curves);
    else if (segment->method != SORT_BY_MAPPING)
        load_tree(shared, splitters);
    block_barrier();

    struct item_bins item_bins;
    if (has_items) {
        if (!level.is_first)
            gather_items(&shared->map, window.count, items);
        count_items(shared, job.order, items, window, level.seed + block_index(), &item_bins);
    }
#if SORT_CARRIES
    read_values(shared, level.is_first, payload, window, items);
    fill_stable_bins(&shared->bins, &shared->map.stage.space, items, &item_bins);
#else
    (void)payload;
    fill_bins(&shared->bins, &shared->map.stage.space, items, &item_bins, window.count);
#endif
    block_barrier();

    window = tile_window(segment, block_index()); /* no register was free to keep it */
    struct sort_pieces pieces = pieces_of(segment, level, 0, 1);
    GLOBAL u16 *entries =
        new_table + pieces.start_entry + window.begin / SORT_CAPACITY * pieces.to_next;
    NO_UNROLL
    for (u32 bucket = thread_index(); bucket <= segment->fanout; bucket += THREADS)
        entries[bucket * pieces.to_end] =
            (u16)(bucket ? bucket_end(shared, bucket - 1, window.count) : 0);
    struct planes to = {new_keys, new_tags};
    write_tile(&shared->map.stage.space, window.count, to,
               segment->row.plane + segment->begin + window.begin);
}

#endif
