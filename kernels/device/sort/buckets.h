/* What a segment's splitters tell of its buckets. Bucket i takes the items from splitter i up to,
 * but not with, splitter i + 1. Splitter 0 and the segment's `high` are only estimates, since the
 * first and the last bucket take all that lies beyond. */
#ifndef AKD_DEVICE_SORT_BUCKETS_H
#define AKD_DEVICE_SORT_BUCKETS_H

#include "device/sort/pieces.h"

INLINE u32 ceiling(u32 count, u32 unit) {
    return (count + unit - 1) / unit;
}

/* Where the bucket starts, or for the segment's fanout where the last one ends. */
INLINE struct sort_bound bucket_bound(SHARED const struct sort_segment *segment,
                                      GLOBAL const struct sort_bound *splitters, u32 bucket) {
    struct sort_bound bound = segment->high;
    if (bucket < segment->fanout)
        bound = splitters[segment->first_bucket + bucket];
    return bound;
}

/* Whether it is an equality bucket, whose items are all alike and so need no sorting (Axtmann,
 * Witt, Ferizovic and Sanders, "In-Place Parallel Super Scalar Samplesort", 2017). */
INLINE bool holds_one_key(SHARED const struct sort_segment *segment, u32 bucket,
                          struct sort_bound low, struct sort_bound high) {
    bool is_narrow = high.key - low.key <= (high.tag ? 0 : 1) && bucket + 1 < segment->fanout;
    return !SORT_TAGGED &&
           (segment->tiles == 0 || (bucket > 0 && (is_narrow || low.key == KEY_MAX)));
}

#endif
