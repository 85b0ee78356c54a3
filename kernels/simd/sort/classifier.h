/* Maps keys to buckets that rise with them and have about the same size, as judged from a sample.
 *
 * A key is first cut down to a summary of 31 bits. The summaries' range is divided into a few
 * segments, and each segment evenly into its share of the buckets.
 *
 * A pivot is a frequent key or, among bare keys, a narrow window of keys that holds most of them.
 * It has a bucket to itself, which needs no sorting: the bucket that held it splits in three. */
#ifndef AKD_SORT_CLASSIFIER_H
#define AKD_SORT_CLASSIFIER_H

#include <stddef.h>

#include "common/types.h"

enum {
    CLASSIFIER_LEVELS = 4,
    CLASSIFIER_SEGMENTS = 1 << CLASSIFIER_LEVELS,
    /* Up to this many pivots are each compared with every key. */
    CLASSIFIER_FEW_PIVOTS = 33,
    /* Keys take turns with this many sets of a narrow window's tallies, so that equal ones do not
     * wait on each other. */
    WINDOW_SETS = 4,
    NARROW_WINDOW = 1024,
};

struct classifier {
    /* A key's summary is min((max(key, lowest) - lowest) >> shift, top). */
    u64 lowest;
    u32 shift, top;

    /* Its bucket is bases[s] + (i32)((summary - starts[s]) * scales[s]), for the last segment s
     * that starts at or below it... */
    int segments;
    i32 starts[CLASSIFIER_SEGMENTS], bases[CLASSIFIER_SEGMENTS];
    float scales[CLASSIFIER_SEGMENTS];
    /* The starts, less one, as a search tree: level l has 2^l of them. */
    i32 tree[CLASSIFIER_LEVELS][CLASSIFIER_SEGMENTS];

    /* ...plus 2 for each pivot below it, and 1 if it is one. */
    u32 pivot_count;
    u64 *pivots;
    u32 *pivot_buckets;
    /* Unless its width is 0, this one of the pivots stands for that many keys from its own. */
    u32 window, window_width;

    /* If there are many pivots, which only bare keys can have, each is in a hash table, where
     * pivot_slot() says. An empty slot has a pivot that belongs in another. */
    u32 slot_count, hash_factor, hash_shift;
    u64 *slots;

    u32 buckets;
    /* Buckets that have one key each, apart from the pivots'. */
    u32 first_pure, end_pure;
};

struct classifier_wishes {
    u64 key_max;
    int most_segments;
    u32 buckets;      /* at least 4 */
    u32 pure_buckets; /* a range of fewer keys gets a bucket for each */
    /* Bare keys that are pivots are only counted, and can have a window. */
    bool bare;
    u32 widest_window;
};

/* For a classifier's arrays. */
size_t classifier_bytes(size_t sample_count);
/* Overwrites the sample, which is sorted and has 64 to 4096 keys. Some bucket will be a pivot's or
 * pure and hold a sampled key, or else the sampled keys will lie in several buckets. */
void classifier_build(struct classifier *classifier, void *memory, u64 *sorted, size_t sample_count,
                      const struct classifier_wishes *wishes);

/* The bucket of each key of a sorted sample. */
void classifier_find_buckets(const struct classifier *classifier, const u64 *sorted, size_t count,
                             u32 *buckets);

/* Many floats differ in their high bits alone, so those are mixed in first. */
INLINE u32 key_slot(u64 key, u32 factor, u32 shift) {
    u32 low = (u32)key, high = (u32)(key >> 32);
    return (low ^ low >> 15 ^ high ^ high >> 13) * factor >> shift;
}

INLINE u32 pivot_slot(const struct classifier *classifier, u32 pivot) {
    return key_slot(classifier->pivots[pivot], classifier->hash_factor, classifier->hash_shift);
}

/* The number of the bucket's pivot, or -1. */
INLINE int bucket_pivot(const struct classifier *classifier, u32 bucket) {
    u32 at = 0;
    for (u32 count = classifier->pivot_count; count > 1; count -= count / 2)
        at += classifier->pivot_buckets[at + count / 2] <= bucket ? count / 2 : 0;
    return classifier->pivot_count && classifier->pivot_buckets[at] == bucket ? (int)at : -1;
}

INLINE u32 pivot_width(const struct classifier *classifier, u32 pivot) {
    return classifier->window_width && pivot == classifier->window ? classifier->window_width : 1;
}

/* From one set of the window's tallies to the next, or 0 if there is only one. */
INLINE size_t window_stride(const struct classifier *classifier) {
    u32 width = classifier->window_width;
    return width > 0 && width <= NARROW_WINDOW ? width + 1 : 0;
}

/* Bare keys have a tally for each pivot. Then come those of the hash table's slots, which stand in
 * for them, or the window's sets, with one for each key and one more. */
INLINE size_t classifier_tallies(const struct classifier *classifier) {
    return classifier->pivot_count + classifier->slot_count + classifier->window_width + 1 +
           (WINDOW_SETS - 1) * window_stride(classifier);
}

INLINE u32 pivot_tally(const struct classifier *classifier, u32 pivot) {
    return classifier->slot_count ? classifier->pivot_count + pivot_slot(classifier, pivot) : pivot;
}

/* Whether its keys need sorting. */
INLINE bool bucket_is_mixed(const struct classifier *classifier, u32 bucket) {
    return (bucket < classifier->first_pure || bucket >= classifier->end_pure) &&
           bucket_pivot(classifier, bucket) < 0;
}

#endif
