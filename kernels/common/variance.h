/* A row's variance, in one pass and with the same bits on every device.
 *
 * The row is cut into the leaves of a float sum (partial.h). A leaf's pivot is its first element
 * that is not NaN. The distances from the pivot, and their squares, are each added in a leaf's
 * order, which gives the leaf's moments. Leaves combine in a tree of adjacent pairs, by the update
 * of Chan, Golub and LeVeque. A mean is only ever held as a distance from a pivot, so data that lie
 * far from zero lose nothing. */
#ifndef AKD_COMMON_VARIANCE_H
#define AKD_COMMON_VARIANCE_H

#include "common/statistic.h"

struct variance_rule {
    double ddof;
    u32 skips_nan, takes_root;
    struct element_format input, result;
};

struct moments {
    i64 count;
    u64 pivot;      /* a point */
    double mean;    /* less the pivot */
    double squares; /* the sum of the squared distances from the mean */
};

/* A point is an element in 64 bits: an integer of that size as it is, and any other as an f64. */
INLINE bool points_are_integers(struct element_format input) {
    return input.bits == 64 && input.kind != KIND_FLOAT;
}

INLINE u64 point_of(u64 element, struct element_format input) {
    return input.bits == 64 ? element : bits_of_f64(element_to_f64(element, input));
}

/* The exact difference, rounded once. */
INLINE double point_distance(u64 point, u64 pivot, struct element_format input) {
    if (!points_are_integers(input))
        return f64_of_bits(point) - f64_of_bits(pivot);
    bool is_below = format_is_signed(input) ? (i64)point < (i64)pivot : point < pivot;
    return is_below ? -(double)(pivot - point) : (double)(point - pivot);
}

/* From the sums of a leaf's distances and of their squares. */
INLINE struct moments leaf_moments(i64 count, u64 pivot, double sum, double squares) {
    struct moments leaf = {count, pivot, sum / (double)(count + (i64)(count == 0)), squares};
    /* Squares that have overflowed stay infinite, and those that have underflowed stay 0. */
    if (f64_is_finite(squares) || !f64_is_finite(sum))
        leaf.squares -= sum * leaf.mean;
    if (leaf.squares < 0)
        leaf.squares = 0;
    return leaf;
}

INLINE struct moments moments_combine(struct moments left, struct moments right,
                                      struct element_format input) {
    if (left.count == 0)
        return right;
    if (right.count == 0)
        return left;
    double apart = point_distance(right.pivot, left.pivot, input) + (right.mean - left.mean);
    double shift = apart * ((double)right.count / (double)(left.count + right.count));
    left.squares = (left.squares + right.squares) + apart * shift * (double)left.count;
    left.mean += shift;
    left.count += right.count;
    return left;
}

/* NaN for a row that has no more elements than `ddof`, or none. */
INLINE u64 variance_result(struct variance_rule rule, struct moments row) {
    double freedom = (double)row.count - rule.ddof;
    if (row.count == 0 || !(freedom > 0))
        return format_nan(rule.result);
    double variance = row.squares / freedom;
#if defined(__OPENCL_VERSION__) || defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
    return statistic_round(rule.takes_root ? sqrt(variance) : variance, rule.result);
#else
    return statistic_round(rule.takes_root ? __builtin_sqrt(variance) : variance, rule.result);
#endif
}

#endif
