/* With c the centre, v a vector less c, and y the query, less c unless it is for a product:
 *
 *     product = y·c + y·v
 *     L2      = y·y - 2 (y·v - v·v / 2)
 *     cosine  = 1 - L2 / 2, for vectors of length 1
 */
#include "cpu/nearest/query.h"

#include <string.h>

#include "element_types.h"

/* Holding back so few ranks hardly lowers a threshold. */
#define RESULTS_PER_HELD_RANK 8

/* Relative to their operands, these are well above the errors of a rounding to f32, and of a sum in
 * f64. */
#define F32_SLACK 0x1p-22
#define F64_SLACK 0x1p-40
#define F32_TINIEST 0x1p-149

/* What lies below the floor rounds to a score that is worse than the threshold's, not just level
 * with it. A floor that is NaN keeps nothing out. */
static void raise_threshold(struct query *query, u64 threshold) {
    atomic_store_explicit(&query->threshold, threshold, memory_order_relaxed);
    if (!query->filter)
        return;
    u32 bits = rank_score_bits(threshold, query->probe.metric);
    float score;
    memcpy(&score, &bits, sizeof score);
    double floor = (score - query->offset) / query->slope - fabsf(score) * F32_SLACK - F32_TINIEST;
    floor -= fabs(floor) * F32_SLACK + F32_TINIEST;
    atomic_store_explicit(&query->filter->floor, (float)floor, memory_order_relaxed);
}

void query_make_filter(struct query *query, const struct base *base, const float *origin,
                       const struct nearest_scratch *scratch, i8 *codes,
                       struct query_filter *filter) {
    const struct nearest_kernel *kernel = base->kernel;
    i64 dimensions = base->shape.dimensions;
    bool is_product = query->probe.metric == METRIC_PRODUCT;
    double factor = base->is_normalised ? normaliser(query->probe.square) : 1;
    struct coding coding = kernel->encode(query->probe.vector, factor == 0 ? NAN : factor,
                                          is_product ? origin : base->centre, dimensions,
                                          kernel->query_limit, scratch->room, codes);
    *filter = (struct query_filter){
        .codes = codes, .coding = coding, .weight = is_product ? 0 : 1, .floor = -INFINITY};
    for (i64 at = 0; at < dimensions; at++)
        filter->start -= 128 * codes[at];

    query->filter = filter;
    query->slope = query->probe.metric == METRIC_L2 ? -2 : 1;
    query->offset = -query->slope * coding.half_square;
    if (query->probe.metric == METRIC_COSINE)
        query->offset += 1 + F64_SLACK;
    if (is_product) {
        const struct vectors floats = {1, dimensions, dimensions, 1, type_format(AKD_F32)};
        const void *centre = kernel->widen(&floats, base->centre, 0, scratch->room);
        query->offset =
            kernel->product(centre, query->probe.vector, dimensions) +
            F64_SLACK * sqrt(kernel->product(centre, centre, dimensions) * query->probe.square);
    }
    if (query->count == query->k)
        raise_threshold(query, query->threshold);
}

static void replace_worst(u64 *heap, i64 count, u64 rank) {
    i64 at = 0;
    for (i64 child = 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= rank)
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = rank;
}

static void keep(struct query *query, u64 rank) {
    u64 *heap = query->heap;
    if (query->count < query->k) {
        i64 at = query->count++;
        for (; at > 0 && heap[(at - 1) / 2] < rank; at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
        heap[at] = rank;
    } else if (rank < heap[0]) {
        replace_worst(heap, query->count, rank);
    }
}

void held_ranks_flush(struct held_ranks *held) {
    struct query *query = held->query;
    if (held->count == 0)
        return;
    pthread_mutex_lock(&query->lock);
    for (i64 at = 0; at < held->count; at++)
        keep(query, held->ranks[at]);
    if (query->count == query->k)
        raise_threshold(query, query->heap[0]);
    pthread_mutex_unlock(&query->lock);
    held->count = 0;
}

INLINE void offer_rank(struct query *query, struct held_ranks *held, u64 rank) {
    if (rank >= atomic_load_explicit(&query->threshold, memory_order_relaxed))
        return;
    if (held->query != query)
        held_ranks_flush(held);
    held->query = query;
    held->ranks[held->count++] = rank;
    held->total++;
    if (held->count >= smaller(query->k / RESULTS_PER_HELD_RANK, MOST_HELD_RANKS))
        held_ranks_flush(held);
}

/* `sum` is the vector's product with the query, or its distance. */
INLINE void offer_sum(struct query *query, struct held_ranks *held, const struct base *base,
                      const void *vector, i64 row, double sum) {
    if (query->probe.metric == METRIC_COSINE)
        sum = cosine_of(sum, base->kernel->product(vector, vector, base->shape.dimensions),
                        query->probe.square);
    float score = (float)sum;
    u32 bits;
    memcpy(&bits, &score, sizeof bits);
    offer_rank(query, held, rank_of(bits, query->probe.metric, (u64)(base->first_index + row)));
}

void query_offer(struct query *query, struct held_ranks *held, const struct base *base,
                 const void *vector, i64 row) {
    const struct nearest_kernel *kernel = base->kernel;
    offer_sum(query, held, base, vector, row,
              (query->probe.metric == METRIC_L2 ? kernel->distance : kernel->product)(
                  vector, query->probe.vector, base->shape.dimensions));
}

void query_offer_in_place(struct query *query, struct held_ranks *held, const struct base *base,
                          i64 first, i64 count, u64 allowed) {
    const i64 stride = base->shape.vector_stride, pitch = stride * base->kernel->real_bytes;
    const char *vectors = (const char *)base->data + first * pitch;
    double sums[PANEL_VECTORS];
    base->kernel->sum_each(query->probe.metric == METRIC_L2, vectors, stride, count,
                           query->probe.vector, base->shape.dimensions, sums);
    for (i64 at = 0; at < count; at++)
        if (allowed >> at & 1)
            offer_sum(query, held, base, vectors + at * pitch, first + at, sums[at]);
}

void query_offer_panel(struct query *query, struct held_ranks *held, const struct base *base,
                       i64 index, u64 allowed) {
    u64 ranks[PANEL_VECTORS];
    i64 first = index * PANEL_VECTORS;
    u64 best = base->kernel->rank_across(&base->shape, base->data, first, base->first_index + first,
                                         &query->probe, ranks);
    if (best >= atomic_load_explicit(&query->threshold, memory_order_relaxed))
        return;
    for (; allowed; allowed &= allowed - 1)
        offer_rank(query, held, ranks[__builtin_ctzll(allowed)]);
}

u64 query_take_worst(struct query *query) {
    u64 worst = query->heap[0];
    query->count--;
    replace_worst(query->heap, query->count, query->heap[query->count]);
    return worst;
}
