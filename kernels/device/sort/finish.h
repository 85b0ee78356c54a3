/* After the last level, a block sorts a pack in shared memory, and writes the job's outputs.
 *
 * It is an interpolation bucket sort, as in Neubert's Flashsort (1998). A pack is so narrow a slice
 * of the keys that they are usually spread evenly over it. So one counting pass by a linear mapping
 * leaves about two items in each bin, and every item near its place. Each thread then sorts a run
 * in registers, and neighbours merge half-runs until nothing moves, which is usually after once. If
 * the bins are too crowded for that, the block merge-sorts instead. */
#ifndef AKD_DEVICE_SORT_FINISH_H
#define AKD_DEVICE_SORT_FINISH_H

#include "device/sort/bins.h"
#include "device/sort/block_sort.h"
#include "device/sort/operands.h"
#include "device/sort/pieces.h"

#define HALF_RUN (SORT_ITEMS / 2)

enum {
    /* So many rounds of merging neighbours take over half as long as a merge sort... */
    MOST_ROUNDS = 8,
    /* ...and settle a bin of this many items, which is a power of two. */
    CROWDED_BIN = MOST_ROUNDS * HALF_RUN
};

struct finish_space {
    struct piece_map map;
    union {
        struct sort_bins bins;
        /* Carried values, by their items' tags, once the items are in their bins. An item whose key
         * has lost bits has its position in the row here instead. */
        u32 values[SORT_CARRIES ? SORT_CAPACITY : 1];
    } aside;
#if SORT_CARRIES
    struct block_scratch scratch;
#endif
    struct sort_pack pack;
    u32 mapped; /* positions so far */
    u32 is_crowded;
    u32 busy_rounds[2]; /* the latest even and odd ones in which an item moved */
};

/* Pieces take their places in any order, which needs no scan, unless that order breaks ties. A
 * barrier must follow. */
INLINE void map_pack(SHARED struct finish_space *shared, GLOBAL const u16 *table) {
    struct sort_pieces pieces = shared->pack.pieces;
#if SORT_CARRIES
    NO_UNROLL
    for (u32 first = 0, reached = 0, total; first < pieces.tiles; first += THREADS) {
        u32 tile = first + thread_index();
        struct sort_extent piece = piece_of(table, pieces, tile);
        u32 begin = reached + block_scan_32(&shared->scratch, piece.count, &total);
        map_piece(&shared->map, begin, begin + piece.count, piece_source(pieces, tile, piece));
        reached += total;
    }
#else
    NO_UNROLL
    for (u32 tile = thread_index(); tile < pieces.tiles; tile += THREADS) {
        struct sort_extent piece = piece_of(table, pieces, tile);
        u32 begin = shared_add(&shared->mapped, piece.count);
        map_piece(&shared->map, begin, begin + piece.count, piece_source(pieces, tile, piece));
    }
#endif
}

/* Reads what `values` will hold for this thread's items. */
INLINE void gather_values(SHARED const struct piece_map *map, struct key_order order, u32 count,
                          const struct item *items, u32 *values) {
    GLOBAL const u32 *row = map->row.tags;
    u32 lossy_turns = 0;
    if (has_lossy_keys(order)) {
        UNROLL
        for (u32 turn = 0; turn < SORT_ITEMS; turn++)
            if (loses_bits(order, key_decode((key_word)items[turn].key, order)))
                lossy_turns |= 1U << turn;
    }
    UNROLL
    for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
        values[turn] = mapped_source(map, turn);
        if (owns_item(turn, count) && !(lossy_turns >> turn & 1))
            values[turn] = row[values[turn]];
    }
}

/* Leaves the items in the stage, by bin, and then padding to the end of a stretch. */
INLINE void bin_pack(SHARED struct finish_space *shared, struct key_order order, u32 count) {
    struct item items[SORT_ITEMS];
    struct item_bins item_bins;
    u32 values[SORT_ITEMS];
    if (stretch_start() < count) {
        gather_items(&shared->map, count, items);
        struct sort_mapping mapping = shared->pack.mapping;
        UNROLL
        for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
            items[turn] = sorted_form(order, items[turn], own_position(turn));
            if (SORT_CARRIES && !owns_item(turn, count))
                items[turn].key = KEY_MAX;
            count_item(&shared->aside.bins, &item_bins, turn,
                       bin_or_padding(turn, count, finishing_bin(mapping, items[turn])));
        }
    }
    /* Set outside the branch, these tags take no registers. */
    UNROLL
    for (u32 turn = 0; SORT_CARRIES && turn < SORT_ITEMS; turn++)
        items[turn].tag = own_position(turn);
    if (SORT_CARRIES && stretch_start() < shared->pack.count)
        gather_values(&shared->map, order, shared->pack.count, items, values);
    if (fill_bins(&shared->aside.bins, &shared->map.stage.space, items, &item_bins, count) >=
        CROWDED_BIN)
        shared_or(&shared->is_crowded, 1);
    block_barrier();
    if (SORT_CARRIES && stretch_start() < count) {
        UNROLL
        for (u32 turn = 0; turn < SORT_ITEMS; turn++)
            shared->aside.values[own_position(turn)] = values[turn];
    }
}

