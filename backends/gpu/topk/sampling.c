/* A run gives one sample, at random, so the samples among any given items are a sum of independent
 * trials. Its tails are no heavier than those of a Poisson count with the same mean. */
#include "gpu/topk/sampling.h"

#include <math.h>

enum {
    DEVIATIONS = 5,
    /* A small count is skewed, and needs more room than its deviation tells. */
    SKEW_ALLOWANCE = 4,
    /* A sample is a scattered read, and costs as much as room for this many survivors. */
    SAMPLE_COST = 2,
    /* A threshold may take this share more samples than it must, which saves passes. */
    SLACK_DIVISOR = 16
};

/* A count with this mean hardly ever reaches the result, and one with the result as its mean hardly
 * ever falls to half a deviation below this. */
static int64_t well_above(double mean) {
    return (int64_t)ceil(mean + DEVIATIONS * sqrt(mean)) + SKEW_ALLOWANCE;
}

static struct sample_plan sample_at(int64_t wanted, u32 spacing_bits, u32 seed) {
    /* Too few survive if this many samples are winners. */
    int64_t least = well_above(ldexp((double)wanted, -(int)spacing_bits));
    int64_t most = least + least / SLACK_DIVISOR;
    /* Too many survive if so many runs' worth of the best items hold no more than `most` samples.
     */
    int64_t runs = well_above((double)most + SKEW_ALLOWANCE);
    return (struct sample_plan){{spacing_bits, (u32)least, (u32)most, seed}, runs << spacing_bits};
}

struct sample_plan choose_sampling(int64_t length, int64_t wanted, struct sample_limits limits,
                                   u32 seed) {
    struct sample_plan best = {.survivors = length};
    int64_t least_cost = INT64_MAX;
    for (u32 bits = limits.least_spacing_bits; length >> bits > 0; bits++) {
        struct sample_plan sample = sample_at(wanted, bits, seed);
        int64_t samples = length >> bits, cost = SAMPLE_COST * samples + sample.survivors;
        if (samples <= limits.samples && sample.survivors <= limits.survivors &&
            cost < least_cost) {
            best = sample;
            least_cost = cost;
        }
    }
    return best;
}
