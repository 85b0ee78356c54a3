/* Chooses a classifier's pivots. For classifier.c. */
#ifndef AKD_SORT_PIVOTS_H
#define AKD_SORT_PIVOTS_H

#include "simd/sort/classifier.h"

/* Sorted keys. */
struct sorted_sample {
    u64 *keys;
    size_t count;
};

INLINE size_t most_pivots(size_t sample_count) {
    return sample_count / 2 + sample_count / 8 + CLASSIFIER_FEW_PIVOTS;
}

INLINE size_t most_slots(size_t sample_count) {
    return 4 * sample_count;
}

/* Sets all that concerns pivots but their buckets. Returns what they leave of the sample, which it
 * overwrites. */
struct sorted_sample choose_pivots(struct classifier *classifier, struct sorted_sample sample,
                                   const struct classifier_options *options);

#endif
