/* How every device scores a vector for a query, and ranks it. */
#ifndef AKD_COMMON_NEAREST_H
#define AKD_COMMON_NEAREST_H

#include "common/float_bits.h"

#define METRIC_PRODUCT 0U
#define METRIC_COSINE 1U
#define METRIC_L2 2U

/* The error bounds rest on this, and so does a sum of codes' fitting in 32 bits. */
#define NEAREST_MAX_DIMENSIONS 65536

/* A score's terms are added in the order of any sum of floats. */
#define SCORE_LANES 32
#define SCORE_LEAF 512
#define SCORE_LEVELS 8

/* The shape of a matrix whose rows are vectors. Strides count elements. */
struct vectors {
    i64 count, dimensions, vector_stride, stride;
    struct element_format format;
};

#ifndef AKD_NO_F64

/* The leaves so far, as one finished subtree for each set bit of their count. */
struct leaf_sums {
    double subtrees[SCORE_LEVELS];
    u32 count;
};

INLINE void leaf_sums_add(struct leaf_sums *sums, double leaf) {
    u32 level = 0;
    for (; sums->count >> level & 1; level++)
        leaf = sums->subtrees[level] + leaf;
    sums->subtrees[level] = leaf;
    sums->count++;
}

INLINE double leaf_sums_total(const struct leaf_sums *sums) {
    double total = 0;
    for (u32 level = 0; sums->count >> level; level++)
        if (sums->count >> level & 1)
            total = sums->subtrees[level] + total;
    return total;
}

/* Correctly rounded on every device. */
INLINE double square_root(double number) {
#if defined(__OPENCL_VERSION__) || defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
    return sqrt(number);
#else
    return __builtin_sqrt(number);
#endif
}

/* The product of two f64 vectors' squares can leave the range, so it is scaled back into it. */
INLINE double cosine_of(double product, double one_square, double other_square) {
    double both = one_square * other_square;
    double scale = both > 0x1p1000 ? 0x1p-600 : both < 0x1p-1000 ? 0x1p600 : 1;
    return one_square == 0 || other_square == 0
               ? 0
               : product * scale / square_root(one_square * scale * (other_square * scale));
}

#endif

/* A rank has an f32 score's key above its vector's index, so the lowest rank is the best. The
 * highest key is left for what has no score. */
#define RANK_NAN_KEY 0xfffffffeU
#define RANK_NO_SCORE ((u64)(RANK_NAN_KEY + 1) << 32)
#define F32_SIGN 0x80000000U
#define F32_INFINITY 0x7f800000U
#define F32_NAN 0x7fc00000U

INLINE u64 rank_of(u32 score_bits, u32 metric, u64 index) {
    u32 magnitude = score_bits & ~F32_SIGN;
    bool is_low = (score_bits >= F32_SIGN) == (metric == METRIC_L2);
    u32 key = is_low ? F32_SIGN - magnitude : F32_SIGN + magnitude;
    return (u64)(magnitude > F32_INFINITY ? RANK_NAN_KEY : key) << 32 | index;
}

/* A zero is positive. */
INLINE u32 rank_score_bits(u64 rank, u32 metric) {
    u32 key = (u32)(rank >> 32);
    bool is_low = key < F32_SIGN;
    u32 magnitude = is_low ? F32_SIGN - key : key - F32_SIGN;
    bool is_negative = magnitude != 0 && is_low == (metric == METRIC_L2);
    return magnitude > F32_INFINITY ? F32_NAN : magnitude | (is_negative ? F32_SIGN : 0);
}

INLINE i64 rank_index(u64 rank) {
    return (u32)rank;
}

#ifndef AKD_NO_F64

/* Whether a query of that square may be zero, or not finite. Most vectors then tie. */
INLINE bool is_degenerate(double square) {
    return square == 0 || (bits_of_f64(square) & ~F64_SIGN) >= F64_INFINITY;
}

/* The best rank that any vector can have for such a query, at index 0. `largest` is the bits of the
 * magnitude of its largest element, as an f64: a NaN's are the highest. */
INLINE u64 best_possible_rank(u32 metric, double square, u64 largest) {
    if (metric == METRIC_COSINE)
        return square == 0 || largest >= F64_INFINITY ? rank_of(0, metric, 0) : 0;
    if (largest >= F64_INFINITY)
        return rank_of(largest > F64_INFINITY ? F32_NAN : F32_INFINITY, metric, 0);
    return metric == METRIC_PRODUCT && largest == 0 ? rank_of(0, metric, 0) : 0;
}

/* Whether such a query scores NaN with every vector but a zero one. */
INLINE bool only_zeros_score(u32 metric, u64 largest) {
    return metric == METRIC_COSINE && largest >= F64_INFINITY;
}

#endif

#endif
