/* After the last level, a block takes a segment and packs its buckets by next-fit: neighbours go
 * together for as long as they fit in shared memory. Buckets are a fraction of that size and their
 * counts are now exact, so the blocks that finish are nearly full, though the sample was small. */
#ifndef AKD_DEVICE_SORT_PACK_H
#define AKD_DEVICE_SORT_PACK_H

#include "device/block.h"
#include "device/sort/buckets.h"
#include "device/sort/mapping.h"
#include "device/sort/spill.h"

/* A long equality bucket is cut into packs of up to this length. So each is longer than
 * SORT_CAPACITY, as any other two neighbouring packs are together, which the planner counts on. */
#define LONGEST_RUN (2 * SORT_CAPACITY)

enum {
    TILES_IN_FLIGHT = 16
};

/* Each array has an entry for each bucket. */
struct pack_space {
    struct sort_segment segment;
    struct block_scratch scratch;
    struct sort_bound bounds[MOST_BUCKETS + 1];
    u32 starts[MOST_BUCKETS + 1]; /* in the sorted segment */
    u32 reaches[MOST_BUCKETS];    /* the bucket after a pack that starts with this one */
    u32 packs[MOST_BUCKETS];      /* whether one starts here; then how many start up to here */
};

struct last_level_space {
    union {
        struct pack_space packing;
        struct spill_space spilling;
    } step;
    u32 first_pack, has_spills;
};

/* A bucket ends, in the sorted segment, after all that precedes its pieces' ends in their tiles.
 * Several threads share each bucket's tiles. `starts` must be zeros, and a barrier must follow. */
INLINE void measure_buckets(SHARED struct pack_space *shared, struct sort_level level,
                            GLOBAL const u16 *table) {
    SHARED const struct sort_segment *segment = &shared->segment;
    u32 bucket = thread_index() & ((1U << segment->depth) - 1), step = THREADS >> segment->depth;
    if (bucket >= segment->fanout)
        return;
    struct sort_pieces pieces = pieces_of(segment, level, bucket + 1, 0);
    u32 end = pieces.tiles == 0 && thread_index() == 0 ? segment->count : 0;
    NO_UNROLL
    for (u32 first = thread_index() >> segment->depth; first < pieces.tiles;
         first += TILES_IN_FLIGHT * step) {
        UNROLL
        for (u32 turn = 0; turn < TILES_IN_FLIGHT; turn++)
            end += piece_of(table, pieces, first + turn * step).begin;
    }
    if (end)
        shared_add(&shared->starts[bucket + 1], end);
}

