/* The first kernel of a level. A block takes a segment, which is a row or a bucket of the level
 * before, cuts it into tiles, and decides from a sample how to split it.
 *
 * The sample has one item from a random place in each of many equal strata. If it is spread evenly
 * over its range, a mapping splits the segment. Otherwise its quantiles do, so buckets come out
 * about equal whatever the keys are. Where many keys are equal, tags divide them. */
#ifndef AKD_DEVICE_SORT_SAMPLE_H
#define AKD_DEVICE_SORT_SAMPLE_H

#include "device/block.h"
#include "device/sort/block_sort.h"
#include "device/sort/mapping.h"
#include "device/sort/operands.h"
#include "device/sort/pieces.h"

#define MOST_BUCKETS (SORT_CAPACITY / SORT_LEAST_PIECE)
#define READ_BATCH (SORT_ITEMS < 8 ? SORT_ITEMS : 8) /* a thread's loads in flight */
/* 2^32 over the golden ratio: its multiples are spread as evenly as any. */
#define GOLDEN_STEP 0x9e3779b1U

enum {
    /* With so many, a few buckets in a million are too long for shared memory. */
    SAMPLES_PER_BUCKET = 48,
    /* A key that is rarer than this in the sample can go to one bucket whole. */
    HEAVY_SAMPLES = 4,
    /* For fewer buckets, a search costs no more than a mapping. */
    LEAST_MAPPED_FANOUT = 8,
    /* A mapping is refused if a bucket, or a few together, get over this percentage of their share
     * of the sample. Even keys rarely do, and keys that would overflow a bucket rarely do not. */
    UNEVEN_ONE = 165,
    UNEVEN_FEW = 140,
    FEW_BUCKETS = 4,
    /* Items pass the ends of the sample by about as far as so many samples span. */
    END_SAMPLES = 8
};

struct sample_space {
    struct sort_space samples; /* at first, each key is the position to read it from */
    struct block_scratch scratch;
    struct sort_bucket parent;
    struct sort_segment segment;
    u32 histogram[MOST_BUCKETS];
    u32 is_uneven;
};

struct strata {
    u32 length, count;
    u32 total; /* of their items: the last is short */
    u32 seed;
};

INLINE u32 scramble(u32 value) {
    value *= GOLDEN_STEP;
    return (value ^ value >> 15) * 0x85ebca6bU;
}

INLINE u32 ceiling(u32 count, u32 unit) {
    return (count + unit - 1) / unit;
}

/* Where the bucket belongs in the sorted row: after all that precedes its pieces in their tiles. */
INLINE struct sort_extent measure_bucket(SHARED struct block_scratch *scratch,
                                         GLOBAL const u16 *table, struct sort_pieces pieces) {
    u64 sums = 0;
    for (u32 tile = thread_index(); tile < pieces.tiles; tile += THREADS) {
        struct sort_extent piece = piece_of(table, pieces, tile);
        sums += (u64)piece.begin << 32 | piece.count;
    }
    sums = block_reduce_64(scratch, COMBINE_SUM, sums);
    struct sort_extent bucket = {pieces.origin + (u32)(sums >> 32), (u32)sums};
    return bucket;
}

/* Segments lie in order, and each rounds up by less than one tile and one bucket. So they can be
 * numbered from their places, with no counter, at the price of some unused numbers. */
INLINE void describe_segment(SHARED struct sample_space *shared, struct sort_level level,
                             struct sort_extent extent, u32 number) {
    SHARED struct sort_segment *segment = &shared->segment;
    u64 place = shared->parent.row.plane + extent.begin;
    segment->row = shared->parent.row;
    segment->pieces = shared->parent.pieces;
    segment->first_tile = place / SORT_CAPACITY + number;
    segment->first_bucket = place / level.target + number;
    segment->begin = extent.begin;
    segment->count = extent.count;
    segment->tiles = ceiling(extent.count, SORT_CAPACITY);
    segment->fanout = smaller((extent.count - 1) / level.target + 1, level.fanout);
    segment->has_heavy_keys = 0;
    shared->is_uneven = segment->fanout < LEAST_MAPPED_FANOUT;
}

INLINE struct strata strata_of(SHARED const struct sort_segment *segment, u32 seed) {
    u32 wanted = smaller(segment->fanout * SAMPLES_PER_BUCKET, SORT_CAPACITY);
    u32 length = ceiling(segment->count, wanted);
    struct strata strata = {length, ceiling(segment->count, length), segment->count,
                            scramble(seed)};
    return strata;
}

/* How many of the segment's items come before a sample. */
INLINE u32 sample_rank(struct strata strata, u32 sample) {
    u32 begin = sample * strata.length;
    u64 width = smaller(strata.length, strata.total - begin);
    return begin + (u32)(width * scramble(strata.seed + sample) >> 32);
}

/* Finds the pieces in which the samples lie and the tiles start and end, and notes each piece's
 * rank: the number of items in those before it. */
