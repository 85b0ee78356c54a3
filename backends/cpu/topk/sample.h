/* Guesses from a sample where a row's k-th key lies. A wrong guess costs time, and nothing else. */
#ifndef AKD_CPU_SAMPLE_H
#define AKD_CPU_SAMPLE_H

#include "cpu/topk/selection.h"

enum {
    /* Up to this length, a sample saves nothing. */
    UNSAMPLED_LENGTH = 512,
    /* Sampling a row from memory takes about 25 µs at the first size, and a step at the second. */
    STREAM_MOST_SAMPLED = 1 << 12,
    SEARCH_MOST_SAMPLED = 1 << 14,
};

/* One element from each of `count` equal stretches of a row. */
struct row_sample {
    int64_t count, spacing;
    uint64_t seed;
};

/* `most` is a power of two. The seed of the sample comes from the row's address, which no input is
 * built for. */
struct row_sample sample_of(const void *row, int64_t length, int64_t k, int64_t most, int attempt);

static inline int64_t sample_position(struct row_sample sample, int64_t index) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (sample.seed + (uint64_t)index) * golden_ratio;
    mixed = (mixed ^ mixed >> 32) * golden_ratio >> 32;
    return index * sample.spacing + (int64_t)(mixed * (uint64_t)sample.spacing >> 32);
}

/* Reads the sample's elements from `first` to before `end` into those places of `elements`. */
void sample_read(const struct cpu_selection *selection, void *elements, struct row row,
                 struct row_sample sample, int64_t first, int64_t end);
/* In all but about one row in a thousand, the k-th key lies between these ranks of the sample,
 * which count from 1. They may lie outside it. */
int64_t sample_low_rank(struct row_sample sample, int64_t k);
int64_t sample_high_rank(struct row_sample sample, int64_t k);
/* How many of the row's elements that high rank's key is very unlikely to exceed, but for ties. */
int64_t sample_most_taken(struct row_sample sample, int64_t k);
/* A key of about that rank, or a little higher, among the sample's elements. */
uint64_t sample_key(const struct cpu_selection *selection, const void *elements,
                    struct row_sample sample, int64_t rank, void *work);

#endif
