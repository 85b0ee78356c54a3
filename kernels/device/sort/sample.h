/* The first kernel of a level. A block takes a segment, which is a row or a bucket of the level
 * before, cuts it into tiles, and decides from a stratified sample how to split it.
 *
 * The sample has one item from a random place in each of many equal strata. If it is spread evenly
 * over its range, a linear mapping splits the segment. Failing that, a curve that is fitted to it
 * may. Otherwise its quantiles do, so buckets come out about equal whatever the keys are. A
 * frequent key gets a bucket of its own if it has no tags, and otherwise its tags divide it. */
#ifndef AKD_DEVICE_SORT_SAMPLE_H
#define AKD_DEVICE_SORT_SAMPLE_H

#include "device/block.h"
#include "device/sort/block_sort.h"
#include "device/sort/buckets.h"
#include "device/sort/curve.h"
#include "device/sort/operands.h"

#define READ_BATCH (SORT_ITEMS < 8 ? SORT_ITEMS : 8) /* a thread's loads in flight */

enum {
    /* With so many, one bucket in a million has 2.7 times the mean length. */
    SAMPLES_PER_BUCKET = SORT_LEAST_PIECE,
    /* A key that is rarer than this in the sample can go to one bucket whole. */
    HEAVY_SAMPLES = 4,
    /* For fewer buckets, a search costs no more than a mapping. */
    LEAST_MAPPED_FANOUT = 8,
    /* A mapping is refused if a bucket, or a few together, get over this percentage of their share
     * of the sample. Even keys rarely do, and keys that would overflow a block rarely do not. */
    UNEVEN_ONE = 235,
    UNEVEN_FEW = 165,
    FEW_BUCKETS = 4,
    /* Items pass the ends of the sample by about as far as so many samples span. */
    END_SAMPLES = 8,
    /* Among even keys a wider margin costs little, and is next to never passed. */
    EVEN_END_SAMPLES = 32
};

struct sample_space {
    struct sort_space samples; /* at first, each key is the position to read it from */
    struct block_scratch scratch;
    struct sort_segment parent, segment;
    struct sort_bound low; /* as the segment's `high` */
    u32 histogram[MOST_BUCKETS];
    u32 cells[CURVE_CELLS];
    u32 refused; /* the last method that would overfill a bucket, plus 1 */
    u32 has_one_key, has_heavy_keys;
};

struct strata {
    u32 length, count;
    u32 reciprocal; /* (2^32 - 1) / length */
    u32 total;      /* of their items: the last is short */
    u32 seed;
};

INLINE void start_row(SHARED struct sample_space *shared, struct sort_row row) {
    struct sort_bound lowest = {0, 0}, highest = {KEY_MAX, row.length};
    struct sort_pieces none = {0, 0, 0, 0, 0};
    shared->segment.row = row;
    shared->segment.pieces = none;
    shared->segment.count = (u32)row.length;
    shared->segment.high = highest;
    shared->low = lowest;
    shared->has_one_key = 0;
}

/* Its count is so far only that of the items which lie in no piece. */
INLINE void start_bucket(SHARED struct sample_space *shared, struct sort_level parent_level,
                         GLOBAL const struct sort_bound *splitters, u32 number) {
    SHARED const struct sort_segment *parent = &shared->parent;
    u32 bucket = number - (u32)parent->first_bucket;
    struct sort_bound low = bucket_bound(parent, splitters, bucket);
    struct sort_bound high = bucket_bound(parent, splitters, bucket + 1);
    shared->segment.row = parent->row;
    shared->segment.pieces = pieces_of(parent, parent_level, bucket, 1);
    shared->segment.count = parent->tiles ? 0 : parent->count;
    shared->segment.high = high;
    shared->low = low;
    shared->has_one_key = holds_one_key(parent, bucket, low, high);
}

/* Where the segment belongs in the sorted row: after all that precedes its pieces in their tiles.
 */
