#include "cpu/nearest/codes.h"

#include <string.h>

enum {
    /* The mean of this many is off by an eighth of a standard deviation. */
    CENTRE_SAMPLES = 64,
    /* Coding this many vectors takes as long as fetching one. */
    VECTORS_AHEAD = 2
};

/* Keeps a sum of samples finite. */
#define LARGEST_SAMPLE_SQUARE 0x1p200
/* Between these, no sum of products has overflowed, or lost more than a rounding to underflow. */
#define LEAST_SOUND_SQUARE 0x1p-900
#define LARGEST_SOUND_SQUARE 0x1p900

double normaliser(double square) {
    if (square == 0)
        return 0;
    return square > LEAST_SOUND_SQUARE && square < LARGEST_SOUND_SQUARE ? 1 / sqrt(square) : NAN;
}

void find_centre(const struct base *base, const struct nearest_scratch *scratch, float *centre) {
    i64 dimensions = base->shape.dimensions;
    float samples = 0;
    memset(centre, 0, (size_t)dimensions * sizeof *centre);
    for (i64 sample = 0; sample < CENTRE_SAMPLES; sample++) {
        const void *vector =
            base_vector(base, sample * base->shape.count / CENTRE_SAMPLES, scratch);
        double square = base->kernel->product(vector, vector, dimensions);
        if (!(square > LEAST_SOUND_SQUARE && square < LARGEST_SAMPLE_SQUARE))
            continue;
        base->kernel->add_scaled(centre, vector, base->is_normalised ? normaliser(square) : 1,
                                 dimensions);
        samples++;
    }
    for (i64 at = 0; samples > 0 && at < dimensions; at++)
        centre[at] /= samples;
}

void encode_panel(const struct base *base, i64 index, const struct nearest_scratch *scratch,
                  struct panel *panel) {
    const u32 plus_128 = 0x80808080;
    const i8 *codes = scratch->codes;
    i64 dimensions = base->shape.dimensions, groups = code_groups(base);
    i64 first = index * PANEL_VECTORS;
    panel->zeros = 0;
    for (i64 at = 0; at < PANEL_VECTORS && first + at < base->shape.count; at++) {
        base_prefetch(base, smaller(first + at + VECTORS_AHEAD, base->shape.count - 1));
        const void *vector = base_vector(base, first + at, scratch);
        double factor =
            base->is_normalised ? normaliser(base->kernel->product(vector, vector, dimensions)) : 1;
        struct coding coding = base->kernel->encode(vector, factor, base->centre, dimensions,
                                                    CODE_LIMIT, scratch->room, scratch->codes);
        panel->scale[at] = coding.scale;
        panel->remainder[at] = coding.remainder;
        panel->length[at] = coding.length;
        /* A zero vector's distance from a unit one would make their cosine a half. */
        panel->half_square[at] = coding.half_square + (factor == 0 ? 0.499F : 0);
        panel->zeros |= (u64)(factor == 0) << at;
        for (i64 group = 0; group < groups; group++) {
            u32 word;
            memcpy(&word, codes + group * CODE_GROUP, sizeof word);
            panel->codes[group][at] = word ^ plus_128;
        }
    }
}
