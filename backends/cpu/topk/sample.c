#include "cpu/topk/sample.h"

#include <math.h>

/* How far a guess stays from the expected rank, in standard deviations. */
#define DEVIATIONS 3.0F
#define LEAST_SAMPLED_BITS 7

/* This balances reading the sample against holding the elements that a rough guess lets in. */
struct row_sample sample_of(const void *row, int64_t length, int64_t k, int64_t most, int attempt) {
    int length_bits = 63 - __builtin_clzll((uint64_t)length);
    int k_bits = 64 - __builtin_clzll((uint64_t)k);
    int64_t bits =
        larger(larger(length_bits / 2 - 1, (length_bits + k_bits) / 3), LEAST_SAMPLED_BITS);
    bits = smaller(bits, __builtin_ctzll((uint64_t)most));
    return (struct row_sample){INT64_C(1) << bits, length >> bits,
                               (uintptr_t)row + (uint64_t)attempt * SEARCH_MOST_SAMPLED};
}

INLINE void read_sized(int64_t size, char *restrict to, const char *from, int64_t stride,
                       struct row_sample sample, int64_t first, int64_t end) {
    for (int64_t index = first; index < end; index++)
        __builtin_memcpy(to + index * size, from + sample_position(sample, index) * stride * size,
                         (size_t)size);
}

void sample_read(const struct cpu_selection *selection, void *elements, struct row row,
                 struct row_sample sample, int64_t first, int64_t end) {
    const char *from = input_at(selection->job, row, 0);
    int64_t stride = selection->job->input->stride;
    FOR_SIZE(selection->element_size, read_sized, elements, from, stride, sample, first, end);
}

/* The number of winners in a sample varies no more than a Poisson variable does. */
static int64_t deviant_rank(struct row_sample sample, int64_t k, float deviations) {
    float expected = (float)k / (float)sample.spacing;
    return (int64_t)(expected + deviations * sqrtf(expected));
}

int64_t sample_low_rank(struct row_sample sample, int64_t k) {
    return deviant_rank(sample, k, -DEVIATIONS) - 1;
}

int64_t sample_high_rank(struct row_sample sample, int64_t k) {
    return smaller(deviant_rank(sample, k, DEVIATIONS) + 3, k);
}

int64_t sample_most_taken(struct row_sample sample, int64_t k) {
    int64_t rank = sample_high_rank(sample, k);
    return (rank + (int64_t)((DEVIATIONS + 2) * sqrtf((float)rank)) + 2) * sample.spacing;
}

uint64_t sample_key(const struct cpu_selection *selection, const void *elements,
                    struct row_sample sample, int64_t rank, void *work) {
    if (rank < 1)
        return 0;
    size_t most = (size_t)rank + (size_t)sqrtf((float)rank) / 2;
    if (most >= (size_t)sample.count)
        return selection->worst_key;
    return selection->kernels
        ->find_cut(elements, (size_t)sample.count, (size_t)rank, most, &selection->order, work)
        .limit;
}
