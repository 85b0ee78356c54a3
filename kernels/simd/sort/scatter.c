/* Vector code finds the buckets of a batch, and then scalar code scatters it. The scalar loops are
 * bound by their stores, one a cycle, and are written to have as few as they can. */
#include "simd/sort/scatter.h"

#include <stdatomic.h>

#include "simd/sort/heavy_hitters.h"
#include "simd/sort/network.h"

enum {
    SUMMARY_LANES = VEC_BYTES / sizeof(i32),
    /* Each stage of a search waits for the one before, so this many go side by side. */
    GROUP_VECTORS = VEC_BYTES == 64 ? 8 : 4,
    GROUP_KEYS = GROUP_VECTORS * SUMMARY_LANES,
    /* As many segments as one register holds. With half the most, a search starts a level down. */
    ROOT = VEC_BYTES == 64 ? 0 : 1,
    SEGMENTS = CLASSIFIER_SEGMENTS >> ROOT,
    /* Items that are scattered for each prefetch of the input. */
    ITEMS_PER_PREFETCH = 8,
    /* A fresh bin is fetched this many bins before it is used. */
    PREFETCH_BINS = 4,
};

typedef i32 summaries __attribute__((vector_size(VEC_BYTES)));
typedef float fractions __attribute__((vector_size(VEC_BYTES)));

/* For `at` in each of a group's vectors of summaries. */
#define EACH_VECTOR UNROLLED for (int at = 0; at < GROUP_VECTORS; at++)

static void sort_sample(u64 *keys, size_t count) {
    NETWORK(64).sort(keys, count);
}

/* table[index] in each lane, for indices below SEGMENTS. */
INLINE summaries look_up(const void *table, summaries index) {
#if VEC_BYTES == 64
    return (summaries)_mm512_permutexvar_epi32((vec_raw)index, (vec_raw)vec_load(table));
#elif VEC_BYTES == 32
    return (summaries)_mm256_permutevar8x32_epi32((vec_raw)vec_load(table), (vec_raw)index);
#else
    summaries found;
    for (int lane = 0; lane < SUMMARY_LANES; lane++)
        memcpy((i32 *)&found + lane, (const i32 *)table + index[lane], sizeof(i32));
    return found;
#endif
}

INLINE summaries scaled(summaries distances, fractions scales) {
    return __builtin_convertvector(__builtin_convertvector(distances, fractions) * scales,
                                   summaries);
}

/* The children of nodes in the search tree. */
INLINE summaries descend(summaries nodes, summaries these, summaries limits) {
#if VEC_BYTES == 64
    vec_raw left = (vec_raw)(nodes + nodes);
    return (summaries)_mm512_mask_add_epi32(
        left, _mm512_cmpgt_epi32_mask((vec_raw)these, (vec_raw)limits), left, _mm512_set1_epi32(1));
#else
    return nodes + nodes - (these > limits);
#endif
}

INLINE void find_buckets(summaries *buckets, const summaries *these,
                         const struct classifier *classifier) {
    if (classifier->segments == 1) {
        EACH_VECTOR buckets[at] = scaled(these[at], (fractions){0} + classifier->scales[0]);
        return;
    }
    summaries segments[GROUP_VECTORS];
    EACH_VECTOR segments[at] = -(these[at] > classifier->tree[ROOT][0]);
    UNROLLED for (int level = ROOT + 1; level < CLASSIFIER_LEVELS; level++) {
        summaries limits[GROUP_VECTORS];
        EACH_VECTOR limits[at] = look_up(classifier->tree[level], segments[at]);
        EACH_VECTOR segments[at] = descend(segments[at], these[at], limits[at]);
    }
    summaries distances[GROUP_VECTORS];
    EACH_VECTOR
    distances[at] = these[at] - look_up(classifier->starts, segments[at]);
    EACH_VECTOR
    distances[at] = scaled(distances[at], (fractions)look_up(classifier->scales, segments[at]));
    EACH_VECTOR
    buckets[at] = look_up(classifier->bases, segments[at]) + distances[at];
}

INLINE vec load_keys(const key_word *items, int vector, const struct ties *ties) {
    return ties ? load_tied_keys(items + 2 * vector * VEC_LANES, *ties)
                : vec_load(items + vector * VEC_LANES);
}