INLINE void walk_pieces(SHARED struct sample_space *shared, struct strata strata,
                        GLOBAL const u16 *table, GLOBAL u32 *ranks,
                        GLOBAL struct sort_tile *tiles) {
    struct sort_pieces pieces = shared->segment.pieces;
    struct sort_extent next = piece_of(table, pieces, thread_index());
    for (u32 first = 0, reached = 0; first < pieces.tiles; first += THREADS) {
        u32 number = first + thread_index(), total;
        struct sort_extent piece = next;
        next = piece_of(table, pieces, number + THREADS);
        u32 rank = reached + block_scan_32(&shared->scratch, piece.count, &total);
        u32 end = rank + piece.count, tile = ceiling(rank, SORT_CAPACITY);
        reached += total;
        if (number < pieces.tiles)
            ranks[pieces.column + number] = rank;
        if (tile * SORT_CAPACITY < end)
            tiles[tile].first_piece = number;
        if (piece.count && rank / SORT_CAPACITY < end / SORT_CAPACITY)
            tiles[rank / SORT_CAPACITY].last_piece = number;
        if (piece.count && end == strata.total)
            tiles[(end - 1) / SORT_CAPACITY].last_piece = number;
        NO_UNROLL
        for (u32 sample = rank / strata.length; sample * strata.length < end; sample++) {
            u32 into_piece = sample_rank(strata, sample) - rank;
            if (into_piece < piece.count)
                space_put(&shared->samples, sample,
                          item_of(piece_source(pieces, number, piece) + into_piece, 0));
        }
    }
    block_barrier();
}

/* Reads the samples, and lays the segment's mapping from the lowest key to the highest. */
INLINE void read_samples(SHARED struct sample_space *shared, struct sort_job job, bool is_first,
                         GLOBAL const key_word *input, struct planes planes, struct strata strata) {
    i64 row = shared->segment.row.input;
    item_key least = KEY_MAX, most = 0;
    NO_UNROLL
    for (u32 first = thread_index(); first < strata.count; first += READ_BATCH * THREADS) {
        struct item items[READ_BATCH];
        UNROLL
        for (u32 turn = 0; turn < READ_BATCH; turn++) {
            u32 sample = first + turn * THREADS, rank = sample_rank(strata, sample);
            items[turn] = item_last();
            if (sample < strata.count)
                items[turn] =
                    is_first ? item_of(read_element(job, input, row, rank), rank)
                             : planes_get(planes, (u32)space_get(&shared->samples, sample).key);
        }
        if (is_first)
            encode_items(job, items, READ_BATCH);
        UNROLL
        for (u32 turn = 0; turn < READ_BATCH; turn++) {
            if (first + turn * THREADS < strata.count) {
                space_put(&shared->samples, first + turn * THREADS, items[turn]);
                least = items[turn].key < least ? items[turn].key : least;
                most = items[turn].key > most ? items[turn].key : most;
            }
        }
    }
    struct sort_bound low = {block_reduce_64(&shared->scratch, COMBINE_MIN, least), 0};
    struct sort_bound high = {block_reduce_64(&shared->scratch, COMBINE_MAX, most), 0};
    if (thread_index() == 0)
        shared->segment.mapping = mapping_of(low, high, 0, shared->segment.fanout);
    block_barrier();
}

/* Sets is_uneven if the mapping would overfill a bucket. */
INLINE void try_mapping(SHARED struct sample_space *shared, u32 samples) {
    struct sort_mapping mapping = shared->segment.mapping;
    for (u32 at = thread_index(); at < samples; at += THREADS)
        shared_add(
            &shared->histogram[mapped_bin_of_key(mapping, space_get(&shared->samples, at).key)], 1);
    block_barrier();
    u32 bucket = thread_index(), fanout = shared->segment.fanout, few = 0;
    if (bucket < fanout) {
        for (u32 other = bucket; other < smaller(bucket + FEW_BUCKETS, fanout); other++)
            few += shared->histogram[other];
        if (100 * shared->histogram[bucket] * fanout > UNEVEN_ONE * samples ||
            100 * few * fanout > UNEVEN_FEW * FEW_BUCKETS * samples)
            shared_or(&shared->is_uneven, 1);
    }
    block_barrier();
}

/* How many of the sorted samples are below the key, or if `or_equal` are not above it. */
INLINE u32 count_below(SHARED const struct sort_space *samples, u32 count, item_key key,
                       bool or_equal) {
    u32 below = 0;
    while (below < count) {
        u32 probe = (below + count) / 2;
        item_key found = space_get(samples, probe).key;
        if (found < key || (or_equal && found == key))
            below = probe + 1;
        else
            count = probe;
    }
    return below;
}

/* The sample of this rank, as a splitter. Its tag is 0 unless its key is heavy. Items that have no
 * tags draw random ones when they are split, so then it is the share of that key to leave below. */
INLINE struct sort_bound quantile(SHARED const struct sort_space *samples, u32 count, u32 rank) {
    struct item item = space_get(samples, rank);
    u32 below = count_below(samples, rank, item.key, false);
    u32 equal = count_below(samples, count, item.key, true) - below;
    u32 tag = SORT_TAGGED ? item.tag : ~0U / equal * (rank - below);
    struct sort_bound bound = {item.key, equal < HEAVY_SAMPLES ? 0 : tag};
    return bound;
}

