/* Exact sums, with the fixed order's 32 lanes in registers, and the coding of vectors as bytes. */
#include "simd/gather/gather.h"
#include "simd/nearest/filter.h"

#if REAL_BITS == 64
typedef double real;
#else
typedef float real;
#endif

typedef double vec_doubles __attribute__((vector_size(VEC_BYTES)));

enum {
    DOUBLE_LANES = VEC_BYTES / sizeof(double),
    REAL_LANES = VEC_BYTES / sizeof(real),
    WORDS_PER_REAL = REAL_BITS / KEY_BITS,
    REGISTERS = SCORE_LANES / DOUBLE_LANES,
    PANEL_REGISTERS = PANEL_VECTORS / DOUBLE_LANES,
    /* Vectors whose lanes half of the registers hold. They share the widening of the query. */
    ROWS_ABREAST = VEC_BYTES == 64 ? 4 : 1,
    /* Each is a few lines in another page, which the processor would not foresee. */
    DIMENSIONS_AHEAD = 2
};

/* Within this range, no product in a bound overflows or underflows. */
#define LEAST_SCALE 0x1p-40F
#define LARGEST_ELEMENT 0x1p40F
/* Several times all the roundings to f32 between a vector and its bound. */
#define MARGIN 0x1p-18

INLINE float float_of_bits(u32 bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE u32 bits_of_float(float value) {
    u32 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float float_of_f16(u16 bits) {
    const u32 infinity = 0x7c00, magnitude = bits & 0x7fffU;
    u32 wide = magnitude << 13 | (magnitude >= infinity ? F32_INFINITY : 0);
    return float_of_bits(wide | (bits ^ magnitude) << 16) * 0x1p112F;
}

INLINE void widen_elements(struct element_format format, const void *from, i64 stride, i64 count,
                           real *restrict to) {
    if (format.bits == REAL_BITS)
        SIMD_GATHER(to, from, stride * (i64)sizeof(real), count, sizeof(real));
    else if (REAL_BITS == 64 && format.bits == 32)
        for (i64 at = 0; at < count; at++)
            to[at] = ((const float *)from)[at * stride];
    else if (format.kind == KIND_SIGNED)
        for (i64 at = 0; at < count; at++)
            to[at] = ((const i8 *)from)[at * stride];
    else if (format.kind == KIND_UNSIGNED)
        for (i64 at = 0; at < count; at++)
            to[at] = ((const u8 *)from)[at * stride];
    else if (format.fraction_bits == 7)
        for (i64 at = 0; at < count; at++)
            to[at] = float_of_bits((u32)((const u16 *)from)[at * stride] << 16);
    else
        for (i64 at = 0; at < count; at++)
            to[at] = float_of_f16(((const u16 *)from)[at * stride]);
}

static const void *widen(const struct vectors *shape, const void *data, i64 index, void *room) {
    const void *from = (const char *)data + index * shape->vector_stride * (shape->format.bits / 8);
    if (shape->stride != 1)
        widen_elements(shape->format, from, shape->stride, shape->dimensions, room);
    else if (shape->format.bits == REAL_BITS)
        return from;
    else
        widen_elements(shape->format, from, 1, shape->dimensions, room);
    return room;
}

INLINE vec_doubles load_doubles(const real *from) {
#if REAL_BITS == 64
    return (vec_doubles)vec_load(from);
#elif VEC_BYTES == 64
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif VEC_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return (vec_doubles){from[0], from[1]};
#endif
}

/* A product of two floats is exact in f64, so fusing it changes no bit. One of doubles is not. */
INLINE vec_doubles add_term(bool is_distance, vec_doubles sum, vec_doubles one, vec_doubles other) {
    if (is_distance)
        return sum + (one - other) * (one - other);
#if VEC_BYTES > 16 && REAL_BITS == 32
    return VEC_X86(fmadd_pd)(one, other, sum);
#else
    return sum + one * other;
#endif
}

INLINE void pad(real padded[SCORE_LANES], const real *from, i64 count) {
    UNROLLED for (i64 at = 0; at < SCORE_LANES; at += REAL_LANES) {
        size_t words = (size_t)(count - at < REAL_LANES ? count - at : REAL_LANES) * WORDS_PER_REAL;
        vec_store(padded + at, at < count ? vec_load_first(from + at, words, (vec){0}) : (vec){0});
    }
}

INLINE double fold_by_halves(vec_doubles *lanes) {
#pragma GCC unroll 16
    for (int half = REGISTERS / 2; half > 0; half /= 2)
#pragma GCC unroll 8
        for (int at = 0; at < half; at++)
            lanes[at] += lanes[at + half];
    vec_doubles sums = lanes[0];
#pragma GCC unroll 4
    for (u32 half = VEC_LANES / 2; half > 1; half /= 2)
        sums += (vec_doubles)vec_shuffle((vec)sums, (vec)sums, vec_iota() ^ half);
    return sums[0];
}

/* One round of lanes, for each of `rows` vectors that lie `stride` apart. */
INLINE void add_terms(bool is_distance, int rows, const real *one, i64 stride, const real *other,
                      vec_doubles lanes[][REGISTERS]) {
    UNROLLED for (i64 at = 0; at < REGISTERS; at++) {
        vec_doubles shared = load_doubles(other + at * DOUBLE_LANES);
        UNROLLED for (int row = 0; row < rows; row++) lanes[row][at] =
            add_term(is_distance, lanes[row][at],
                     load_doubles(one + row * stride + at * DOUBLE_LANES), shared);
    }
}

/* Padding with +0.0 can change only a zero's sign, which a score does not keep. */
INLINE void sum_leaves(bool is_distance, int rows, const real *one, i64 stride, const real *other,
                       i64 count, bool prefetches, double *totals) {
    vec_doubles lanes[ROWS_ABREAST][REGISTERS];
    UNROLLED for (int row = 0; row < rows; row++)
        UNROLLED for (int lane = 0; lane < REGISTERS; lane++) lanes[row][lane] = (vec_doubles){0};
    /* Each of several vectors fetches the one that will take its place, if both fit the cache. */
    const i64 to_next = rows * stride * (i64)sizeof(real);
    const i64 ahead =
        rows > 1 && to_next <= STREAM_PREFETCH_BYTES ? to_next : PREFETCH_BYTES / rows;
    i64 at = 0;
    for (; at + SCORE_LANES <= count; at += SCORE_LANES) {
        UNROLLED for (int row = 0; prefetches && row < rows; row++)
            UNROLLED for (i64 line = 0; line < SCORE_LANES * (i64)sizeof(real); line += LINE_BYTES)
                prefetch_to_read(one + row * stride + at, ahead + line);
        add_terms(is_distance, rows, one + at, stride, other + at, lanes);
    }
    if (at < count) {
        real padded[ROWS_ABREAST][SCORE_LANES], padded_other[SCORE_LANES];
        UNROLLED for (int row = 0; row < rows; row++)
            pad(padded[row], one + row * stride + at, count - at);
        pad(padded_other, other + at, count - at);
        add_terms(is_distance, rows, (const real *)padded, SCORE_LANES, padded_other, lanes);
    }
    UNROLLED for (int row = 0; row < rows; row++) totals[row] = fold_by_halves(lanes[row]);
}

INLINE void sum_terms(bool is_distance, int rows, const real *one, i64 stride, const real *other,
                      i64 dimensions, bool prefetches, double *totals) {
    struct leaf_sums sums[ROWS_ABREAST];
    UNROLLED for (int row = 0; row < rows; row++) sums[row] = (struct leaf_sums){0};
    for (i64 at = 0; at < dimensions; at += SCORE_LEAF) {
        i64 count = dimensions - at < SCORE_LEAF ? dimensions - at : SCORE_LEAF;
        sum_leaves(is_distance, rows, one + at, stride, other + at, count, prefetches, totals);
        if (dimensions <= SCORE_LEAF)
            return;
        UNROLLED for (int row = 0; row < rows; row++) leaf_sums_add(&sums[row], totals[row]);
    }
    UNROLLED for (int row = 0; row < rows; row++) totals[row] = leaf_sums_total(&sums[row]);
}

static double product(const void *one, const void *other, i64 dimensions) {
    double total;
    sum_terms(false, 1, one, 0, other, dimensions, false, &total);
    return total;
}

static double distance(const void *one, const void *other, i64 dimensions) {
    double total;
    sum_terms(true, 1, one, 0, other, dimensions, false, &total);
    return total;
}

static void sum_each(bool is_distance, const void *vectors, i64 stride, i64 count,
                     const void *other, i64 dimensions, double *totals) {
    const real *first = vectors;
    i64 at = 0;
    for (; at + ROWS_ABREAST <= count; at += ROWS_ABREAST) {
        if (is_distance)
            sum_terms(true, ROWS_ABREAST, first + at * stride, stride, other, dimensions, true,
                      totals + at);
        else
            sum_terms(false, ROWS_ABREAST, first + at * stride, stride, other, dimensions, true,
                      totals + at);
    }
    for (; at < count; at++)
        totals[at] = (is_distance ? distance : product)(first + at * stride, other, dimensions);
}

static u64 find_largest(const void *vector, i64 dimensions) {
    u64 largest = 0;
    for (i64 at = 0; at < dimensions; at++) {
        u64 magnitude = bits_of_f64(((const real *)vector)[at]) & ~F64_SIGN;
        largest = magnitude > largest ? magnitude : largest;
    }
    return largest;
}

/* ---- Across a panel: for short vectors, and for those that lie side by side ---- */

union panel_sums {
    vec_doubles registers[PANEL_REGISTERS];
    double each[PANEL_VECTORS];
};

struct panel_place {
    const struct vectors *shape;
    const char *first;
    i64 count;
};

/* One element of each vector: in `room`, unless they are adjacent reals already. */
INLINE const real *read_dimension(const struct panel_place *panel, i64 dimension, real *room) {
    const struct vectors *shape = panel->shape;
    i64 size = shape->format.bits / 8;
    const char *from = panel->first + dimension * shape->stride * size;
    if (shape->vector_stride != 1 || panel->count < PANEL_VECTORS) {
        widen_elements(shape->format, from, shape->vector_stride, panel->count, room);
        return room;
    }
    for (i64 at = 0; at <= PANEL_VECTORS * size; at += LINE_BYTES)
        prefetch_to_read(from, DIMENSIONS_AHEAD * shape->stride * size + at);
    if (size == sizeof(real))
        return (const real *)from;
    widen_elements(shape->format, from, 1, PANEL_VECTORS, room);
    return room;
}

/* Leaves the sums in lanes[0]. With no query, each vector meets itself. */
static void sum_leaf_across(const struct panel_place *panel, const real *query, bool is_distance,
                            i64 start, i64 count, union panel_sums lanes[SCORE_LANES]) {
    real room[PANEL_VECTORS];
    for (i64 at = panel->count; at < PANEL_VECTORS; at++)
        room[at] = 0;
    for (i64 lane = 0; lane < SCORE_LANES && lane < count; lane++) {
        vec_doubles sums[PANEL_REGISTERS];
#pragma GCC unroll 32
        for (int at = 0; at < PANEL_REGISTERS; at++)
            sums[at] = (vec_doubles){0};
        for (i64 dimension = start + lane; dimension < start + count; dimension += SCORE_LANES) {
            const real *elements = read_dimension(panel, dimension, room);
            vec_doubles factor = (query ? query[dimension] : 0) - (vec_doubles){0};
#pragma GCC unroll 32
            for (i64 at = 0; at < PANEL_REGISTERS; at++) {
                vec_doubles own = load_doubles(elements + at * DOUBLE_LANES);
                sums[at] = add_term(is_distance, sums[at], own, query ? factor : own);
            }
        }
#pragma GCC unroll 32
        for (int at = 0; at < PANEL_REGISTERS; at++)
            lanes[lane].registers[at] = sums[at];
    }
    for (i64 half = SCORE_LANES / 2; half > 0; half /= 2)
        for (i64 lane = 0; lane < half && lane + half < count; lane++)
            for (int at = 0; at < PANEL_REGISTERS; at++)
                lanes[lane].registers[at] += lanes[lane + half].registers[at];
}

static void sum_across(const struct panel_place *panel, const real *query, bool is_distance,
                       union panel_sums *totals) {
    union panel_sums lanes[SCORE_LANES];
    i64 dimensions = panel->shape->dimensions;
    if (dimensions > 0 && dimensions <= SCORE_LEAF) {
        sum_leaf_across(panel, query, is_distance, 0, dimensions, lanes);
        *totals = lanes[0];
        return;
    }
    struct leaf_sums sums[PANEL_VECTORS] = {0};
    for (i64 start = 0; start < dimensions; start += SCORE_LEAF) {
        i64 count = dimensions - start < SCORE_LEAF ? dimensions - start : SCORE_LEAF;
        sum_leaf_across(panel, query, is_distance, start, count, lanes);
        for (int at = 0; at < PANEL_VECTORS; at++)
            leaf_sums_add(&sums[at], lanes[0].each[at]);
    }
    for (int at = 0; at < PANEL_VECTORS; at++)
        totals->each[at] = leaf_sums_total(&sums[at]);
}

static u64 rank_across(const struct vectors *shape, const void *data, i64 first, i64 index,
                       const struct probe *probe, u64 ranks[PANEL_VECTORS]) {
    const struct panel_place panel = {
        shape, (const char *)data + first * shape->vector_stride * (shape->format.bits / 8),
        shape->count - first < PANEL_VECTORS ? shape->count - first : PANEL_VECTORS};
    const u32 metric = probe->metric;
    union panel_sums scores, squares;
    sum_across(&panel, probe->vector, metric == METRIC_L2, &scores);
    if (metric == METRIC_COSINE) {
        sum_across(&panel, NULL, false, &squares);
        for (int at = 0; at < PANEL_VECTORS; at++)
            scores.each[at] = cosine_of(scores.each[at], squares.each[at], probe->square);
    }
    u64 best = UINT64_MAX;
    for (i64 at = 0; at < PANEL_VECTORS; at++) {
        u64 rank = rank_of(bits_of_float((float)scores.each[at]), metric, (u64)(index + at));
        ranks[at] = rank | -(u64)(at >= panel.count);
        best = ranks[at] < best ? ranks[at] : best;
    }
    return best;
}

/* ---- Coding ---- */

static void add_scaled(float *total, const void *vector, double factor, i64 dimensions) {
    for (i64 at = 0; at < dimensions; at++)
        total[at] += (float)(((const real *)vector)[at] * factor);
}

static struct coding encode(const void *vector, double factor, const float *centre, i64 dimensions,
                            int limit, void *restrict scratch, i8 *restrict codes) {
    real *room = scratch;
    u32 largest = 0;
    for (i64 at = 0; at < dimensions; at++) {
        float offset = (float)(((const real *)vector)[at] * factor - centre[at]);
        room[at] = offset;
        u32 magnitude = bits_of_float(offset) & ~F32_SIGN;
        largest = magnitude > largest ? magnitude : largest;
    }
    for (i64 at = dimensions; at % CODE_GROUP; at++)
        codes[at] = 0;
    if (largest > bits_of_float(LARGEST_ELEMENT)) {
        memset(codes, 0, (size_t)dimensions);
        return (struct coding){.remainder = INFINITY, .length = INFINITY};
    }

    const float to_integer = 0x1.8p23F; /* adding it rounds */
    float scale = float_of_bits(largest) / (float)limit + LEAST_SCALE, inverse = 1 / scale;
    double square = product(room, room, dimensions), length = sqrt(square);
    for (i64 at = 0; at < dimensions; at++) {
        float code = (float)room[at] * inverse + to_integer - to_integer;
        codes[at] = (i8)code;
        room[at] -= code * scale;
    }
    double remainder = sqrt(product(room, room, dimensions)) * (1 + MARGIN);
    remainder += length * MARGIN + LEAST_SCALE;
    return (struct coding){scale, (float)remainder, (float)(length + remainder),
                           (float)(square * (1 - MARGIN) / 2)};
}

const struct nearest_kernel SIMD_NAME(nearest) = {
    sizeof(real), QUERY_LIMIT,  widen,      product, distance,      sum_each,
    rank_across,  find_largest, add_scaled, encode,  apply_filters, pack_mask};
