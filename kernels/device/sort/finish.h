/* After the last level, a block sorts a bucket in shared memory, and writes the job's outputs.
 *
 * A bucket is so narrow a slice of the keys that they are usually spread evenly over it. So one
 * counting pass along a mapping leaves about one item in each bin, and every item near its place.
 * Each thread then sorts a run in registers, and neighbours merge half-runs until nothing moves,
 * which is usually after once. If the bins are too crowded for that, the block merge-sorts instead.
 */
#ifndef AKD_DEVICE_SORT_FINISH_H
#define AKD_DEVICE_SORT_FINISH_H

#include "device/sort/bins.h"
#include "device/sort/block_sort.h"
#include "device/sort/mapping.h"
#include "device/sort/operands.h"
#include "device/sort/pieces.h"

enum {
    /* So many rounds of merging neighbours cost as much as a merge sort... */
    MOST_ROUNDS = 32,
    /* ...and settle a bin of this many items, which is a power of two. */
    CROWDED_BIN = MOST_ROUNDS * SORT_ITEMS / 2,
    /* The last bins take the padding, without conflicts. */
    ITEM_BINS = BIN_COUNT - 32
};

struct finish_space {
    struct piece_map map;
    struct sort_bins bins;
    struct sort_bucket bucket;
    struct sort_mapping mapping;

    u32 count, before; /* its items, and those of its segment that go before them */
    u32 is_crowded;
    u32 busy_rounds[2]; /* the latest even and odd ones in which an item moved */
};

/* Pieces take their places in any order, so it needs no scan. A barrier must follow. */
INLINE void map_bucket(SHARED struct finish_space *shared, GLOBAL const u16 *table) {
    SHARED const struct sort_bucket *bucket = &shared->bucket;
    struct sort_pieces pieces = bucket->pieces;
    NO_UNROLL
    for (u32 tile = thread_index(); tile < pieces.tiles; tile += THREADS) {
        struct sort_extent piece = piece_of(table, pieces, tile);
        shared_add(&shared->before, piece.begin);
        u32 begin = shared_add(&shared->count, piece.count);
        map_piece(&shared->map, begin, smaller(begin + piece.count, SORT_CAPACITY),
                  piece_source(pieces, tile, piece));
    }
    if (thread_index() == THREADS - 1)
        shared->mapping = mapping_of(bucket->low, bucket->high, (u32)bucket->row.length, ITEM_BINS);
}

/* In the planes and the outputs. */
INLINE u64 bucket_start(SHARED const struct finish_space *shared) {
    return shared->bucket.row.plane + shared->bucket.pieces.origin + shared->before;
}

/* Leaves the items in the stage, by bin, and then padding to the end of a stretch. */
INLINE void bin_bucket(SHARED struct finish_space *shared, u32 count) {
    struct item items[SORT_ITEMS];
    struct item_bins item_bins;
    if (stretch_start() < count) {
        gather_items(&shared->map, count, items);
        struct sort_mapping mapping = shared->mapping;
        mapping.last = ITEM_BINS - 1; /* a constant saves a register */
        UNROLL
        for (u32 turn = 0; turn < SORT_ITEMS; turn++) {
            u32 bin = mapped_bin(mapping, items[turn]);
            count_item(&shared->bins, &item_bins, turn,
                       owns_item(turn, count) ? bin : ITEM_BINS + thread_index() % 32);
        }
    }
    if (fill_bins(&shared->bins, &shared->map.stage.space, items, &item_bins, count) >= CROWDED_BIN)
        shared_or(&shared->is_crowded, 1);
    block_barrier();
}

/* An odd-even transposition sort of half-runs. False if it gave up. */
INLINE bool settle(SHARED struct finish_space *shared, u32 count) {
    SHARED struct sort_space *space = &shared->map.stage.space;
    struct item items[SORT_ITEMS];
    u32 first = thread_index() * SORT_ITEMS;
    if (first < count) {
        get_run(space, first, items);
        sort_in_registers(items, SORT_ITEMS);
        put_run(space, first, items);
    }
    block_barrier();
    /* A crowd of equal items needs no round but the first, which finds that out. */
    u32 rounds = shared->is_crowded ? 1 : MOST_ROUNDS, round = 0;
    bool is_busy = true;
    NO_UNROLL
    while (is_busy && round++ < rounds) {
        u32 start = first + round % 2 * (SORT_ITEMS / 2), middle = start + SORT_ITEMS / 2;
        if (middle < count && item_before(space_get(space, middle), space_get(space, middle - 1))) {
            get_run(space, start, items);
            merge_in_registers(items, SORT_ITEMS / 2);
            put_run(space, start, items);
            shared_max(&shared->busy_rounds[round % 2], round);
        }
        block_barrier();
        is_busy = shared->busy_rounds[round % 2] == round;
    }
    return !is_busy;
}

/* Writes a batch of this thread's items of the space, whose first item goes to `to`. */
INLINE void write_own(SHARED const struct sort_space *space, struct sort_job job,
                      struct sort_operands operands, struct sort_row row, u64 to, u32 turn,
                      u32 count) {
    struct output_batch batch = {{{0, 0}}, count, row.input, row.output, to + own_position(turn),
                                 32};
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++)
        batch.items[at] = slot_get(space, slot_of(own_position(turn), at * 32));
    write_batch(job, operands, &batch);
}

INLINE void write_sorted(SHARED const struct sort_space *space, struct sort_job job,
                         struct sort_operands operands, struct sort_row row, u64 to, u32 count) {
    u32 turn = 0, own = smaller(batch_count(own_position(0), 5, count), SORT_ITEMS);
    NO_UNROLL
    for (; turn + SORT_BATCH <= own; turn += SORT_BATCH)
        write_own(space, job, operands, row, to, turn, SORT_BATCH);
    if (turn < own)
        write_own(space, job, operands, row, to, turn, own - turn);
}

/* A bucket that is too long is left in the list of spills. */
KERNEL(finish_buckets, struct finish_space, VALUE(struct sort_job, job),
       BUFFER(const struct sort_bucket, buckets), BUFFER(const u16, table), BUFFER(key_word, keys),
       BUFFER(u32, tags), BUFFER(u32, spill_count), BUFFER(struct sort_spill, spills),
       BUFFER(const key_word, input), BUFFER(const u32, payload), BUFFER(key_word, result),
       BUFFER(u32, values)) {
    struct sort_operands operands = {input, payload, result, values};
    SHARED struct sort_space *space = &shared->map.stage.space;
    if (thread_index() == 0) {
        shared->bucket = buckets[block_index()];
        shared->map.row = planes_from(keys, tags, shared->bucket.row.plane);
        shared->count = shared->before = shared->is_crowded = 0;
        shared->busy_rounds[0] = shared->busy_rounds[1] = 0;
    }
    clear_bins(&shared->bins);
    clear_map(&shared->map);
    block_barrier();
    map_bucket(shared, table);
    block_barrier();
    u32 count = shared->count;
    if (count > SORT_CAPACITY && thread_index() == 0) {
        struct sort_spill spill = {bucket_start(shared), block_index(), count};
        spills[global_add(spill_count, 1)] = spill;
    }
    if (count == 0 || count > SORT_CAPACITY)
        return;

    bin_bucket(shared, count);
    if (!settle(shared, count))
        block_sort(space, count);
    write_sorted(space, job, operands, shared->bucket.row, bucket_start(shared), count);
}

#endif