/* About where a bucket starts on the mapping. */
INLINE u64 mapped_bucket_start(struct sort_mapping mapping, u32 bucket) {
    u64 range = mapping.high - mapping.low, fanout = mapping.last + 1;
    return mapping.low + range / fanout * bucket + (u32)(range % fanout) * bucket / (u32)fanout;
}

/* The end buckets reach past the sample, but not past their parent. */
INLINE void bound_ends(SHARED const struct sample_space *shared, struct sort_mapping mapping,
                       u32 samples, u32 number, struct sort_bucket *bucket) {
    SHARED const struct sort_space *sorted = &shared->samples;
    u32 inward = smaller(END_SAMPLES, samples - 1);
    u64 below = (mapping.high - mapping.low) / samples * inward, above = below;
    if (shared->is_uneven) {
        below = space_get(sorted, inward).key - mapping.low;
        above = mapping.high - space_get(sorted, samples - 1 - inward).key;
    }
    struct sort_bound low = shared->parent.low, high = shared->parent.high;
    struct sort_bound lowest = {mapping.low - below, 0};
    struct sort_bound highest = {mapping.high + above, bucket->row.length};
    if (number == 0)
        bucket->low = below <= mapping.low && lowest.key > low.key ? lowest : low;
    if (number == mapping.last)
        bucket->high = highest.key >= above && highest.key < high.key ? highest : high;
}

INLINE struct sort_bucket describe_bucket(SHARED const struct sample_space *shared,
                                          struct sort_level level, u32 samples, u32 number) {
    SHARED const struct sort_segment *segment = &shared->segment;
    struct sort_mapping mapping = segment->mapping;
    u64 column = segment->first_tile * (level.fanout + 1) + (u64)number * segment->tiles;
    struct sort_bucket bucket = {segment->row,
                                 {column, segment->tiles, segment->begin},
                                 {mapped_bucket_start(mapping, number), 0},
                                 {mapped_bucket_start(mapping, number + 1), segment->row.length}};
    if (shared->is_uneven) {
        u32 next = smaller((number + 1) * samples / segment->fanout, samples - 1);
        bucket.low = quantile(&shared->samples, samples, number * samples / segment->fanout);
        bucket.high = quantile(&shared->samples, samples, next);
    }
    bound_ends(shared, mapping, samples, number, &bucket);
    return bucket;
}

INLINE struct sort_bucket whole_row(struct sort_row row) {
    struct sort_bucket bucket = {row, {0, 0, 0}, {0, 0}, {KEY_MAX, row.length}};
    return bucket;
}

/* `parents`, `table`, `keys` and `tags` come from the level before. `ranks` is like `table`. */
KERNEL(choose_splitters, struct sample_space, VALUE(struct sort_job, job),
       VALUE(struct sort_level, level), BUFFER(const struct sort_listed_row, list),
       BUFFER(const key_word, input), BUFFER(const struct sort_bucket, parents),
       BUFFER(const u16, table), BUFFER(u32, ranks), BUFFER(key_word, keys), BUFFER(u32, tags),
       BUFFER(struct sort_tile, tiles), BUFFER(struct sort_segment, segments),
       BUFFER(struct sort_bucket, buckets), BUFFER(struct sort_bound, splitters)) {
    SHARED struct sort_segment *segment = &shared->segment;
    u32 own = thread_index();
    if (own == 0)
        shared->parent =
            level.is_first ? whole_row(row_of(job, list, block_index())) : parents[block_index()];
    if (own < MOST_BUCKETS)
        shared->histogram[own] = 0;
    block_barrier();
    struct sort_extent extent = measure_bucket(&shared->scratch, table, shared->parent.pieces);
    extent.count = level.is_first ? (u32)shared->parent.row.length : extent.count;
    if (extent.count == 0)
        return;
    if (own == 0)
        describe_segment(shared, level, extent, block_index());
    block_barrier();

    struct strata strata = strata_of(segment, level.seed + block_index());
    tiles += segment->first_tile;
    for (u32 number = own; number < segment->tiles; number += THREADS) {
        tiles[number].exists = 1;
        tiles[number].segment = block_index();
    }
    walk_pieces(shared, strata, table, ranks, tiles);

    read_samples(shared, job, level.is_first, input, planes_from(keys, tags, segment->row.plane),
                 strata);
    try_mapping(shared, strata.count);
    if (shared->is_uneven)
        block_sort(&shared->samples, strata.count);

    if (own < segment->fanout) {
        struct sort_bucket bucket = describe_bucket(shared, level, strata.count, own);
        buckets[segment->first_bucket + own] = bucket;
        splitters[segment->first_bucket + own] = bucket.low;
        if (own > 0 && bucket.low.tag)
            shared_or(&segment->has_heavy_keys, 1);
    }
    block_barrier();
    if (own == 0) {
        segment->depth = shared->is_uneven ? 32 - leading_zeros(segment->fanout - 1) : 0;
        segments[block_index()] = *segment;
    }
}

#endif
