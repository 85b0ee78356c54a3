/* Exact brute-force k-nearest neighbours by filter and refine, in rounds that each end in a top-k
 * of ranks.
 *
 * A block takes a vector for each thread, and QUERIES queries, and multiplies them in f32 through
 * shared memory. A vector is dropped if that score plus its error bound cannot beat the query's
 * k-th best so far. Its thread scores any other exactly, in f64 accumulators that would spill at
 * half occupancy. */
#define RESIDENT_BLOCKS (768 / THREADS)

#include "device/dialect.h"

#include "device/nearest/arguments.h"
#include "device/reduce/rows.h"

/* The dimensions in shared memory at a time. */
#define DEPTH 16

#define NO_SCORE ((u64)(RANK_NAN_KEY + 1) << 32)
#define F32_OVERFLOW 0x1p128
/* More than all that f32 can lose from a length to underflow, flushed or not. */
#define LEAST_LENGTH 0x1p-40

struct tiles {
    f32 queries[DEPTH][QUERIES];
    f32 vectors[THREADS][DEPTH + 1]; /* an odd stride spreads them over the banks */
};

INLINE u64 element_at(GLOBAL const u8 *data, struct vectors shape, i64 row, i64 at) {
    return load_element(data, row * shape.vector_stride + at * shape.stride, shape.format.bits);
}

/* 0 outside the matrix. */
INLINE f32 rough_element(GLOBAL const u8 *data, struct vectors shape, i64 row, i64 at) {
    if (row >= shape.count || at >= shape.dimensions)
        return 0;
    u32 bits = (u32)element_at(data, shape, row, at);
    if (shape.format.fraction_bits == 10)
        return f32_of_f16_bits((u16)bits);
    return f32_of_bits(bits << (32 - shape.format.bits));
}

INLINE f64 sum_terms(bool is_distance, GLOBAL const u8 *one, struct vectors ones, i64 row,
                     GLOBAL const u8 *other, struct vectors others, i64 other_row) {
    struct leaf_sums sums = {{0}, 0};
    for (i64 leaf = 0; leaf < ones.dimensions; leaf += SCORE_LEAF) {
        f64 lanes[SCORE_LANES];
        for (u32 lane = 0; lane < SCORE_LANES; lane++)
            lanes[lane] = 0;
        for (i64 at = leaf; at < leaf + SCORE_LEAF && at < ones.dimensions; at++) {
            f64 first = float_widen(element_at(one, ones, row, at), ones.format);
            f64 second = float_widen(element_at(other, others, other_row, at), others.format);
            lanes[at % SCORE_LANES] +=
                is_distance ? (first - second) * (first - second) : first * second;
        }
        for (u32 width = SCORE_LANES / 2; width > 0; width /= 2)
            for (u32 lane = 0; lane < width; lane++)
                lanes[lane] += lanes[lane + width];
        leaf_sums_add(&sums, lanes[0]);
    }
    return leaf_sums_total(&sums);
}

/* Each query's length, and its square. */
KERNEL(measure_queries, NO_SHARED, VALUE(struct vectors, shape), BUFFER(const u8, queries),
       BUFFER(f64, squares), BUFFER(f64, lengths)) {
    i64 query = (i64)block_index() * THREADS + thread_index();
    if (query < shape.count) {
        f64 square = sum_terms(false, queries, shape, query, queries, shape, query);
        squares[query] = square;
        lengths[query] = square_root(square);
    }
}

/* Given the rough sum, and the vector's rough length. The slab comes after every vector that has
 * been ranked, so it loses a tie. */
INLINE bool is_out(struct slab slab, f64 sum, f64 length, f64 query_length, u64 bar) {
    f64 score = f64_of_f32_bits(rank_score_bits(bar, slab.metric));
    f64 error = (f64)(slab.base.dimensions + 8) * 0x1p-22; /* four times a sum's, relatively */
    if (!(sum > -F32_OVERFLOW && sum < F32_OVERFLOW && length < F32_OVERFLOW))
        return false;
    if (slab.metric == METRIC_L2)
        return sum * (1 - error) - LEAST_LENGTH * LEAST_LENGTH >= score;
    if (slab.metric == METRIC_PRODUCT)
        return sum + error * (length + LEAST_LENGTH) * (query_length + LEAST_LENGTH) <= score;
    return length > LEAST_LENGTH && query_length > LEAST_LENGTH &&
           sum <= (score - error) * length * query_length;
}

