/* One step of a vector quicksort, for a leaf whose halves are each much quicker to sort than the
 * whole, because they are denser or more even. For leaf.c. */
#ifndef AKD_SORT_PARTITION_H
#define AKD_SORT_PARTITION_H

#include "simd/sort/set_aside.h"

/* Moves the keys below the pivot to the front, and returns their number. The others go to `upper`.
 * It may write ASIDE_KEYS past the end of either. */
static size_t partition(key_word *keys, size_t count, key_word pivot, key_word *upper) {
    vec pivots = vec_splat(pivot);
    pad_keys(keys, count, pivots);
    size_t lower_count = 0;
    for (size_t at = 0; at < count; at += ASIDE_KEYS) {
        vec these[ASIDE_VECTORS];
        UNROLLED for (size_t part = 0; part < ASIDE_VECTORS; part++) these[part] =
            vec_load(keys + at + part * VEC_LANES);
        UNROLLED for (size_t part = 0; part < ASIDE_VECTORS; part++) {
            lane_mask below = vec_mask_less(these[part], pivots);
            store_chosen_keys(upper + at + part * VEC_LANES - lower_count,
                              below ^ lane_mask_first(VEC_LANES), these[part]);
            lower_count += store_chosen_keys(keys + lower_count, below, these[part]);
        }
    }
    return lower_count;
}

#endif