INLINE struct sort_extent measure_segment(SHARED struct sample_space *shared,
                                          GLOBAL const u16 *table) {
    struct sort_pieces pieces = shared->segment.pieces;
    struct sort_extent extent = {pieces.origin, shared->segment.count};
    u64 sums = 0;
    NO_UNROLL
    for (u32 first = thread_index(); first < pieces.tiles; first += READ_BATCH * THREADS) {
        UNROLL
        for (u32 turn = 0; turn < READ_BATCH; turn++) {
            struct sort_extent piece = piece_of(table, pieces, first + turn * THREADS);
            sums += (u64)piece.begin << 32 | piece.count;
        }
    }
    sums = block_reduce_64(&shared->scratch, COMBINE_SUM, sums);
    extent.begin += (u32)(sums >> 32);
    extent.count += (u32)sums;
    return extent;
}

/* Segments lie in order, and each rounds up by less than one tile and one bucket. So they can be
 * numbered from their places, with no counter, at the price of some unused numbers. */
INLINE void place_segment(SHARED struct sample_space *shared, struct sort_level level,
                          struct sort_extent extent, u32 number) {
    SHARED struct sort_segment *segment = &shared->segment;
    u64 place = segment->row.plane + extent.begin;
    bool is_split = !shared->has_one_key;
    segment->first_tile = place / SORT_CAPACITY + number;
    segment->first_bucket = place / level.target + number;
    segment->begin = extent.begin;
    segment->count = extent.count;
    segment->tiles = is_split ? ceiling(extent.count, SORT_CAPACITY) : 0;
    segment->fanout = is_split ? smaller((extent.count - 1) / level.target + 1, level.fanout) : 1;
    struct sort_mapping none = {0, 0, 0, 0, 0, 0};
    segment->mapping = none;
    segment->method = segment->depth = shared->refused = shared->has_heavy_keys = 0;
}

INLINE struct strata strata_of(SHARED const struct sort_segment *segment, u32 seed) {
    u32 length = ceiling(segment->count, segment->fanout * SAMPLES_PER_BUCKET);
    struct strata strata = {length, ceiling(segment->count, length), ~0U / length, segment->count,
                            sort_scramble(seed)};
    return strata;
}

/* How many of the segment's items come before a sample. */
INLINE u32 sample_rank(struct strata strata, u32 sample) {
    u32 begin = sample * strata.length;
    u64 width = smaller(strata.length, strata.total - begin);
    return begin + (u32)(width * sort_scramble(strata.seed + sample) >> 32);
}

/* Notes the tiles that start or end in a piece, and the samples that lie in it. `rank` is the
 * number of items in the pieces before it. */
INLINE void visit_piece(SHARED struct sample_space *shared, struct strata strata,
                        GLOBAL struct sort_tile *tiles, u32 number, u32 rank,
                        struct sort_extent source) {
    u32 end = rank + source.count, tile = ceiling(rank, SORT_CAPACITY);
    if (tile * SORT_CAPACITY < end)
        tiles[tile].first_piece = number;
    if (rank / SORT_CAPACITY < end / SORT_CAPACITY)
        tiles[rank / SORT_CAPACITY].last_piece = number;
    if (end == strata.total)
        tiles[(end - 1) / SORT_CAPACITY].last_piece = number;
    NO_UNROLL
    for (u32 sample = (u32)((u64)rank * strata.reciprocal >> 32); sample * strata.length < end;
         sample++) {
        u32 into_piece = sample_rank(strata, sample) - rank;
        if (into_piece < source.count)
            space_put(&shared->samples, sample, item_of(source.begin + into_piece, 0));
    }
}

/* Each thread takes a few neighbouring pieces at a time. `offsets` is laid out as the table, and
 * gets where each piece starts in one of the segment's own tiles. */
INLINE void walk_pieces(SHARED struct sample_space *shared, struct strata strata,
                        GLOBAL const u16 *table, GLOBAL u16 *offsets,
                        GLOBAL struct sort_tile *tiles) {
    struct sort_pieces pieces = shared->segment.pieces;
    u32 batch = smaller(ceiling(pieces.tiles, THREADS), READ_BATCH);
    NO_UNROLL
    for (u32 done = 0, reached = 0; done < pieces.tiles; done += batch * THREADS) {
        u32 first = done + thread_index() * batch, sum = 0, total;
        struct sort_extent found[READ_BATCH];
        UNROLL
        for (u32 turn = 0; turn < READ_BATCH; turn++) {
            found[turn] = piece_of(table, pieces, turn < batch ? first + turn : pieces.tiles);
            sum += found[turn].count;
        }
        u32 rank = reached + block_scan_32(&shared->scratch, sum, &total);
        UNROLL
        for (u32 turn = 0; turn < READ_BATCH; turn++) {
            struct sort_extent source = {piece_source(pieces, first + turn, found[turn]),
                                         found[turn].count};
            if (turn < batch && first + turn < pieces.tiles)
                offsets[pieces.start_entry + first + turn] = (u16)(rank % SORT_CAPACITY);
            if (source.count)
                visit_piece(shared, strata, tiles, first + turn, rank, source);
            rank += source.count;
        }
        reached += total;
    }
    block_barrier();
}

