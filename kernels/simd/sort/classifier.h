/* The sample sort's classifier: maps keys to buckets that rise with them and have about the same
 * size. Instead of searching splitters, it evaluates a piecewise linear model of the sample's
 * distribution, as in Kristo et al., "The Case for a Learned Sorting Algorithm", 2020.
 *
 * A key is first cut down to a summary of 31 bits. The summaries' range is divided into a few
 * segments, and each segment evenly into its share of the buckets.
 *
 * A pivot is a heavy hitter: a frequent key or, among bare keys (those with no tag), a narrow
 * window of keys that holds most of them. It has an equality bucket, which needs no sorting: the
 * bucket that held it splits in three. */
#ifndef AKD_SORT_CLASSIFIER_H
#define AKD_SORT_CLASSIFIER_H

#include <stddef.h>

#include "common/types.h"

enum {
    CLASSIFIER_LEVELS = 4,
    CLASSIFIER_SEGMENTS = 1 << CLASSIFIER_LEVELS,
    /* Up to this many pivots are each compared with every key. */
    CLASSIFIER_FEW_PIVOTS = 33,
    /* A narrow window's histogram has this many copies, so that equal keys do not wait on one
     * counter. */
    WINDOW_COPIES = 4,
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
    /* A bare key that is so frequent that it is set aside first, and the pivot that counts it. */
    bool has_commonest;
    u32 commonest_pivot;
    u64 commonest;

    /* If there are many pivots, which only bare keys can have, each is in a hash table, where
     * pivot_slot() says. An empty slot has a pivot that belongs in another. */
    u32 slot_count, hash_factor, hash_shift;
    u64 *slots;

    u32 buckets;
    /* Buckets that have one key each, apart from the pivots'. */
    u32 first_pure, end_pure;
};

struct classifier_options {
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
                      const struct classifier_options *options);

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

/* Counters from one copy of the window's histogram to the next, or 0 if there is only one. */
INLINE size_t window_stride(const struct classifier *classifier) {
    u32 width = classifier->window_width;
    return width > 0 && width <= NARROW_WINDOW ? width + 1 : 0;
}

/* A stripe's histogram has a counter for each pivot. Then comes one for each slot of the hash
 * table, which are used instead, or each copy of the window's, which has one for each key in it and
 * one for keys outside. */
INLINE size_t histogram_length(const struct classifier *classifier) {
    return classifier->pivot_count + classifier->slot_count + classifier->window_width + 1 +
           (WINDOW_COPIES - 1) * window_stride(classifier);
}

INLINE u32 pivot_counter(const struct classifier *classifier, u32 pivot) {
    return classifier->slot_count ? classifier->pivot_count + pivot_slot(classifier, pivot) : pivot;
}

/* Whether its keys need sorting. */
INLINE bool bucket_is_mixed(const struct classifier *classifier, u32 bucket) {
    return (bucket < classifier->first_pure || bucket >= classifier->end_pure) &&
           bucket_pivot(classifier, bucket) < 0;
}

#endif
