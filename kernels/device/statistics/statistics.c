/* Quantiles, variances and histograms. All wait on memory, so one program serves every type. */
#define EXCHANGED_WORDS 4
#include "device/dialect.h"

#include "common/histogram.h"
#include "common/quantile.h"
#include "common/variance.h"
#include "device/reduce/coordinates.h"
#include "device/statistics/arguments.h"

/* ---- Quantiles: a thread reads one off a sorted row ---- */

KERNEL(read_quantiles, NO_SHARED, ROW_PARAMETERS, VALUE(struct quantile_rule, rule),
       BUFFER(const u8, input), BUFFER(const double, levels), VALUE(u64, level_count),
       BUFFER(u8, output), BUFFER(u64, fault)) {
    u64 at = (u64)block_index() * THREADS + thread_index();
    if (at >= rows.count * level_count)
        return;
    struct row_place row = row_find(rows, offsets, row_list, at / level_count);
    i64 numbers = 0, nans_from = (i64)row.length;
    while (numbers < nans_from) {
        /* Most rows have no NaN, which their last element shows. */
        i64 middle = nans_from == (i64)row.length ? nans_from - 1 : (numbers + nans_from) / 2;
        if (element_is_nan(load_element(input, row.start + middle * rows.stride, rule.input.bits),
                           rule.input))
            nans_from = middle;
        else
            numbers = middle + 1;
    }
    i64 count = quantile_population(rule, (i64)row.length, (i64)row.length - numbers);
    u64 level = at % level_count, result = format_nan(rule.result);
    if (count > 0) {
        struct quantile_place place = quantile_place_of(rule.method, levels[level], count);
        result = quantile_result(
            rule, load_element(input, row.start + place.below * rows.stride, rule.input.bits),
            load_element(input, row.start + place.above * rows.stride, rule.input.bits),
            place.weight);
    } else if (!format_has_nan(rule.result)) {
        report_fault(fault, row.row);
    }
    store_element(output, (row.outer_index * level_count + level) * rows.inner + row.inner_index,
                  rule.result.bits, result);
}

/* ---- Variances: a team of threads takes a leaf, and its block combines adjacent leaves ---- */

/* Combines the block's leaves of each row. Their first thread then stores the row's result or, if
 * the row has other blocks, its moments as a piece. */
INLINE void conclude_moments(SHARED struct exchange_space *exchange, struct moments own,
                             struct thread_coordinates self, u64 row, struct row_set rows,
                             struct row_layout layout, struct variance_rule rule,
                             GLOBAL u8 *output) {
    NO_UNROLL
    for (u32 level = 0; level < layout.leaf_bits; level++) {
        u64 words[EXCHANGED_WORDS] = {(u64)own.count, own.pivot, bits_of_f64(own.mean),
                                      bits_of_f64(own.squares)};
        shuffle_exchange(exchange, words, 4,
                         1U << (layout.column_bits + layout.member_bits + level));
        struct moments next = {(i64)words[0], words[1], f64_of_bits(words[2]),
                               f64_of_bits(words[3])};
        own = moments_combine(own, next, rule.input);
    }
    if (self.leads && layout.pieces == 1)
        store_element(output, row, rule.result.bits, variance_result(rule, own));
    else if (self.leads)
        ((GLOBAL struct moments *)output)[self.piece * rows.count + self.slot] = own;
}

KERNEL(measure_leaves, struct exchange_space, ROW_PARAMETERS, VALUE(struct row_layout, layout),
       VALUE(struct variance_rule, rule), BUFFER(const u8, input), BUFFER(u8, output)) {
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    struct row_place row =
        row_find(rows, offsets, row_list, self.slot < rows.count ? self.slot : 0);
    u64 first = self.leaf * LEAF_LENGTH;
    u32 length = self.slot < rows.count ? count_within(row.length, first, LEAF_LENGTH) : 0;
    i64 start = row.start + (i64)first * rows.stride;
    u64 pivot = 0;
    NO_UNROLL
    for (u32 at = 0; at < length; at++) {
        pivot = load_element(input, start + at * rows.stride, rule.input.bits);
        if (!element_is_nan(pivot, rule.input))
            break;
    }
    pivot = point_of(pivot, rule.input);

    u64 count = 0;
    double sum = 0, squares = 0;
    for (u32 at = self.member; at < length; at += LEAF_LANES) {
        u64 element = load_element(input, start + at * rows.stride, rule.input.bits);
        if (rule.skips_nan && element_is_nan(element, rule.input))
            continue;
        double distance = point_distance(point_of(element, rule.input), pivot, rule.input);
        count++;
        sum += distance;
        squares += distance * distance;
    }
    NO_UNROLL
    for (u32 level = layout.member_bits; level > 0; level--) {
        u64 words[EXCHANGED_WORDS] = {count, bits_of_f64(sum), bits_of_f64(squares), 0};
        shuffle_exchange(shared, words, 3, 1U << (layout.column_bits + level - 1));
        count += words[0];
        sum += f64_of_bits(words[1]);
        squares += f64_of_bits(words[2]);
    }
    conclude_moments(shared, leaf_moments((i64)count, pivot, sum, squares), self, row.row, rows,
                     layout, rule, output);
}

