/* Deals items out to the buckets of a classifier, a batch at a time. The batch lies in the sort's
 * own memory, which has BATCH_BYTES and KEYS_SPARE_BYTES however few the items are.
 *
 * No count is taken first. Each bucket has a bin, and a bin that fills up becomes a block: it is
 * noted in a list, and either left where it is for a fresh bin, or streamed out to memory. */
#ifndef AKD_SORT_DEAL_H
#define AKD_SORT_DEAL_H

#include "simd/sort/classifier.h"
#include "simd/sort/columns.h"
#include "simd/sort/keys.h"

/* Offsets in the dealer's memory. */
struct bin {
    u32 next, end;
};

struct block_note {
    const char *block;
    u32 bucket, ordinal;
};

/* Memory for streamed blocks, from which any dealer takes a chunk at a time. */
struct block_store {
    _Alignas(LINE_BYTES) char *start;
    size_t bytes;
    _Atomic size_t taken; /* may pass `bytes` */
};

/* What is left of one. */
struct chunk {
    char *next, *end;
};

struct dealer {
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
    /* A streamed block comes from the dealer's chunk of its bucket's store or, once that is full,
     * of a later one. With no `bucket_stores`, the first chunk has room for them all. */
    struct chunk *chunks;
    const u8 *bucket_stores;
    struct block_store *stores;
    u32 store_count, chunk_bytes;
    bool has_overflowed; /* and so has lost items */
    /* Input to fetch meanwhile: `upcoming_size` bytes for each item dealt, that end here. */
    const char *upcoming;
    ptrdiff_t upcoming_size;
    struct block_note *notes, *notes_end;
};

struct deal_kernels {
    int most_segments; /* in a classifier */
    /* Sorts a sample in place, with NETWORK_SPARE_BYTES after it. */
    void (*sort_sample)(u64 *keys, size_t count);
    /* Counts the bare keys that are pivots, and moves the others to the front. Returns their
     * number. */
    size_t (*sieve)(void *keys, size_t count, const struct classifier *classifier, u32 *tallies);
    /* The items are pairs if there are `ties`. Each bucket keeps their order. */
    void (*deal)(struct dealer *dealer, const void *items, size_t count,
                 const struct classifier *classifier, const struct ties *ties);
};

extern const struct deal_kernels SIMD_NAMES(deal_8), SIMD_NAMES(deal_16), SIMD_NAMES(deal_32),
    SIMD_NAMES(deal_64);

INLINE const struct deal_kernels *deal_kernels_for(enum isa isa, size_t key_size) {
    static const struct deal_kernels *const tables[][ISA_COUNT] = {
        SIMD_TABLES(deal_8), SIMD_TABLES(deal_16), SIMD_TABLES(deal_32), SIMD_TABLES(deal_64)};
    return tables[__builtin_ctzll(key_size)][isa];
}

#endif
