/* Moments in the order of common/variance.h. Elements narrower than 64 bits are first made f64, a
 * leaf or a run of short rows at a time. */
#include "simd/statistics/variance.h"

#include "simd/statistics/doubles.h"

enum {
    LEAF_VECTORS = LEAF_LANES / VEC_LANES,
    /* Enough for a row of 2^32 elements. */
    TREE_LEVELS = 24
};

enum point_kind {
    POINTS_FLOAT,
    POINTS_SKIPPING_NAN,
    POINTS_INTEGER
};

/* Each half of an integer goes into the fraction of an f64 whose last place is that half's. */
INLINE float_vec high_halves(vec integers) {
    return (float_vec)(integers >> 32 | bits_of_f64(0x1p84));
}

INLINE float_vec low_halves(vec integers) {
    return (float_vec)((integers & UINT32_MAX) | bits_of_f64(0x1p52));
}

/* As point_distance(), with 0 for a NaN that is skipped and counted. `sign` is an integer's. */
INLINE float_vec distances_of(vec points, vec pivot, u64 sign, vec *skipped, enum point_kind kind) {
    if (kind == POINTS_INTEGER)
        return (high_halves(points ^ sign) - high_halves(pivot ^ sign)) +
               (low_halves(points) - low_halves(pivot));
    float_vec distances = (float_vec)points - (float_vec)pivot;
    if (kind == POINTS_FLOAT)
        return distances;
    choice is_nan = floats_are_nan(points);
    *skipped = count_chosen(*skipped, is_nan);
    return (float_vec)choose(is_nan, vec_splat(0), (vec)distances);
}

INLINE double fold_by_halves(float_vec lanes[LEAF_VECTORS]) {
    UNROLLED for (int half = LEAF_VECTORS / 2; half > 0; half /= 2) {
        UNROLLED for (int at = 0; at < half; at++) lanes[at] += lanes[at + half];
    }
    UNROLLED for (u64 half = VEC_LANES / 2; half > 0; half /= 2) {
        lanes[0] += (float_vec)vec_shuffle((vec)lanes[0], (vec)lanes[0], vec_iota() ^ half);
    }
    return lanes[0][0];
}

/* `count` is above 0. Missing lanes hold the pivot, which adds nothing. */
INLINE struct moments measure_points(const u64 *points, size_t count, u64 sign,
                                     enum point_kind kind) {
    size_t first = 0;
    u64 pivot = points[0];
    while (kind == POINTS_SKIPPING_NAN && __builtin_isnan(f64_of_bits(pivot))) {
        if (++first == count)
            return (struct moments){0};
        pivot = points[first];
    }
    float_vec sums[LEAF_VECTORS], squares[LEAF_VECTORS];
    UNROLLED for (int at = 0; at < LEAF_VECTORS; at++) sums[at] = squares[at] = (float_vec){0};
    vec skipped = {0};
    size_t done = 0;
    for (; done + LEAF_LANES <= count; done += LEAF_LANES) {
        UNROLLED for (size_t at = 0; at < LEAF_VECTORS; at++) {
            const u64 *from = points + done + at * VEC_LANES;
            if (at * VEC_BYTES % LINE_BYTES == 0)
                prefetch_to_read(from, STREAM_PREFETCH_BYTES);
            float_vec distances =
                distances_of(vec_load(from), vec_splat(pivot), sign, &skipped, kind);
            sums[at] += distances;
            squares[at] += distances * distances;
        }
    }
    if (done < count)
        prefetch_to_read(points + done, STREAM_PREFETCH_BYTES);
    /* With masked loads, the number of vectors depends on no row's length, and is not missed. */
    UNROLLED for (size_t at = 0; at < LEAF_VECTORS; at++) {
        size_t left = count - done < VEC_LANES ? count - done : VEC_LANES;
        if (left == 0 && (VEC_BYTES < 64 || at == 0))
            break;
        float_vec distances = distances_of(vec_load_first(points + done, left, vec_splat(pivot)),
                                           vec_splat(pivot), sign, &skipped, kind);
        sums[at] += distances;
        squares[at] += distances * distances;
        done += left;
    }
    for (int lane = 0; kind == POINTS_SKIPPING_NAN && lane < VEC_LANES; lane++)
        count -= skipped[lane];
    return leaf_moments((i64)count, pivot, fold_by_halves(sums), fold_by_halves(squares));
}

INLINE const u64 *as_points(const char *elements, size_t start, size_t count,
                            struct element_format input, double *room) {
    const void *first = elements + start * input.bits / 8;
    return input.bits == 64 ? first : as_doubles(first, (i64)count, input, room);
}

/* A binary counter of subtrees combines the leaves in adjacent pairs. */
INLINE struct moments measure_long_row(const char *elements, size_t start, size_t end,
                                       struct element_format input, u64 sign, double *room,
                                       enum point_kind kind) {
    struct moments subtrees[TREE_LEVELS];
    int depth = 0;
    for (size_t leaves = 0; start < end; start += LEAF_LENGTH, leaves++) {
        size_t count = end - start < LEAF_LENGTH ? end - start : LEAF_LENGTH;
        struct moments joined =
            measure_points(as_points(elements, start, count, input, room), count, sign, kind);
        for (size_t carries = leaves; carries & 1; carries /= 2)
            joined = moments_combine(subtrees[--depth], joined, input);
        subtrees[depth++] = joined;
    }
    struct moments row = {0};
    while (depth > 0)
        row = moments_combine(subtrees[--depth], row, input);
    return row;
}

INLINE void measure_rows(struct moments *moments, const char *elements, const u32 *ends,
                         size_t rows, struct element_format input, enum point_kind kind) {
    _Alignas(LINE_BYTES) double room[LEAF_LENGTH];
    const u64 sign = format_is_signed(input) ? F64_SIGN : 0;
    for (size_t row = 0, start = 0; row < rows;) {
        if (ends[row] - start > LEAF_LENGTH) {
            moments[row] = measure_long_row(elements, start, ends[row], input, sign, room, kind);
            start = ends[row++];
            continue;
        }
        const size_t first = start, left = ends[rows - 1] - first;
        const u64 *points =
            as_points(elements, first, left < LEAF_LENGTH ? left : LEAF_LENGTH, input, room);
        for (; row < rows && ends[row] - first <= LEAF_LENGTH; start = ends[row++])
            moments[row] = ends[row] > start ? measure_points(points + (start - first),
                                                              ends[row] - start, sign, kind)
                                             : (struct moments){0};
    }
}

static void measure(struct moments *moments, const void *elements, const u32 *ends, size_t rows,
                    const struct variance_rule *rule) {
    if (points_are_integers(rule->input))
        measure_rows(moments, elements, ends, rows, rule->input, POINTS_INTEGER);
    else if (rule->skips_nan && rule->input.kind == KIND_FLOAT)
        measure_rows(moments, elements, ends, rows, rule->input, POINTS_SKIPPING_NAN);
    else
        measure_rows(moments, elements, ends, rows, rule->input, POINTS_FLOAT);
}

static void write_results(void *results, const struct moments *moments, size_t rows,
                          const struct variance_rule *given) {
    const struct variance_rule rule = *given;
    for (size_t row = 0; row < rows; row++) {
        u64 result = variance_result(rule, moments[row]);
        narrow_integers(rule.result.bits, &result, 1, (char *)results + row * rule.result.bits / 8,
                        1);
    }
}

const struct variance_kernels SIMD_NAME(variance) = {measure, write_results};
