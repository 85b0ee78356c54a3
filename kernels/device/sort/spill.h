/* Sorts the rare bucket that an unlucky sample has left too long for shared memory. Its block
 * copies it into one piece, and runs a bitonic sort (Batcher, 1968) that merges chunks of it where
 * the network compares items. */
#ifndef AKD_DEVICE_SORT_SPILL_H
#define AKD_DEVICE_SORT_SPILL_H

#include "device/sort/block_sort.h"
#include "device/sort/operands.h"
#include "device/sort/pieces.h"

#define SPILL_CHUNK (SORT_CAPACITY / 2)

/* The bucket in one piece. */
struct spilled {
    struct planes planes;
    u64 start; /* in the outputs */
    u32 count;
};

/* Each 32 threads copy a piece at a time. */
INLINE void join_pieces(struct key_order order, GLOBAL const u16 *table, struct sort_pieces pieces,
                        struct planes row, struct planes spill) {
    for (u32 tile = 0, reached = 0; tile < pieces.tiles; tile++) {
        struct sort_extent piece = piece_of(table, pieces, tile);
        u32 source = piece_source(pieces, tile, piece);
        if (tile % (THREADS / 32) == thread_index() / 32) {
            NO_UNROLL
            for (u32 at = thread_index() % 32; at < piece.count; at += 32)
                planes_put(spill, reached + at,
                           sorted_form(order, planes_get(row, source + at), source + at));
        }
        reached += piece.count;
    }
    block_barrier();
}

INLINE u32 chunk_position(u32 low, u32 high, u32 at) {
    return (at < SPILL_CHUNK ? low : high) * SPILL_CHUNK + at % SPILL_CHUNK;
}

/* Loads two chunks, of which only the bucket's last is short, and returns their length. */
INLINE u32 load_chunks(SHARED struct sort_space *space, struct planes spill, u32 length, u32 low,
                       u32 high) {
    u32 count = smaller(length - low * SPILL_CHUNK, SPILL_CHUNK) +
                smaller(length - smaller(high * SPILL_CHUNK, length), SPILL_CHUNK);
    NO_UNROLL
    for (u32 at = thread_index(); at < count; at += THREADS)
        space_put(space, at, planes_get(spill, chunk_position(low, high, at)));
    return count;
}

INLINE void store_chunks(SHARED const struct sort_space *space, struct planes spill, u32 count,
                         u32 low, u32 high) {
    NO_UNROLL
    for (u32 at = thread_index(); at < count; at += THREADS)
        planes_put(spill, chunk_position(low, high, at), space_get(space, at));
    block_barrier();
}

INLINE void sort_chunk_pairs(SHARED struct sort_space *space,
                             SHARED const struct spilled *spilled) {
    NO_UNROLL
    for (u32 low = 0; low * SPILL_CHUNK < spilled->count; low += 2) {
        u32 count = load_chunks(space, spilled->planes, spilled->count, low, low + 1);
        block_sort(space, count);
        store_chunks(space, spilled->planes, count, low, low + 1);
    }
}

INLINE void merge_chunks(SHARED struct sort_space *space, SHARED const struct spilled *spilled,
                         u32 low, u32 high) {
    u32 count = load_chunks(space, spilled->planes, spilled->count, low, high);
    merge_runs(space, count, SPILL_CHUNK);
    block_barrier();
    store_chunks(space, spilled->planes, count, low, high);
}

/* Every comparison sends the lower items down, so missing chunks are skipped. */
INLINE void sort_spilled(SHARED struct sort_space *space, SHARED const struct spilled *spilled) {
    sort_chunk_pairs(space, spilled);
    u32 chunks = (spilled->count - 1) / SPILL_CHUNK + 1;
    for (u32 width = 2; width < chunks; width *= 2) {
        for (u32 distance = width; distance > 0; distance /= 2) {
            for (u32 low = 0; low < chunks; low++) {
                u32 high = low ^ (distance == width ? 2 * width - 1 : distance);
                if (low < high && high < chunks)
                    merge_chunks(space, spilled, low, high);
            }
        }
    }
}

INLINE void write_spilled(struct sort_job job, struct sort_operands operands, struct sort_row row,
                          struct spilled spilled) {
    NO_UNROLL
    for (u32 at = thread_index(); at < spilled.count; at += THREADS) {
        struct output_batch one = {{planes_get(spilled.planes, at)},
                                   1,
                                   row.input,
                                   row.output,
                                   spilled.start + at,
                                   0,
                                   false};
        write_batch(job, operands, &one);
    }
    block_barrier();
}

struct spill_space {
    struct sort_space space;
    struct spilled spilled;
    struct sort_pack pack;
};

/* Sorts those of the packs that are too long. The spill planes may be the outputs themselves: a
 * pack uses only its own positions there. */
INLINE void finish_spills(SHARED struct spill_space *shared, struct sort_job job,
                          struct sort_operands operands, GLOBAL const struct sort_pack *packs,
                          u32 count, GLOBAL const u16 *table, struct planes from,
                          struct planes spill) {
    SHARED const struct sort_pack *pack = &shared->pack;
    NO_UNROLL
    for (GLOBAL const struct sort_pack *each = packs; each < packs + count; each++) {
        if (each->pieces.tiles == 0 || each->count <= SORT_CAPACITY)
            continue;
        if (thread_index() == 0) {
            shared->pack = *each;
            u64 start = pack->row.plane + pack->begin;
            struct spilled spilled = {planes_from(spill.keys, spill.tags, start), start,
                                      pack->count};
            shared->spilled = spilled;
        }
        block_barrier();
        join_pieces(job.order, table, pack->pieces,
                    planes_from(from.keys, from.tags, pack->row.plane), shared->spilled.planes);
        sort_spilled(&shared->space, &shared->spilled);
        write_spilled(job, operands, pack->row, shared->spilled);
    }
}

#endif
