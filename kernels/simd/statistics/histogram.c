/* A batch of elements gets its slots, which are then counted. Where the edges are even, arithmetic
 * gives each slot, unless an element is too near an edge to tell. Then, or after a bisection of
 * uneven edges, each element is compared with an edge of its bin, which settles the slot exactly.
 */
#include "simd/statistics/histogram.h"

#include "simd/statistics/doubles.h"

enum {
    /* Short, so that prefetches keep coming while slots are counted. */
    BATCH = 128,
    /* A load may have to wait for the address of each earlier store. So this many slots are loaded
     * before any is counted. */
    COUNTED_TOGETHER = 8,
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

/* Gives each value's nearest edge and its slot. False if a slot is in doubt. */
INLINE bool guess_slots(u32 *restrict slots, u32 *restrict edges, const double *values, i64 count,
                        struct binning binning) {
    const double lowest = -0.375, highest = binning.bins + 0.375;
    u64 nearest = ~F64_SIGN;
    for (i64 at = 0; at < count; at++) {
        double position = binning_position(&binning, values[at]);
        position = position > lowest ? position : lowest;
        position = position < highest ? position : highest;
        /* Adding this rounds to a whole number, and leaves it in the low bits. */
        double rounded = position + 0x1.8p52;
        u64 short_by = bits_of_f64((rounded - 0x1.8p52) - position),
            distance = short_by & ~F64_SIGN;
        edges[at] = (u32)bits_of_f64(rounded);
        slots[at] = (u32)(bits_of_f64(rounded) + (short_by >> 63));
        nearest = (i64)distance < (i64)nearest ? distance : nearest;
    }
    return f64_of_bits(nearest) > binning.doubt;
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

INLINE void count_slots(struct slot_table table, const u32 *slots, i64 count) {
    i64 at = 0;
    for (; table.is_shared && at < count; at++)
        __atomic_fetch_add(&table.counters[slots[at]], 1, __ATOMIC_RELAXED);
    for (; at + COUNTED_TOGETHER <= count; at += COUNTED_TOGETHER) {
        u64 own[COUNTED_TOGETHER];
        UNROLLED for (int each = 0; each < COUNTED_TOGETHER; each++) {
            own[each] = slots[at + each];
            __asm__ volatile("" : "+r"(own[each])); /* or the compiler puts the load off */
        }
        UNROLLED for (int each = 0; each < COUNTED_TOGETHER; each++) {
            (table.counters + each % HISTOGRAM_COPIES * table.copy_stride)[own[each]]++;
        }
    }
    for (; at < count; at++)
        table.counters[slots[at]]++;
}

static void count_elements(const struct slot_table *given, const void *elements, i64 count,
                           const struct binning *how) {
    const struct binning binning = *how;
    const struct slot_table table = *given;
    _Alignas(LINE_BYTES) double room[BATCH];
    _Alignas(LINE_BYTES) u32 edges[BATCH], slots[BATCH];
    for (i64 start = 0; start < count; start += BATCH) {
        const i64 length = count - start < BATCH ? count - start : BATCH;
        const double *values = as_doubles((const char *)elements + start * binning.input.bits / 8,
                                          length, binning.input, room);
        prefetch_past(values, values == room ? 0 : sizeof room);
        const bool is_even = binning.doubt < MOST_DOUBT;
        if (!is_even)
            bisect_edges(edges, values, length, binning);
        if (!is_even || !guess_slots(slots, edges, values, length, binning))
#pragma GCC unroll 4
            for (i64 at = 0; at < length; at++)
                slots[at] = edges[at] + (values[at] >= binning.thresholds[edges[at]]);
        count_slots(table, slots, length);
    }
}

const struct histogram_kernels SIMD_NAME(histogram) = {widen_range, count_elements};