INLINE u64 exact_rank(struct slab slab, GLOBAL const u8 *base, i64 row, GLOBAL const u8 *queries,
                      i64 query, f64 query_square) {
    struct element_format f32_format = {32, KIND_FLOAT, 23};
    f64 sum =
        sum_terms(slab.metric == METRIC_L2, base, slab.base, row, queries, slab.queries, query);
    if (slab.metric == METRIC_COSINE)
        sum = cosine_of(sum, sum_terms(false, base, slab.base, row, base, slab.base, row),
                        query_square);
    return rank_of((u32)float_round(sum, 0, f32_format), slab.metric, (u64)row);
}

/* Adds to this thread's sums, and gives the square of its vector's length. */
INLINE f32 multiply_tiles(SHARED struct tiles *tiles, struct slab slab, GLOBAL const u8 *base,
                          i64 first_row, GLOBAL const u8 *queries, i64 first_query, f32 *sums) {
    u32 depth = thread_index() % DEPTH, line = thread_index() / DEPTH;
    f32 square = 0;
    for (i64 start = 0; start < slab.base.dimensions; start += DEPTH) {
        for (u32 row = line; row < THREADS; row += THREADS / DEPTH)
            tiles->vectors[row][depth] =
                rough_element(base, slab.base, first_row + row, start + depth);
        if (line < QUERIES)
            tiles->queries[depth][line] =
                rough_element(queries, slab.queries, first_query + line, start + depth);
        block_barrier();
        for (u32 at = 0; at < DEPTH; at++) {
            f32 element = tiles->vectors[thread_index()][at];
            square += element * element;
            UNROLL
            for (u32 query = 0; query < QUERIES; query++) {
                f32 other = tiles->queries[at][query];
                sums[query] += slab.metric == METRIC_L2 ? (element - other) * (element - other)
                                                        : element * other;
            }
        }
        block_barrier();
    }
    return square;
}

/* Blocks that are launched together share their vectors, and so find them in the cache. */
KERNEL(rank_slab, struct tiles, VALUE(struct slab, slab), BUFFER(const u8, base),
       BUFFER(const u8, queries), BUFFER(const f64, squares), BUFFER(const f64, lengths),
       BUFFER(const u64, best), BUFFER(u64, ranks)) {
    u32 tiles = (u32)((slab.queries.count + QUERIES - 1) / QUERIES);
    i64 first_query = (i64)(block_index() % tiles) * QUERIES;
    i64 first_place = (i64)(block_index() / tiles) * THREADS, place = first_place + thread_index();
    i64 row = slab.first + place, width = slab.carried + slab.count;
    f32 sums[QUERIES];
    UNROLL
    for (u32 at = 0; at < QUERIES; at++)
        sums[at] = 0;
    f64 length = 0;
    if (slab.carried)
        length = square_root((f64)multiply_tiles(shared, slab, base, slab.first + first_place,
                                                 queries, first_query, sums));
    u32 out = 0;
    UNROLL
    for (u32 at = 0; at < QUERIES; at++) {
        i64 query = first_query + at;
        if (slab.carried && query < slab.queries.count &&
            is_out(slab, sums[at], length, lengths[query], best[(query + 1) * slab.carried - 1]))
            out |= 1U << at;
    }
    NO_UNROLL
    for (u32 at = 0; at < QUERIES; at++) {
        i64 query = first_query + at;
        if (place < slab.count && query < slab.queries.count)
            ranks[query * width + slab.carried + place] =
                out >> at & 1 ? NO_SCORE | (u64)row
                              : exact_rank(slab, base, row, queries, query, squares[query]);
    }
}

KERNEL(carry_best, NO_SHARED, VALUE(struct slab, slab), BUFFER(const u64, best),
       BUFFER(u64, ranks)) {
    i64 at = (i64)block_index() * THREADS + thread_index();
    if (at < slab.queries.count * slab.carried)
        ranks[at + at / slab.carried * slab.count] = best[at];
}

KERNEL(write_neighbours, NO_SHARED, VALUE(i64, count), VALUE(u32, metric), VALUE(u32, has_ids),
       BUFFER(const u64, best), BUFFER(const i64, ids), BUFFER(u32, scores), BUFFER(i64, indices)) {
    i64 at = (i64)block_index() * THREADS + thread_index();
    if (at < count) {
        u64 rank = best[at];
        scores[at] = rank_score_bits(rank, metric);
        indices[at] = has_ids ? ids[rank_index(rank)] : rank_index(rank);
    }
}
