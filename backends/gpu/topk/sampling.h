/* Sizes the sample from which a top-k's threshold comes. */
#ifndef AKD_GPU_TOPK_SAMPLING_H
#define AKD_GPU_TOPK_SAMPLING_H

#include "device/topk/arguments.h"

struct sample_limits {
    int64_t samples, survivors; /* the most of each */
    u32 least_spacing_bits;
};

struct sample_plan {
    struct sampling sampling;
    /* On any input, from `wanted` to this many items pass the threshold, for all but about one seed
     * in a million. */
    int64_t survivors;
};

/* The cheapest sampling within the limits. If there is none it has no spacing, and all survive. */
struct sample_plan choose_sampling(int64_t length, int64_t wanted, struct sample_limits limits,
                                   u32 seed);

#endif