INLINE item_key reduce_keys(SHARED struct block_scratch *scratch, enum combine how, item_key key) {
    return KEY_BITS == 64 ? (item_key)block_reduce_64(scratch, how, key)
                          : block_reduce_32(scratch, how, (u32)key);
}

/* Reads the samples, and returns a mapping from the lowest key to the highest. Tags that lie in the
 * planes are left for read_sample_tags, since only a tree needs them. */
INLINE struct sort_mapping read_samples(SHARED struct sample_space *shared, struct sort_job job,
                                        struct sort_level level, GLOBAL const key_word *input,
                                        GLOBAL const key_word *keys, struct strata strata) {
    i64 row = shared->segment.row.input;
    item_key least = KEY_MAX, most = 0;
    NO_UNROLL
    for (u32 first = thread_index(); first < strata.count; first += READ_BATCH * THREADS) {
        struct item items[READ_BATCH];
        UNROLL
        for (u32 turn = 0; turn < READ_BATCH; turn++) {
            u32 sample = first + turn * THREADS;
            items[turn] = item_last();
            if (sample < strata.count && level.is_first) {
                u32 position =
                    smaller(sort_sampled_position(sample_rank(strata, sample), level.seed),
                            strata.total - 1);
                items[turn] = item_of(read_element(job, input, row, position), position);
            } else if (sample < strata.count) {
                u32 position = (u32)space_get(&shared->samples, sample).key;
                items[turn] = sorted_form(
                    job.order, item_of(keys[shared->segment.row.plane + position], position),
                    sample_rank(strata, sample));
            }
        }
        if (level.is_first)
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
    struct sort_bound low = {reduce_keys(&shared->scratch, COMBINE_MIN, least), 0};
    struct sort_bound high = {reduce_keys(&shared->scratch, COMBINE_MAX, most), 0};
    return mapping_of(low, high, 0, shared->segment.fanout);
}

INLINE void read_sample_tags(SHARED struct sort_space *samples, u32 count, GLOBAL const u32 *tags) {
    for (u32 at = thread_index(); at < count; at += THREADS) {
        struct item item = space_get(samples, at);
        space_put(samples, at, item_of(item.key, tags[item.tag]));
    }
}

INLINE u32 interpolated_bucket(SHARED const struct sample_space *shared, enum sort_method method,
                               struct sort_mapping mapping, item_key key) {
    return method == SORT_BY_CURVE ? curved_bucket(shared->cells, mapping, key)
                                   : mapped_bin(mapping, key);
}

/* Whether a mapping or a curve would share the samples well among the buckets. */
INLINE bool is_even(SHARED struct sample_space *shared, enum sort_method method,
                    struct sort_mapping mapping, u32 samples) {
    u32 bucket = thread_index(), fanout = shared->segment.fanout, few = 0;
    if (bucket < fanout)
        shared->histogram[bucket] = 0;
    block_barrier();
    for (u32 at = thread_index(); at < samples; at += THREADS) {
        item_key key = space_get(&shared->samples, at).key;
        shared_add(&shared->histogram[interpolated_bucket(shared, method, mapping, key)], 1);
    }
    block_barrier();
    if (bucket < fanout) {
        for (u32 other = bucket; other < smaller(bucket + FEW_BUCKETS, fanout); other++)
            few += shared->histogram[other];
        if (100 * shared->histogram[bucket] * fanout > UNEVEN_ONE * samples ||
            100 * few * fanout > UNEVEN_FEW * FEW_BUCKETS * samples)
            shared_max(&shared->refused, method + 1);
    }
    block_barrier();
    return shared->refused <= (u32)method;
}

/* Makes the mapping one to the curve's cells, and counts the samples in each. */
INLINE void count_cells(SHARED struct sample_space *shared, struct sort_mapping *mapping,
                        u32 samples) {
    struct sort_bound low = {mapping->low, 0}, high = {mapping->high, 0};
    *mapping = mapping_of(low, high, 0, CURVE_CELLS);
    for (u32 at = thread_index(); at < samples; at += THREADS)
        shared_add(&shared->cells[mapped_bin(*mapping, space_get(&shared->samples, at).key)], 1);
}

/* The cheapest that splits the samples evenly. `mapping` spans them, and becomes the method's. Both
 * tries pass the same barriers, since PoCL compiles all that follows once for each way to get here.
 */
INLINE enum sort_method choose_method(SHARED struct sample_space *shared,
                                      struct sort_mapping *mapping, u32 samples) {
    u32 fanout = shared->segment.fanout;
    u32 method = fanout < LEAST_MAPPED_FANOUT ? SORT_BY_TREE : SORT_BY_MAPPING;
    NO_UNROLL
    for (; method < SORT_BY_TREE; method++) {
        if (method == SORT_BY_CURVE)
            count_cells(shared, mapping, samples);
        fit_curve(shared->cells, &shared->scratch, fanout,
                  mapped_place(*mapping, (item_key)mapping->high));
        if (is_even(shared, (enum sort_method)method, *mapping, samples))
            break;
    }
    return (enum sort_method)method;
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

/* A bucket's splitter, from the sorted samples. Its tag is 0 unless it divides a heavy key. */
INLINE struct sort_bound quantile(SHARED const struct sort_space *samples, u32 count,
                                  struct sort_level level, u32 fanout, u32 bucket) {
    u32 rank = bucket * count / fanout;
    struct item item = space_get(samples, rank);
    struct sort_bound bound = {item.key, 0};
    u32 below = count_below(samples, rank, item.key, false);
    u32 end = count_below(samples, count, item.key, true);
    if (SORT_TAGGED) {
        bound.tag = end - below < HEAVY_SAMPLES ? 0 : item.tag;
    } else if (bucket > 1 && below <= (bucket - 1) * count / fanout) {
        /* The splitter before has this key too, so this one closes its equality bucket. */
        bound.key += item.key < KEY_MAX ? 1 : 0;
    } else if (level.is_last && end - below >= HEAVY_SAMPLES &&
               end <= (bucket + 1) * count / fanout) {
        /* Items draw random tags as they are split, so this is the share to leave below. */
        bound.tag = ~0U / (end - below) * (rank - below);
    }
    return bound;
}

/* Narrows the segment's bounds to a little beyond its samples. */
INLINE void bound_segment(SHARED struct sample_space *shared, struct sort_mapping mapping,
                          u32 samples, bool are_sorted) {
    SHARED const struct sort_space *sorted = &shared->samples;
    u32 inward = smaller(END_SAMPLES, samples - 1);
    u64 below = (mapping.high - mapping.low) >> (32 - leading_zeros(samples / EVEN_END_SAMPLES));
    u64 above = below;
    if (are_sorted) {
        below = space_get(sorted, inward).key - mapping.low;
        above = mapping.high - space_get(sorted, samples - 1 - inward).key;
    }
    struct sort_bound lowest = {mapping.low - below, 0};
    struct sort_bound highest = {mapping.high + above, shared->segment.row.length};
    if (below <= mapping.low && lowest.key > shared->low.key)
        shared->low = lowest;
    if (highest.key >= above && highest.key < shared->segment.high.key)
        shared->segment.high = highest;
    /* A parent's bounds may be estimates too. */
    if (mapping.low < shared->low.key)
        shared->low.key = mapping.low;
    if (mapping.high > shared->segment.high.key)
        shared->segment.high.key = mapping.high;
}

/* Completes the segment, and writes its curve and all its splitters but the first. */
INLINE void split_by_sample(SHARED struct sample_space *shared, struct sort_level level,
                            struct sort_mapping mapping, u32 samples, GLOBAL const u32 *tags,
                            GLOBAL struct sort_bound *splitters, GLOBAL u32 *cells) {
    SHARED struct sort_segment *segment = &shared->segment;
    u32 own = thread_index(), fanout = segment->fanout;
    enum sort_method method = choose_method(shared, &mapping, samples);
    if (SORT_TAGGED && !SORT_CARRIES && !level.is_first && method == SORT_BY_TREE)
        read_sample_tags(&shared->samples, samples, tags + segment->row.plane);
    block_sort(&shared->samples, method == SORT_BY_TREE ? samples : 0);
    if (method != SORT_BY_TREE)
        fanout = interpolated_bucket(shared, method, mapping, (item_key)mapping.high) + 1;
    for (u32 at = own; method == SORT_BY_CURVE && at < CURVE_CELLS; at += THREADS)
        cells[at] = shared->cells[at];

    if (own > 0 && own < fanout) {
        struct sort_bound splitter = {0, 0};
        if (method == SORT_BY_TREE)
            splitter = quantile(&shared->samples, samples, level, fanout, own);
        else
            splitter.key = first_key_at(mapping, method == SORT_BY_CURVE
                                                     ? first_curved_place(shared->cells, own)
                                                     : (u64)own << 32);
        splitters[segment->first_bucket + own] = splitter;
        if (splitter.tag)
            shared_or(&shared->has_heavy_keys, 1);
    }
    if (own == THREADS - 1) {
        bound_segment(shared, mapping, samples, method == SORT_BY_TREE);
        segment->mapping = mapping;
        segment->fanout = fanout;
        segment->method = method;
        segment->depth = 32 - leading_zeros(fanout - 1);
    }
    block_barrier();
    if (own == 0 && shared->has_heavy_keys)
        segment->method = SORT_BY_TAGGED_TREE;
}

INLINE void publish_segment(SHARED const struct sample_space *shared, struct sort_level level,
                            u32 number, GLOBAL u32 *owners, GLOBAL struct sort_segment *segments,
                            GLOBAL struct sort_bound *splitters) {
    SHARED const struct sort_segment *segment = &shared->segment;
    if (thread_index() < segment->fanout && !level.is_last)
        owners[segment->first_bucket + thread_index()] = number + 1;
    if (thread_index() == 0) {
        splitters[segment->first_bucket] = shared->low;
        segments[number] = *segment;
    }
}

/* The arguments from `parent_level` to `tags` come from the level before. For each bucket, the
 * owners have 1 more than its segment's number. Those, and the segments and tiles, start as zeros.
 */
KERNEL(choose_splitters, struct sample_space, VALUE(struct sort_job, job),
       VALUE(struct sort_level, level), BUFFER(const struct sort_listed_row, list),
       BUFFER(const key_word, input), VALUE(struct sort_level, parent_level),
       BUFFER(const u32, parent_owners), BUFFER(const struct sort_segment, parents),
       BUFFER(const struct sort_bound, parent_splitters), BUFFER(const u16, table),
       BUFFER(key_word, keys), BUFFER(u32, tags), BUFFER(u16, offsets), BUFFER(u32, owners),
       BUFFER(struct sort_segment, segments), BUFFER(struct sort_bound, splitters),
       BUFFER(u32, curves), BUFFER(struct sort_tile, tiles)) {
    SHARED struct sort_segment *segment = &shared->segment;
    u32 own = thread_index(), owner = level.is_first ? 0 : parent_owners[block_index()];
    if (!level.is_first && !owner)
        return;
    if (own == 0 && level.is_first) {
        start_row(shared, row_of(job, list, block_index()));
    } else if (own == 0) {
        shared->parent = parents[owner - 1];
        start_bucket(shared, parent_level, parent_splitters, block_index());
    }
    for (u32 at = own; at < CURVE_CELLS; at += THREADS)
        shared->cells[at] = 0;
    block_barrier();
    struct sort_extent extent = measure_segment(shared, table);
    if (extent.count == 0)
        return;
    if (own == 0)
        place_segment(shared, level, extent, block_index());
    block_barrier();

    if (segment->tiles == 0) {
        publish_segment(shared, level, block_index(), owners, segments, splitters);
        return;
    }
    struct strata strata = strata_of(segment, level.seed + block_index());
    tiles += segment->first_tile;
    for (u32 number = own; number < segment->tiles; number += THREADS)
        tiles[number].owner = block_index() + 1;
    walk_pieces(shared, strata, table, offsets, tiles);
    struct sort_mapping mapping = read_samples(shared, job, level, input, keys, strata);
    split_by_sample(shared, level, mapping, strata.count, tags, splitters,
                    curves + (u64)block_index() * CURVE_CELLS);
    publish_segment(shared, level, block_index(), owners, segments, splitters);
}

#endif
