/* A batch of elements goes through two loops. The first finds an edge that bounds each one's bin:
 * by arithmetic where the edges are even, and otherwise by bisection. The second compares the
 * element with that edge, which settles its bin exactly, and counts it. */
#include "simd/statistics/histogram.h"

#include "simd/statistics/doubles.h"

enum {
    /* Short, so that prefetches keep coming while the second loop runs. */
    BATCH = 128,
    RANGE_VECTORS = 4
};

static void widen_range(double range[2], const void *elements, i64 count,
                        struct element_format input) {
    _Alignas(LINE_BYTES) double room[BATCH];
    /* The greatest is found as the least of the negatives. */
    vec least[RANGE_VECTORS], negated[RANGE_VECTORS];
    UNROLLED for (int at = 0; at < RANGE_VECTORS; at++) least[at] = negated[at] =
        vec_splat(F64_INFINITY);
    for (i64 start = 0; start < count; start += BATCH) {
        i64 length = count - start < BATCH ? count - start : BATCH, done = 0;
        const double *values =
            as_doubles((const char *)elements + start * input.bits / 8, length, input, room);
        for (; done + RANGE_VECTORS * VEC_LANES <= length; done += RANGE_VECTORS * VEC_LANES) {
            prefetch_past(values + done, values == room ? 0 : RANGE_VECTORS * VEC_BYTES);
            UNROLLED for (int at = 0; at < RANGE_VECTORS; at++) {
                vec these = vec_load(values + done + at * VEC_LANES);
                least[at] = floats_min(these, least[at]);
                negated[at] = floats_min(these ^ F64_SIGN, negated[at]);
            }
        }
        for (; done < length; done++) {
            vec one = vec_splat(bits_of_f64(values[done]));
            least[0] = floats_min(one, least[0]);
            negated[0] = floats_min(one ^ F64_SIGN, negated[0]);
        }
    }
    UNROLLED for (int at = 1; at < RANGE_VECTORS; at++) {
        least[0] = floats_min(least[at], least[0]);
        negated[0] = floats_min(negated[at], negated[0]);
    }
    for (int lane = 0; lane < VEC_LANES; lane++) {
        double low = f64_of_bits(least[0][lane]), high = -f64_of_bits(negated[0][lane]);
        range[0] = low < range[0] ? low : range[0];
        range[1] = high > range[1] ? high : range[1];
    }
}

INLINE void find_nearest_edges(u32 *restrict edges, const double *values, i64 count,
                               struct binning binning) {
    for (i64 at = 0; at < count; at++) {
        double position = binning_position(&binning, values[at]) + 0.5;
        position = position > 0 ? position : 0;
        edges[at] = (u32)(i32)(position < binning.bins ? position : binning.bins);
    }
}

/* Each step is taken for all the values in turn, so that none waits for a load. */
INLINE void bisect_edges(u32 *restrict edges, const double *values, i64 count,
                         struct binning binning) {
    memset(edges, 0, (size_t)count * sizeof *edges);
    for (u32 left = binning.bins + 1; left > 1; left -= left / 2) {
        const double *further = binning.thresholds + left / 2;
        for (i64 at = 0; at < count; at++)
            edges[at] += left / 2 & -(u32)(values[at] >= further[edges[at]]);
    }
}

static void count_elements(const struct slot_table *given, const void *elements, i64 count,
                           const struct binning *how) {
    const struct binning binning = *how;
    const struct slot_table table = *given;
    _Alignas(LINE_BYTES) double room[BATCH];
    _Alignas(LINE_BYTES) u32 edges[BATCH];
    for (i64 start = 0; start < count; start += BATCH) {
        i64 length = count - start < BATCH ? count - start : BATCH, at = 0;
        const double *values = as_doubles((const char *)elements + start * binning.input.bits / 8,
                                          length, binning.input, room);
        prefetch_past(values, values == room ? 0 : sizeof room);
        if (binning.is_even)
            find_nearest_edges(edges, values, length, binning);
        else
            bisect_edges(edges, values, length, binning);
#define SLOT(at) ((u64)edges[at] + (values[at] >= binning.thresholds[edges[at]]))
        for (; table.is_shared && at < length; at++)
            __atomic_fetch_add(&table.counters[SLOT(at)], 1, __ATOMIC_RELAXED);
        for (; at + HISTOGRAM_COPIES <= length; at += HISTOGRAM_COPIES)
            UNROLLED for (int copy = 0; copy < HISTOGRAM_COPIES;
                          copy++)(table.counters + copy * table.copy_stride)[SLOT(at + copy)]++;
        for (; at < length; at++)
            table.counters[SLOT(at)]++;
    }
}

const struct histogram_kernels SIMD_NAME(histogram) = {widen_range, count_elements};