/* Vector number `at` of a group's small numbers, from the keys' width to 32 bits. */
INLINE summaries to_summaries(const vec *numbers, int at) {
    if (KEY_BITS >= 32)
        return (summaries)(KEY_BITS == 64 ? vec_low_halves(numbers[2 * at], numbers[2 * at + 1])
                                          : numbers[at]);
    key_word __attribute__((vector_size(SUMMARY_LANES * sizeof(key_word)))) narrow;
    memcpy(&narrow, (const key_word *)numbers + at * SUMMARY_LANES, sizeof narrow);
    return __builtin_convertvector(narrow, summaries);
}

INLINE void add_pivots(summaries *buckets, const key_word *items,
                       const struct classifier *classifier, const struct ties *ties) {
    vec keys[GROUP_KEYS / VEC_LANES], steps[GROUP_KEYS / VEC_LANES] = {0};
    UNROLLED for (int at = 0; at < GROUP_KEYS / VEC_LANES; at++) keys[at] =
        load_keys(items, at, ties);
    for (u32 index = 0; index < classifier->pivot_count; index++) {
        vec pivot = vec_splat((key_word)classifier->pivots[index]);
        UNROLLED for (int at = 0; at < GROUP_KEYS / VEC_LANES; at++) steps[at] =
            vec_count_above(steps[at], keys[at], pivot);
    }
    EACH_VECTOR buckets[at] += to_summaries(steps, at);
}

/* The same for many pivots, none of which is among the keys. */
static void search_pivots(u32 *restrict buckets, const key_word *keys, size_t count,
                          const struct classifier *classifier) {
    const u64 *pivots = classifier->pivots;
    u32 last[BATCH_BYTES / sizeof(key_word)];
    memset(last, 0, count * sizeof *last);
    for (u32 left = classifier->pivot_count, half; (half = left / 2) > 0; left -= half)
        for (size_t at = 0; at < count; at++)
            last[at] += half * (pivots[last[at] + half] < keys[at]);
    for (size_t at = 0; at < count; at++)
        buckets[at] += 2 * (last[at] + (pivots[last[at]] < keys[at]));
}

INLINE void classify(summaries *restrict buckets, const key_word *items,
                     const struct classifier *restrict classifier, const struct ties *ties) {
    vec lowest = vec_splat((key_word)classifier->lowest), cut[GROUP_KEYS / VEC_LANES];
    UNROLLED for (int at = 0; at < GROUP_KEYS / VEC_LANES; at++) {
        vec distances = vec_max(load_keys(items, at, ties), lowest) - lowest;
        cut[at] = vec_min(distances >> vec_splat(KEY_BITS < 32 ? 0 : (key_word)classifier->shift),
                          vec_splat((key_word)classifier->top));
    }
    summaries these[GROUP_VECTORS];
    EACH_VECTOR these[at] = to_summaries(cut, at);
    find_buckets(buckets, these, classifier);
    if (classifier->pivot_count && !classifier->slot_count)
        add_pivots(buckets, items, classifier, ties);
}

static struct chunk take_chunk(struct scatter *scatter, u32 first_store) {
    for (u32 at = first_store; at < scatter->store_count; at++) {
        struct block_store *store = &scatter->stores[at];
        if (store->taken >= store->bytes)
            continue;
        size_t start = atomic_fetch_add(&store->taken, scatter->chunk_bytes);
        size_t end = start + scatter->chunk_bytes;
        if (end <= store->bytes)
            return (struct chunk){store->start + start, store->start + end};
    }
    scatter->has_overflowed = true;
    char *spare = scatter->memory + scatter->used_bytes;
    return (struct chunk){spare, spare + scatter->block_bytes};
}

INLINE char *take_block(struct scatter *scatter, u32 bucket) {
    u32 store = scatter->bucket_stores ? scatter->bucket_stores[bucket] : 0;
    struct chunk *chunk = &scatter->chunks[store];
    if (__builtin_expect(chunk->next == chunk->end, 0))
        *chunk = take_chunk(scatter, store);
    chunk->next += scatter->block_bytes;
    return chunk->next - scatter->block_bytes;
}