/* The first of the ascending values from `low` to `high` that is above the limit, or `high`. */
INLINE u32 first_above(SHARED const u32 *values, u32 low, u32 high, u32 limit) {
    while (low < high) {
        u32 probe = (low + high) / 2;
        if (values[probe] <= limit)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

INLINE u32 pack_length(SHARED const struct pack_space *shared, u32 bucket) {
    return shared->starts[shared->reaches[bucket]] - shared->starts[bucket];
}

/* Whether a pack that starts with this bucket is written without being read. */
INLINE bool is_run(SHARED const struct pack_space *shared, u32 bucket) {
    return shared->reaches[bucket] == bucket + 1 &&
           holds_one_key(&shared->segment, bucket, shared->bounds[bucket],
                         shared->bounds[bucket + 1]);
}

/* Returns the number of packs. A barrier must follow. */
INLINE u32 choose_packs(SHARED struct pack_space *shared) {
    u32 own = thread_index(), fanout = shared->segment.fanout, packs = 0, total;
    if (own < fanout) {
        u32 limit = shared->starts[own] + SORT_CAPACITY;
        shared->reaches[own] = first_above(shared->starts, own + 2, fanout + 1, limit) - 1;
        shared->packs[own] = 0;
    }
    block_barrier();
    if (own == 0)
        for (u32 bucket = 0; bucket < fanout; bucket = shared->reaches[bucket])
            shared->packs[bucket] = 1;
    block_barrier();
    if (own < fanout && shared->packs[own]) {
        u32 length = pack_length(shared, own);
        packs = is_run(shared, own) ? ceiling(length, LONGEST_RUN) : smaller(length, 1);
    }
    packs += block_scan_32(&shared->scratch, packs, &total);
    if (own < fanout)
        shared->packs[own] = packs;
    return total;
}

INLINE struct sort_pack describe_pack(SHARED const struct pack_space *shared,
                                      struct sort_level level, u32 number) {
    SHARED const struct sort_segment *segment = &shared->segment;
    u32 bucket = first_above(shared->packs, 0, segment->fanout, number);
    u32 reach = shared->reaches[bucket];
    struct sort_bound low = shared->bounds[bucket], high = shared->bounds[reach];
    struct sort_row row = segment->row;
    u32 tags = (u32)row.length;
    if (SORT_CARRIES) {
        /* Tags will be positions in the pack, and elements are read again from the planes. */
        low.tag = 0;
        high.tag = tags = larger(pack_length(shared, bucket), 2);
        row.input = (i64)row.plane;
    }
    struct sort_pack pack = {row, pieces_of(segment, level, bucket, reach - bucket),
                             segment->begin + shared->starts[bucket], pack_length(shared, bucket),
                             mapping_of(low, high, tags, BIN_COUNT)};
    if (is_run(shared, bucket)) {
        u32 skipped = (shared->packs[bucket] - 1 - number) * LONGEST_RUN;
        pack.pieces.tiles = 0;
        pack.begin += skipped;
        pack.count = smaller(pack.count - skipped, LONGEST_RUN);
    }
    return pack;
}

/* Returns the number of packs, or 0 if there is no such segment. */
INLINE u32 pack_segment(SHARED struct pack_space *shared, struct sort_level level,
                        GLOBAL const struct sort_segment *source,
                        GLOBAL const struct sort_bound *splitters, GLOBAL const u16 *table) {
    SHARED const struct sort_segment *segment = &shared->segment;
    u32 own = thread_index();
    if (own == 0) {
        shared->segment = *source;
        shared->bounds[segment->fanout] = segment->high;
        shared->starts[0] = 0;
    }
    if (own < MOST_BUCKETS)
        shared->starts[own + 1] = 0;
    block_barrier();
    struct sort_bound low = bucket_bound(segment, splitters, own);
    measure_buckets(shared, level, table);
    if (own < segment->fanout)
        shared->bounds[own] = low;
    block_barrier();
    return choose_packs(shared);
}

/* Adds the segment's packs to the list, and itself sorts any that is too long for shared memory. */
KERNEL(pack_buckets, struct last_level_space, VALUE(struct sort_job, job),
       VALUE(struct sort_level, level), BUFFER(const struct sort_segment, segments),
       BUFFER(const struct sort_bound, splitters), BUFFER(const u16, table),
       BUFFER(u32, pack_count), BUFFER(struct sort_pack, packs), BUFFER(key_word, keys),
       BUFFER(u32, tags), BUFFER(key_word, spill_keys), BUFFER(u32, spill_tags),
       BUFFER(const key_word, input), BUFFER(const u32, payload), BUFFER(key_word, result),
       BUFFER(u32, values)) {
    u32 count =
        pack_segment(&shared->step.packing, level, segments + block_index(), splitters, table);
    if (count == 0)
        return;
    if (thread_index() == 0) {
        shared->first_pack = global_add(pack_count, count);
        shared->has_spills = 0;
    }
    block_barrier();
    packs += shared->first_pack;
    NO_UNROLL
    for (u32 number = thread_index(); number < count; number += THREADS) {
        struct sort_pack pack = describe_pack(&shared->step.packing, level, number);
        packs[number] = pack;
        if (pack.pieces.tiles && pack.count > SORT_CAPACITY)
            shared_or(&shared->has_spills, 1);
    }
    block_barrier();

    struct sort_operands operands = {input, payload, result, values};
    struct planes from = {keys, tags}, spill = {spill_keys, spill_tags};
    if (shared->has_spills)
        finish_spills(&shared->step.spilling, job, operands, packs, count, table, from, spill);
}

#endif
