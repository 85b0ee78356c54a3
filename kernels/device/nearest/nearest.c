/* Exact brute-force k-nearest neighbours by filter and refine, in rounds that each end in a top-k
 * of ranks.
 *
 * A block takes a vector for each thread, and QUERIES queries, and multiplies them in f32 through
 * shared memory. A vector is dropped if that score plus its error bound cannot beat the query's
 * k-th best so far. Its thread scores any other exactly, in f64 accumulators that would spill at
 * half occupancy. */
#define RESIDENT_BLOCKS (512 / THREADS)

#include "device/dialect.h"

#include "device/nearest/arguments.h"
#include "device/reduce/rows.h"

/* The dimensions in shared memory at a time. */
#define DEPTH 16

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

INLINE i32 byte_value(u64 bits, struct element_format format) {
    return format.kind == KIND_SIGNED ? (i32)(bits ^ 0x80) - 0x80 : (i32)bits;
}

INLINE f64 exact_element(GLOBAL const u8 *data, struct vectors shape, i64 row, i64 at) {
    u64 bits = element_at(data, shape, row, at);
    return shape.format.bits == 8 ? (f64)byte_value(bits, shape.format)
                                  : float_widen(bits, shape.format);
}

INLINE u32 f32_bits_of(f64 number) {
    struct element_format f32_format = {32, KIND_FLOAT, 23};
    return (u32)float_round(number, 0, f32_format);
}

/* 0 outside the matrix. */
INLINE f32 rough_element(GLOBAL const u8 *data, struct vectors shape, i64 row, i64 at) {
    if (row >= shape.count || at >= shape.dimensions)
        return 0;
    u64 bits = element_at(data, shape, row, at);
    if (shape.format.bits == 64)
        return f32_of_bits(f32_bits_of(f64_of_bits(bits)));
    if (shape.format.bits == 8)
        return (f32)byte_value(bits, shape.format);
    if (shape.format.fraction_bits == 10)
        return f32_of_f16_bits((u16)bits);
    return f32_of_bits((u32)bits << (32 - shape.format.bits));
}

INLINE f64 sum_terms(bool is_distance, GLOBAL const u8 *one, struct vectors ones, i64 row,
                     GLOBAL const u8 *other, struct vectors others, i64 other_row) {
    struct leaf_sums sums = {{0}, 0};
    for (i64 leaf = 0; leaf < ones.dimensions; leaf += SCORE_LEAF) {
        f64 lanes[SCORE_LANES];
        for (u32 lane = 0; lane < SCORE_LANES; lane++)
            lanes[lane] = 0;
        for (i64 at = leaf; at < leaf + SCORE_LEAF && at < ones.dimensions; at++) {
            f64 first = exact_element(one, ones, row, at);
            f64 second = exact_element(other, others, other_row, at);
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

KERNEL(measure_queries, NO_SHARED, VALUE(struct vectors, shape), BUFFER(const u8, queries),
       BUFFER(struct query_facts, facts)) {
    i64 query = (i64)block_index() * THREADS + thread_index();
    if (query < shape.count) {
        f64 square = sum_terms(false, queries, shape, query, queries, shape, query);
        u64 largest = F64_ONE;
        for (i64 at = 0; is_degenerate(square) && at < shape.dimensions; at++) {
            u64 magnitude = bits_of_f64(exact_element(queries, shape, query, at)) & ~F64_SIGN;
            largest = at == 0 || magnitude > largest ? magnitude : largest;
        }
        facts[query].square = bits_of_f64(square);
        facts[query].length = bits_of_f64(square_root(square));
        facts[query].largest = largest;
    }
}

/* An f64 loses bits on its way into the rough sum, which moves each vector by a part of its length.
 */
INLINE f64 least_distance(struct slab slab, f64 rough_distance, f64 both_lengths) {
    if (slab.base.format.bits < 64 && slab.queries.format.bits < 64)
        return rough_distance;
    f64 root = square_root(rough_distance) - (both_lengths * 0x1p-23 + LEAST_LENGTH);
    return root > 0 ? root * root : 0;
}

/* Given the rough sum, and the vector's rough length. The slab comes after every vector that has
 * been ranked, so it loses a tie. */
INLINE bool is_out(struct slab slab, f64 sum, f64 length, struct query_facts query, u64 bar) {
    f64 score = f64_of_f32_bits(rank_score_bits(bar, slab.metric));
    f64 query_length = f64_of_bits(query.length);
    f64 error = (f64)(slab.base.dimensions + 8) * 0x1p-22; /* four times a sum's, relatively */
    if (bar >> 32 <= best_possible_rank(slab.metric, f64_of_bits(query.square), query.largest) >>
        32)
        return true;
    if (only_zeros_score(slab.metric, query.largest))
        return length > 0 && bar < RANK_NO_SCORE;
    if (!(sum > -F32_OVERFLOW && sum < F32_OVERFLOW && length < F32_OVERFLOW))
        return false;
    if (slab.metric == METRIC_L2)
        return least_distance(slab, sum * (1 - error), length + query_length) -
                   LEAST_LENGTH * LEAST_LENGTH >=
               score;
    if (slab.metric == METRIC_PRODUCT)
        return sum + error * (length + LEAST_LENGTH) * (query_length + LEAST_LENGTH) <= score;
    return length > LEAST_LENGTH && query_length > LEAST_LENGTH &&
           sum <= (score - error) * length * query_length;
}

INLINE u64 exact_rank(struct slab slab, GLOBAL const u8 *base, i64 row, GLOBAL const u8 *queries,
                      i64 query, f64 query_square) {
    f64 sum =
        sum_terms(slab.metric == METRIC_L2, base, slab.base, row, queries, slab.queries, query);
    if (slab.metric == METRIC_COSINE)
        sum = cosine_of(sum, sum_terms(false, base, slab.base, row, base, slab.base, row),
                        query_square);
    return rank_of(f32_bits_of(sum), slab.metric, (u64)(slab.first_index + row));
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
       BUFFER(const u8, queries), BUFFER(const struct query_facts, facts), BUFFER(const u8, masks),
       BUFFER(const u64, best), BUFFER(u64, ranks)) {
    u32 tiles = (u32)((slab.queries.count + QUERIES - 1) / QUERIES);
    i64 first_query = (i64)(block_index() % tiles) * QUERIES;
    i64 first_place = (i64)(block_index() / tiles) * THREADS, place = first_place + thread_index();
    i64 row = slab.first + place, index = slab.first_index + row, width = slab.carried + slab.count;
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
        if (place < slab.count && query < slab.queries.count &&
            ((slab.has_mask && !masks[query * slab.mask_stride + index]) ||
             (slab.carried &&
              is_out(slab, sums[at], length, facts[query], best[(query + 1) * slab.carried - 1]))))
            out |= 1U << at;
    }
    NO_UNROLL
    for (u32 at = 0; at < QUERIES; at++) {
        i64 query = first_query + at;
        if (place < slab.count && query < slab.queries.count)
            ranks[query * width + slab.carried + place] =
                out >> at & 1
                    ? RANK_NO_SCORE | (u64)index
                    : exact_rank(slab, base, row, queries, query, f64_of_bits(facts[query].square));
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
        indices[at] = rank >= RANK_NO_SCORE ? -1
                      : has_ids             ? ids[rank_index(rank)]
                                            : rank_index(rank);
    }
}
