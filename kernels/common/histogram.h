/* The edges of bins of one width. They are NumPy's, to the bit: those of a float input are rounded
 * to its type, and so is each step on the way if the range came from the input too. */
#ifndef AKD_COMMON_HISTOGRAM_H
#define AKD_COMMON_HISTOGRAM_H

#include "common/statistic.h"

struct even_bins {
    i64 count;
    double first, last, step;
    double scale; /* 2 if those three are halved, since the range's width would overflow; or 1 */
    struct element_format arithmetic, edge;
};

INLINE double rounded_to(struct element_format format, double number) {
    return float_widen(statistic_round(number, format), format);
}

/* `is_found` says that the ends are the input's least and greatest. If it has none, they are NaN or
 * the wrong way round. The `count` is 0 if there can be no such bins. */
INLINE struct even_bins even_bins_of(double first, double last, bool is_found, i64 count,
                                     struct element_format input) {
    const struct element_format f32_format = {32, KIND_FLOAT, 23};
    const struct element_format f64_format = {64, KIND_FLOAT, F64_FRACTION_BITS};
    /* Adding 0 makes a zero positive. */
    struct even_bins bins = {count, first + 0.0, last + 0.0, 0, 1, f64_format, f64_format};
    if (input.kind == KIND_FLOAT)
        bins.edge = input.fraction_bits == 7 ? f32_format : input;
    if (is_found && !(first <= last)) {
        bins.first = 0;
        bins.last = 1;
    } else if (!(first <= last && f64_is_finite(first) && f64_is_finite(last))) {
        bins.count = 0;
        return bins;
    } else if (is_found && f64_is_finite(rounded_to(bins.edge, last - first)) &&
               f64_is_finite(rounded_to(bins.edge, (double)count))) {
        bins.arithmetic = bins.edge;
    }
    if (bins.first == bins.last) {
        bins.first = rounded_to(bins.arithmetic, bins.first - 0.5);
        bins.last = rounded_to(bins.arithmetic, bins.last + 0.5);
    } else if (!f64_is_finite(bins.last - bins.first)) {
        bins.scale = 2;
        bins.first /= 2;
        bins.last /= 2;
    }
    bins.step = rounded_to(bins.arithmetic, rounded_to(bins.arithmetic, bins.last - bins.first) /
                                                rounded_to(bins.arithmetic, (double)count));
    return bins;
}

/* `index` is from 0 to the count of bins. No edge is below the one before it. */
INLINE double even_edge(struct even_bins bins, i64 index) {
    double distance =
        rounded_to(bins.arithmetic, rounded_to(bins.arithmetic, (double)index) * bins.step);
    double edge = rounded_to(bins.arithmetic, distance + bins.first);
    return rounded_to(bins.edge,
                      (index < bins.count && edge < bins.last ? edge : bins.last) * bins.scale);
}

#endif
