/* Where a quantile lies among a row's sorted elements, and its value. The methods are NumPy's. */
#ifndef AKD_COMMON_QUANTILE_H
#define AKD_COMMON_QUANTILE_H

#include "common/statistic.h"

/* The numbers of akd_quantile_method. */
#define QUANTILE_LINEAR 0
#define QUANTILE_LOWER 1
#define QUANTILE_HIGHER 2
#define QUANTILE_NEAREST 3
#define QUANTILE_MIDPOINT 4
#define QUANTILE_AVERAGE 5

struct quantile_rule {
    u32 method, skips_nan;
    struct element_format input, result;
};

/* The ranks, from 0, of the elements on each side of a quantile, and the weight of the upper. */
struct quantile_place {
    i64 below, above;
    double weight;
};

INLINE bool quantile_interpolates(u32 method) {
    return method == QUANTILE_LINEAR || method >= QUANTILE_MIDPOINT;
}

/* How many of a row's elements its quantiles are among. With none, they are missing. */
INLINE i64 quantile_population(struct quantile_rule rule, i64 length, i64 nans) {
    return nans == 0 || rule.skips_nan ? length - nans : 0;
}

/* `count` is above 0. A q outside 0 to 1, which libakd refuses, counts as the nearer end. */
INLINE struct quantile_place quantile_place_of(u32 method, double q, i64 count) {
    double position = (q > 0 ? (q < 1 ? q : 1) : 0) * (double)(count - 1);
    i64 whole = (i64)position;
    double fraction = position - (double)whole;
    struct quantile_place place = {whole, whole + (i64)(fraction > 0), fraction};
    if (method == QUANTILE_NEAREST)
        place.below += (i64)(fraction > 0.5) | ((i64)(fraction == 0.5) & whole);
    if (method == QUANTILE_HIGHER)
        place.below = place.above;
    if (!quantile_interpolates(method))
        place.above = place.below;
    if (method != QUANTILE_LINEAR)
        place.weight = 0.5;
    return place;
}

/* It starts from the nearer end, so that both ends are exact. Where that would overflow, it weighs
 * the two instead. */
INLINE double quantile_between(u32 method, double low, double high, double weight) {
    double span = method == QUANTILE_AVERAGE ? low + high : high - low;
    double between = method == QUANTILE_AVERAGE ? span * 0.5
                     : weight < 0.5             ? low + span * weight
                                                : high - span * (1 - weight);
    if (!f64_is_finite(span))
        between = low * (1 - weight) + high * weight;
    return low == high ? low : between;
}

/* The result, from the elements at a place. */
INLINE u64 quantile_result(struct quantile_rule rule, u64 below, u64 above, double weight) {
    if (!quantile_interpolates(rule.method))
        return below;
    return statistic_round(quantile_between(rule.method, element_to_f64(below, rule.input),
                                            element_to_f64(above, rule.input), weight),
                           rule.result);
}

#endif