/* Makes a block of a full bin, and returns the start of the empty one that takes its place. */
__attribute__((noinline)) static u32 close_bin(struct scatter *scatter, u32 bucket) {
    size_t bytes = scatter->block_bytes, used = scatter->used_bytes;
    u32 full = scatter->bins[bucket].end - (u32)bytes, empty = (u32)used;
    char *memory = scatter->memory;
    char *block = scatter->streamed ? take_block(scatter, bucket) : memory + full;
    *scatter->records_end++ = (struct block_record){block, bucket, scatter->block_counts[bucket]++};
    if (scatter->streamed) {
        char *to = scatter->waiting_block;
        empty = scatter->waiting_bin;
        scatter->waiting_bin = full;
        scatter->waiting_block = block;
        for (size_t at = 0; at < bytes; at += LINE_BYTES) {
            prefetch_to_read(memory + full, (i64)at);
            UNROLLED for (size_t part = 0; part < LINE_BYTES; part += VEC_BYTES)
                vec_stream(to + at + part, vec_load(memory + empty + at + part));
        }
    } else {
        scatter->used_bytes += scatter->bin_stride;
        for (size_t at = 0; at < bytes; at += LINE_BYTES)
            prefetch_to_read(memory + used + at, PREFETCH_BINS * scatter->bin_stride);
    }
    scatter->bins[bucket].end = empty + (u32)bytes;
    return empty;
}

INLINE void scatter_item(struct scatter *scatter, struct bin *bins, char *memory, u32 bucket,
                         const char *item, u32 size) {
    u32 next = bins[bucket].next;
    memcpy(memory + next, item, size);
    next += size;
    if (__builtin_expect(next == bins[bucket].end, 0))
        next = close_bin(scatter, bucket);
    bins[bucket].next = next;
}

INLINE void scatter_sized(struct scatter *scatter, const u32 *buckets, const char *items,
                          size_t count, u32 size) {
    struct bin *bins = scatter->bins;
    char *memory = scatter->memory;
    const u32 *end = buckets + count;
    for (; end - buckets >= ITEMS_PER_PREFETCH;
         buckets += ITEMS_PER_PREFETCH, items += ITEMS_PER_PREFETCH * size) {
        prefetch_to_read(scatter->upcoming, (buckets - end) * scatter->upcoming_size);
        UNROLLED for (size_t at = 0; at < ITEMS_PER_PREFETCH; at++)
            scatter_item(scatter, bins, memory, buckets[at], items + at * size, size);
    }
    _Pragma("GCC unroll 1") for (; buckets < end; buckets++, items += size)
        scatter_item(scatter, bins, memory, *buckets, items, size);
}

__attribute__((noinline)) static void scatter_each(struct scatter *scatter, const u32 *buckets,
                                                   const char *items, size_t count, bool paired) {
    if (HAS_PAIRS && paired)
        scatter_sized(scatter, buckets, items, count, 2 * sizeof(key_word));
    else
        scatter_sized(scatter, buckets, items, count, sizeof(key_word));
}

static void scatter_together(struct scatter *scatter, u32 bucket, const char *items, u32 left) {
    struct bin *bin = &scatter->bins[bucket];
    for (u32 bytes; left > 0; left -= bytes, items += bytes) {
        bytes = left < bin->end - bin->next ? left : bin->end - bin->next;
        char *to = scatter->memory + bin->next;
        for (u32 at = 0; at < bytes; at += VEC_BYTES)
            vec_store(to + at, vec_load(items + at));
        bin->next += bytes;
        if (bin->next == bin->end)
            bin->next = close_bin(scatter, bucket);
    }
}

static void scatter_batch(struct scatter *scatter, const void *items, size_t count,
                          const struct classifier *classifier, const struct ties *ties) {
    summaries found[BATCH_KEYS / SUMMARY_LANES + 1];
    bool paired = HAS_PAIRS && ties;
    size_t size = (paired ? 2 : 1) * sizeof(key_word);
    for (size_t at = 0; at < count; at += GROUP_KEYS) {
        const key_word *first = (const key_word *)((const char *)items + at * size);
        if (paired)
            classify(found + at / SUMMARY_LANES, first, classifier, ties);
        else
            classify(found + at / SUMMARY_LANES, first, classifier, NULL);
    }
    if (classifier->slot_count)
        search_pivots((u32 *)found, items, count, classifier);
    /* In a row that is roughly in order, neighbours go to the same bucket. */
    const u32 *buckets = (const u32 *)found;
    u16 ends[MAX_STREAKS];
    size_t streaks = PASTE(keys_32_, SIMD_ISA).find_streaks(ends, buckets, count);
    for (size_t at = 0, start = 0; at < streaks; start = ends[at++])
        scatter_together(scatter, buckets[start], (const char *)items + start * size,
                         (u32)((ends[at] - start) * size));
    if (!streaks)
        scatter_each(scatter, buckets, items, count, paired);
}

const struct scatter_kernels SIMD_NAME(scatter) = {SEGMENTS, sort_sample, count_pivots,
                                                   scatter_batch};
