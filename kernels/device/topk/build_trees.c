/* Builds the tournament trees of rows that many blocks share. tournament.c has the algorithm. */
#include "device/topk/tree.h"

struct tree_tile {
    struct tile_keys keys;
    word nodes[TILE_NODES];
};

/* A block reads one tile of a row, and writes the tournament tree's nodes above it. */
KERNEL(build_trees, struct tree_tile, ROW_PARAMETERS, VALUE(struct topk_job, job),
       BUFFER(const u8, input), TREE_PARAMETERS) {
    const u32 upper_per_tile = TILE_NODES / NODE_KEYS(KEY_BITS);
    u32 tile = block_index();
    struct row_place place = {0, rows.length, 0, 0, 0, 0};
    /* One row needs no division before its first load. */
    if (rows.count > 1 || rows.is_ragged) {
        u32 tiles = shape.lower_count / TILE_NODES;
        tile = block_index() % tiles;
        place = row_find(rows, offsets, row_list, block_index() / tiles);
    }
    struct tree_level row = row_level(row_source(job, rows, place, input));
    put_tile_keys(&shared->keys, row, tile, load_tile(row, tile));
    block_barrier();
    if (thread_index() < TILE_NODES) {
        word key = node_key(&shared->keys, row, thread_index());
        lower_nodes[(u64)block_index() * TILE_NODES + thread_index()] = key;
        shared->nodes[thread_index()] = key;
    }
    block_barrier();
    if (shape.upper_count && thread_index() < upper_per_tile)
        upper_nodes[(u64)block_index() * upper_per_tile + thread_index()] =
            lowest_of(shared->nodes + thread_index() * NODE_KEYS(KEY_BITS), NODE_KEYS(KEY_BITS));
}
