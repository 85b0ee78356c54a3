/* A tournament tree over a contiguous row, and how a block builds it. tournament.c has its use.
 *
 * A node stands for NODE_VECTORS vectors of the level below it, and holds their lowest key. Nodes
 * are aligned to memory, so here an element's tag counts from the multiple of 16 bytes at or before
 * its row's start. A node past the row's end has the highest key. */
#ifndef AKD_DEVICE_TOPK_TREE_H
#define AKD_DEVICE_TOPK_TREE_H

#include "device/topk/source.h"

#define TREE_PARAMETERS \
    VALUE(struct tree_shape, shape), BUFFER(word, lower_nodes), BUFFER(word, upper_nodes)

/* The row, or a level of nodes: the source's elements from `begin` on. */
struct tree_level {
    struct source source;
    u32 begin;
    u32 width_bits; /* of the elements in a vector */
};

INLINE struct tree_level row_level(struct source row) {
    u32 size_bits = row.bits == 64 ? 3 : row.bits / 16, skipped = misalignment(row.elements);
    struct tree_level level = {row, skipped >> size_bits, 4 - size_bits};
    level.source.elements -= skipped;
    level.source.length += level.begin;
    level.source.stride = 1;
    return level;
}

INLINE struct tree_level node_level(GLOBAL const word *nodes, u32 count) {
    struct tree_level level = {key_source(nodes, count), 0, KEY_BITS == 64 ? 1 : 2};
    return level;
}

/* Whether all of a vector lies in the level, so that it may be loaded. */
INLINE bool is_whole(struct tree_level level, u32 vector) {
    u32 first = level.begin != 0, end = larger(level.source.length >> level.width_bits, first);
    return vector - first < end - first;
}

INLINE vector16 level_vector(struct tree_level level, u32 vector) {
    return load_vector((GLOBAL const vector16 *)level.source.elements + vector);
}

/* What a block reads of a row at once. */
#define TILE_VECTORS (TILE_LOADS * THREADS)
#define TILE_NODES (TILE_VECTORS / NODE_VECTORS)

/* A thread's share of a tile. */
struct tile_share {
    vector16 vectors[TILE_LOADS];
};

/* Each vector's lowest rough key. The padding puts the nodes in different banks. */
struct tile_keys {
    word keys[TILE_NODES][NODE_VECTORS + 1];
};

INLINE struct tile_share load_tile(struct tree_level row, u32 tile) {
    struct tile_share share;
    UNROLL
    for (u32 turn = 0; turn < TILE_LOADS; turn++) {
        u32 vector = tile * TILE_VECTORS + striped(turn);
        share.vectors[turn].as_u64[0] = share.vectors[turn].as_u64[1] = 0;
        if (is_whole(row, vector))
            share.vectors[turn] = level_vector(row, vector);
    }
    return share;
}

INLINE word lowest_at_edge(struct tree_level row, u32 vector) {
    u32 end = smaller((vector + 1) << row.width_bits, row.source.length);
    word lowest = WORD_MAX;
    NO_UNROLL
    for (u32 at = larger(vector << row.width_bits, row.begin); at < end; at++)
        lowest = lower_word(lowest, element_rough_key(row.source.ranking, row.source.bits,
                                                      source_element(row.source, at)));
    return lowest;
}

INLINE void put_tile_keys(SHARED struct tile_keys *keys, struct tree_level row, u32 tile,
                          struct tile_share share) {
    const u32 step = THREADS / NODE_VECTORS;
    u32 node = thread_index() / NODE_VECTORS, child = thread_index() % NODE_VECTORS;
    u32 first = tile * TILE_VECTORS + thread_index();
    word lowest[TILE_LOADS];
    lowest_in_vectors(row.source, share.vectors, TILE_LOADS, lowest);
    UNROLL
    for (u32 turn = 0; turn < TILE_LOADS; turn++)
        (keys->keys + node)[turn * step][child] = lowest[turn];
    if (is_whole(row, first) && is_whole(row, first + (TILE_LOADS - 1) * THREADS))
        return;
    UNROLL
    for (u32 turn = 0; turn < TILE_LOADS; turn++)
        if (!is_whole(row, first + turn * THREADS))
            (keys->keys + node)[turn * step][child] = WORD_MAX;
    /* Only the row's first and last vectors can be part full. */
    NO_UNROLL
    for (u32 side = 0; side < 2; side++) {
        u32 vector = side ? row.source.length >> row.width_bits : 0, ahead = vector - first;
        if (ahead < TILE_VECTORS && ahead % THREADS == 0 && !is_whole(row, vector))
            keys->keys[node + ahead / NODE_VECTORS][child] = lowest_at_edge(row, vector);
    }
}

INLINE word lowest_of(SHARED const word *keys, u32 count) {
    word lowest = WORD_MAX;
    UNROLL
    for (u32 at = 0; at < count; at++)
        lowest = lower_word(lowest, keys[at]);
    return lowest;
}

/* A barrier must lie between this and put_tile_keys(). */
INLINE word node_key(SHARED const struct tile_keys *keys, struct tree_level row, u32 node) {
    return tied_key(row.source.ranking, lowest_of(keys->keys[node], NODE_VECTORS));
}

#endif
