/* A split is the sample sort's partitioning step: it scatters a stretch's items into buckets,
 * which can then be sorted apart.
 *
 * The stretch is cut into stripes, one for each thread. A stripe has a bin, which is a small
 * buffer, for each bucket, and a full bin becomes a block. A bucket is a list of runs: the
 * blocks and last bins that the stripes left for it, in the stripes' order. So equal keys keep
 * their order, and the blocks take the stretch's size whatever the keys are.
 *
 * The functions are called in the order in which they are declared. Calls of one of them on
 * different stripes, buckets or records may run at the same time. */
#ifndef AKD_CPU_SPLIT_H
#define AKD_CPU_SPLIT_H

#include "cpu/sort/items.h"

enum {
    /* The widest range of keys that is counted and not scattered: its counters fit in the cache. */
    MAX_WINDOW = 1 << 16,
    MAX_SAMPLES = 2048
};

/* A prefix sum: what one stripe has in all the buckets before some bucket. */
struct portion {
    u32 places, items, runs; /* `places` counts bare keys that are pivots too */
    i64 last_run;            /* the index of this stripe's last run in that bucket */
};

struct stripe {
    /* Threads that work on neighbouring stripes share no line. */
    _Alignas(LINE_BYTES) struct scatter scatter;
    i64 start, next, end;
    u32 *histogram; /* of the pivots; the window's part ends as a prefix sum */
    struct portion *portions;
};

struct bucket {
    i64 start, first_run;
};

struct split {
    struct stretch stretch;
    struct classifier classifier;
    void *classifier_memory;
    bool streamed;
    i64 longest_bucket; /* items in the longest that split_write() sorts */
    u32 block_bytes;
    u64 *sample; /* NULL, or room for a copy of the sorted sample */
    /* As in struct scatter. With no stores, each stripe has room of its own for its blocks. */
    struct block_store *stores;
    u8 *bucket_stores;
    u32 store_count, chunk_bytes;
    int stripe_count;
    struct stripe *stripes;
    struct bucket *buckets; /* and one more, for the end */
    struct item_run *runs;
};

/* A sample has one key from each equal part of a stretch. */
i64 sample_size(i64 count);
i64 sample_position(i64 count, i64 index, u64 seed);
size_t sample_scratch_bytes(i64 count);

/* For a split that has its stretch. */
void split_lay_out_classifier(struct split *split, struct memory_layout *layout);
/* Chooses the buckets. Returns whether the sample rises, falls or ties, as `enum trend` bits. */
unsigned split_sample(const struct sorting *sorting, struct split *split, u64 seed, void *scratch);
void split_lay_out(const struct sorting *sorting, struct split *split,
                   struct memory_layout *layout);
/* Scatters up to `count` more of a stripe's items. */
void split_scatter(const struct sorting *sorting, const struct split *split, struct stripe *stripe,
                   i64 count);
/* Sets the start of each bucket from `first` to before `end`. Returns where the last one ends. */
i64 split_total(const struct sorting *sorting, const struct split *split, u32 first, u32 end);
/* Lists up to `count` of a stripe's blocks among the runs, from its record number `first`. */
void split_list_blocks(const struct sorting *sorting, const struct split *split,
                       const struct stripe *stripe, i64 first, i64 count);

/* The stretch of a bucket that has `count` items, and was not only counted. */
struct stretch bucket_stretch(const struct sorting *sorting, const struct split *split, u32 bucket,
                              i64 count);

/* The rest are in cache.c. */

/* The scratch memory for a stretch of up to LEAF_MAX_COUNT items. */
size_t cache_scratch_bytes(const struct sorting *sorting, i64 count);
/* Writes the stretch's places from `first` to before `end`. But a mixed bucket is written whole by
 * the call in which it starts or, if it is too long for a leaf, is left to the next round. */
void split_write(struct sort_output *output, const struct split *split, i64 first, i64 end,
                 struct region scratch);
/* Sorts a stretch through a split of its own. False if the scratch memory is too small for that. */
bool sort_by_split(struct sort_output *output, const struct stretch *stretch,
                   struct region scratch);

#endif
