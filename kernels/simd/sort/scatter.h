/* The sample sort's scatter: moves items to their buckets, a batch at a time. The batch lies in
 * the sort's own memory, which has BATCH_BYTES and KEYS_SPARE_BYTES however few the items are.
 *
 * As in IPS4o, no histogram is taken first. Each bucket has a bin, a software write-combining
 * buffer. A full bin becomes a block: it is recorded in a list, and either left where it is for
 * a fresh bin, or streamed out to memory. */
#ifndef AKD_SORT_SCATTER_H
#define AKD_SORT_SCATTER_H

#include "simd/sort/classifier.h"
#include "simd/sort/keys.h"
#include "simd/sort/moves.h"

/* Offsets in the scatter's memory. */
struct bin {
    u32 next, end;
};

struct block_record {
    const char *block;
    u32 bucket, ordinal;
};

/* Memory for streamed blocks, from which any scatter takes a chunk at a time. */
struct block_store {
    _Alignas(LINE_BYTES) char *start;
    size_t bytes;
    _Atomic size_t taken; /* may pass `bytes` */
};

/* The unused part of a chunk. */
struct chunk {
    char *next, *end;
};

/* One stripe's bins and blocks. */
struct scatter {
    struct bin *bins;
    u32 *block_counts; /* of each bucket */
    char *memory;
    size_t used_bytes;
    /* A line after each bin takes what a vector writes past its end, and keeps the bins from
     * sharing a few cache sets. */
    u32 block_bytes, bin_stride;
    bool streamed;
    /* The latest full bin is streamed to its block only when the next one fills, because its last
     * stores would hold up the loads. There is one at the start too, which holds nothing, and
     * whose block is a spare one at `used_bytes`. */
    u32 waiting_bin;
    char *waiting_block;
    /* A streamed block comes from the scatter's chunk of its bucket's store or, once that is full,
     * of a later one. With no `bucket_stores`, the first chunk has room for them all. */
    struct chunk *chunks;
    const u8 *bucket_stores;
    struct block_store *stores;
    u32 store_count, chunk_bytes;
    bool has_overflowed; /* and so has lost items */
    /* Input to fetch meanwhile: `upcoming_size` bytes for each item scattered, that end here. */
    const char *upcoming;
    ptrdiff_t upcoming_size;
    struct block_record *records, *records_end;
};

struct scatter_kernels {
    int most_segments; /* in a classifier */
    /* Sorts a sample in place, with NETWORK_SPARE_BYTES after it. */
    void (*sort_sample)(u64 *keys, size_t count);
    /* Counts the bare keys that are pivots, and moves the others to the front. Returns their
     * number. Meanwhile it may fetch as many bytes of input from `upcoming`, which can be NULL. */
    size_t (*count_pivots)(void *keys, size_t count, const struct classifier *classifier,
                           u32 *histogram, const char *upcoming);
    /* The items are pairs if there are `ties`. Each bucket keeps their order. */
    void (*scatter)(struct scatter *scatter, const void *items, size_t count,
                    const struct classifier *classifier, const struct ties *ties);
};

extern const struct scatter_kernels SIMD_NAMES(scatter_8), SIMD_NAMES(scatter_16),
    SIMD_NAMES(scatter_32), SIMD_NAMES(scatter_64);

INLINE const struct scatter_kernels *scatter_kernels_for(enum isa isa, size_t key_size) {
    static const struct scatter_kernels *const tables[][ISA_COUNT] = {
        SIMD_TABLES(scatter_8), SIMD_TABLES(scatter_16), SIMD_TABLES(scatter_32),
        SIMD_TABLES(scatter_64)};
    return tables[__builtin_ctzll(key_size)][isa];
}

#endif