/* A thread takes one piece, as its leaf. */
KERNEL(combine_moments, struct exchange_space, ROW_PARAMETERS, VALUE(struct row_layout, layout),
       VALUE(struct variance_rule, rule), BUFFER(const struct moments, pieces),
       VALUE(u32, piece_count), BUFFER(u8, output)) {
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    struct moments own = {0, 0, 0, 0};
    if (self.slot < rows.count && self.leaf < piece_count)
        own = pieces[self.leaf * rows.count + self.slot];
    u64 row = self.leads && rows.is_listed ? row_list[self.slot] : self.slot;
    conclude_moments(shared, own, self, row, rows, layout, rule, output);
}

/* ---- Histograms ---- */

/* A block counts in shared memory if there are no more bins than this. */
#define SHARED_BINS 4096

struct shared_counts {
    u32 bins[SHARED_BINS];
};

/* The ends are two f64 or, if `is_found`, the input's least and greatest. */
KERNEL(make_edges, NO_SHARED, VALUE(struct histogram_shape, shape), VALUE(u32, is_found),
       BUFFER(const u8, first), BUFFER(const u8, last), BUFFER(double, edges), BUFFER(u64, fault)) {
    i64 at = (i64)block_index() * THREADS + thread_index();
    if (at > shape.bins)
        return;
    double low = 1, high = 0;
    if (!is_found) {
        low = f64_of_bits(load_element(first, 0, 64));
        high = f64_of_bits(load_element(last, 0, 64));
    } else if (shape.length > 0) {
        low = element_to_f64(load_element(first, 0, shape.input.bits), shape.input);
        high = element_to_f64(load_element(last, 0, shape.input.bits), shape.input);
    }
    struct even_bins bins = even_bins_of(low, high, is_found != 0, shape.bins, shape.input);
    edges[at] = bins.count ? even_edge(bins, at) : 0;
    if (!bins.count && at == 0)
        report_fault(fault, 0);
}

KERNEL(check_edges, NO_SHARED, VALUE(i64, bins), BUFFER(const double, edges), BUFFER(u64, fault)) {
    i64 at = (i64)block_index() * THREADS + thread_index();
    if (at <= bins && !(edges[at] >= edges[at > 0 ? at - 1 : 0]))
        report_fault(fault, (u64)at);
}

/* For a value within the edges. It bisects only if they are not even enough for a guess. */
INLINE u32 bin_of(GLOBAL const double *edges, u32 bins, double value, double guess) {
    u32 bin = guess > 0 ? (guess < (double)bins ? (u32)guess : bins - 1) : 0;
    if (value >= edges[bin] && value < edges[bin + 1])
        return bin;
    bin = 0;
    for (u32 left = bins; left > 1; left -= left / 2)
        bin += value >= edges[bin + left / 2] ? left / 2 : 0;
    return bin;
}

/* A count is two words, since a device may lack wider atomics. */
INLINE void add_to_count(GLOBAL u32 *counts, u32 bin, u32 more) {
    if (more && global_add(counts + 2 * (u64)bin, more) > ~more)
        global_add(counts + 2 * (u64)bin + 1, 1);
}

KERNEL(count_in_bins, struct shared_counts, VALUE(struct histogram_shape, shape),
       BUFFER(const u8, input), BUFFER(const double, edges), BUFFER(u32, counts)) {
    u32 bins = (u32)shape.bins, shared_bins = bins <= SHARED_BINS ? bins : 0;
    for (u32 bin = thread_index(); bin < shared_bins; bin += THREADS)
        shared->bins[bin] = 0;
    block_barrier();
    double first = edges[0], last = edges[bins], scale = (double)bins / (last - first);
    i64 at = (i64)block_index() * HISTOGRAM_ITEMS * THREADS + thread_index();
    NO_UNROLL
    for (u32 item = 0; item < HISTOGRAM_ITEMS && at < shape.length; item++, at += THREADS) {
        double value =
            element_to_f64(load_element(input, at * shape.stride, shape.input.bits), shape.input);
        if (!(value >= first && value <= last))
            continue;
        u32 bin = bin_of(edges, bins, value, (value - first) * scale);
        if (shared_bins)
            shared_add(&shared->bins[bin], 1);
        else
            add_to_count(counts, bin, 1);
    }
    block_barrier();
    for (u32 bin = thread_index(); bin < shared_bins; bin += THREADS)
        add_to_count(counts, bin, shared->bins[bin]);
}