/* Each thread sorts its run, and merges the upper half with the next thread's lower half. */
INLINE void sort_runs_and_seams(SHARED struct sort_space *space, u32 count) {
    struct item items[SORT_ITEMS];
    u32 first = thread_index() * SORT_ITEMS;
    if (first < count) {
        get_run(space, first, items);
        sort_in_registers(items, SORT_ITEMS);
        UNROLL
        for (u32 turn = 0; turn < HALF_RUN; turn++) {
            slot_put(space, slot_of(first, turn), items[turn]);
            items[turn] = items[HALF_RUN + turn];
        }
    }
    block_barrier();
    if (first + SORT_ITEMS < count) {
        UNROLL
        for (u32 turn = 0; turn < HALF_RUN; turn++)
            items[HALF_RUN + turn] = slot_get(space, slot_of(first + SORT_ITEMS, turn));
        merge_in_registers(items, HALF_RUN);
        put_run(space, first + HALF_RUN, items);
    } else if (first < count) {
        UNROLL
        for (u32 turn = 0; turn < HALF_RUN; turn++)
            slot_put(space, slot_of(first + HALF_RUN, turn), items[turn]);
    }
    block_barrier();
}

/* An odd-even transposition sort of half-runs (Baudet and Stevenson, 1978). False if it gave up. */
INLINE bool settle(SHARED struct finish_space *shared) {
    SHARED struct sort_space *space = &shared->map.stage.space;
    sort_runs_and_seams(space, shared->pack.count);
    u32 round = 0;
    bool is_busy;
    NO_UNROLL
    do {
        u32 start = thread_index() * SORT_ITEMS + round++ % 2 * HALF_RUN, middle = start + HALF_RUN;
        if (middle < shared->pack.count &&
            item_before(space_get(space, middle), space_get(space, middle - 1))) {
            struct item items[SORT_ITEMS];
            get_run(space, start, items);
            merge_in_registers(items, HALF_RUN);
            put_run(space, start, items);
            shared_max(&shared->busy_rounds[round % 2], round);
        }
        block_barrier();
        is_busy = shared->busy_rounds[round % 2] == round;
        /* A crowd of equal items needs no round but the first, which finds that out. */
    } while (is_busy && round < MOST_ROUNDS && !shared->is_crowded);
    return !is_busy;
}

/* The operands' input and payload are the planes. */
INLINE void write_carried(SHARED const u32 *values, struct sort_job job,
                          struct sort_operands operands, struct output_batch *batch) {
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++)
        batch->items[at].tag = at < batch->count ? values[batch->items[at].tag] : 0;
    if (job.writes_keys)
        write_keys(job, operands, batch);
    if (has_lossy_keys(job.order)) {
        UNROLL
        for (u32 at = 0; at < SORT_BATCH; at++) {
            struct item *item = &batch->items[at];
            if (at < batch->count &&
                loses_bits(job.order, key_decode((key_word)item->key, job.order)))
                item->tag = operands.payload[batch->row_output + item->tag];
        }
    }
    job.value = SORT_VALUE_INDEX;
    job.value_bytes = sizeof(u32);
    write_values(job, operands, batch);
}

/* Writes a batch of this thread's items of the space, whose first item goes to `to`. */
INLINE void write_own(SHARED const struct finish_space *shared, struct sort_job job,
                      struct sort_operands operands, struct sort_row row, u64 to, u32 turn,
                      u32 count) {
    to += own_position(turn);
    struct output_batch batch = {
        {{0, 0}}, count, row.input, row.output, to, 32, count == SORT_BATCH && lags_a_turn(to)};
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++)
        batch.items[at] = slot_get(&shared->map.stage.space, slot_of(own_position(turn), at * 32));
    if (SORT_CARRIES)
        write_carried(shared->aside.values, job, operands, &batch);
    else
        write_batch(job, operands, &batch);
}

INLINE void write_sorted(SHARED const struct finish_space *shared, struct sort_job job,
                         struct sort_operands operands, struct sort_row row, u64 to, u32 count) {
    u32 turn = 0, own = smaller(batch_count(own_position(0), 5, count), SORT_ITEMS);
    NO_UNROLL
    for (; turn + SORT_BATCH <= own; turn += SORT_BATCH)
        write_own(shared, job, operands, row, to, turn, SORT_BATCH);
    if (turn < own)
        write_own(shared, job, operands, row, to, turn, (own - turn) % SORT_BATCH);
}

INLINE void write_one_key(struct sort_job job, SHARED const struct sort_pack *pack,
                          GLOBAL key_word *result) {
    key_word bits = key_decode((key_word)pack->mapping.low, job.order);
    result += pack->row.plane + pack->begin;
    for (u32 at = thread_index(), count = pack->count; at < count; at += THREADS)
        result[at] = bits;
}

/* A pack that is too long has been sorted by finish_spills. */
KERNEL(finish_packs, struct finish_space, VALUE(struct sort_job, job),
       BUFFER(const u32, pack_count), BUFFER(const struct sort_pack, packs),
       BUFFER(const u16, table), BUFFER(key_word, keys), BUFFER(u32, tags),
       BUFFER(const key_word, input), BUFFER(const u32, payload), BUFFER(key_word, result),
       BUFFER(u32, values)) {
    struct sort_operands operands = {input, payload, result, values};
    SHARED const struct sort_pack *pack = &shared->pack;
    if (block_index() >= *pack_count)
        return;
    if (thread_index() == 0) {
        shared->pack = packs[block_index()];
        shared->map.row = planes_from(keys, tags, pack->row.plane);
        shared->mapped = shared->is_crowded = shared->busy_rounds[0] = shared->busy_rounds[1] = 0;
    }
    clear_bins(&shared->aside.bins);
    clear_map(&shared->map);
    block_barrier();
    if (!SORT_TAGGED && pack->pieces.tiles == 0)
        write_one_key(job, pack, result);
    if (pack->pieces.tiles == 0 || pack->count > SORT_CAPACITY)
        return;

    /* Each step reads the count afresh, since no register is free to keep it. */
    map_pack(shared, table);
    block_barrier();
    bin_pack(shared, job.order, pack->count);
    if (!settle(shared))
        block_sort(&shared->map.stage.space, pack->count);
    write_sorted(shared, job, operands, pack->row, pack->row.plane + pack->begin, pack->count);
}

#endif
