/* Each panel is dealt with in the cheapest of three ways: a filter on its codes, exact scores of
 * all its vectors, or exact scores of just the few that masks allow. */
#include "cpu/nearest/scan.h"

#include <stdlib.h>

#include "cpu/elements.h"

/* Costs are counted in products of two codes, of about 3 ps each. */
enum {
    /* For each byte: in a stream, and where the processor cannot foresee the reads. */
    READING_COST = 32,
    SCATTERED_READING_COST = 48,
    /* For each element. */
    SCORING_COST = 32,
    CODING_COST = 128,
    /* A vector costs this many elements more than it has. */
    VECTOR_OVERHEAD = 64,
    /* A visit to a panel, even to skip it, and a look at one query's mask there. */
    VISIT_COST = 1 << 13,
    MASK_COST = 1 << 11,
    /* For each level of a heap, whose lock threads may contend for. */
    KEEPING_COST = 1 << 13,
    /* For each vector that is coded: its roots and divisions. */
    SCALING_COST = 1 << 14,
    /* For each byte that a copy gains. A virtual machine's host can take 10 µs to supply a page. */
    FAULT_COST = 1024,
    STEP_COST = 1 << 26,
    /* Threads end a scan within a chunk of each other. */
    CHUNKS_PER_STEP = 4,

    /* So many vectors stay in the cache while each query of a step meets them. */
    SHARED_VECTORS = 8,
    SHORT_VECTOR = 16,
    /* Coding is as slow as scoring for this many queries, or as scoring across for that many. */
    QUERIES_ALONG = CODING_COST / SCORING_COST,
    QUERIES_ACROSS = 16,
    /* A group's codes stay in the second-level cache, if this many do. */
    GROUP_BYTES = 512 << 10,
    LEAST_GROUP = 256,
    /* Scattered vectors that are on their way from memory while one is scored. */
    PAIRS_IN_FLIGHT = 4,
    CACHE_LINE_BYTES = 64
};

/* Above any count of chunks, so that its multiples visit each once. */
#define SHUFFLING_PRIME UINT64_C(2654435761)

struct scan_step {
    struct nearest_scan *scan;
    struct cursor *cursor;
    i64 budget;
    struct pair {
        struct query *query; /* NULL in an empty place */
        i64 row;
    } in_flight[PAIRS_IN_FLIGHT];
    unsigned pairs;
    struct held_ranks held;
};

/* ---- Costs ---- */

/* Whether a register does better with one element of many vectors than with many of one. */
static bool suits_across(const struct vectors *shape) {
    return shape->dimensions <= SHORT_VECTOR || llabs(shape->vector_stride) < llabs(shape->stride);
}

static i64 counted_elements(const struct nearest_scan *scan) {
    return scan->base.shape.dimensions + VECTOR_OVERHEAD;
}

static i64 element_bytes(const struct nearest_scan *scan) {
    return scan->base.shape.format.bits / 8;
}

/* Of the whole panel, and not of what gets through its filter. */
static i64 panel_cost(const struct nearest_scan *scan, i64 queries, bool is_coded) {
    i64 reading = READING_COST * (is_coded ? 1 : element_bytes(scan));
    i64 work = !scan->filters ? SCORING_COST * queries : is_coded ? queries : CODING_COST + queries;
    i64 scaling = scan->filters && !is_coded ? SCALING_COST : 0;
    return ((reading + work) * counted_elements(scan) + scaling) * PANEL_VECTORS;
}

static bool is_spent(const struct scan_step *step) {
    return step->held.total * step->scan->keeping_cost >= step->budget;
}

bool scan_repays_coding(const struct nearest_scan *scan) {
    return scan->query_count > (suits_across(&scan->base.shape) ? QUERIES_ACROSS : QUERIES_ALONG);
}

i64 scan_largest_group(const struct nearest_scan *scan) {
    return smaller(larger(GROUP_BYTES / counted_elements(scan), LEAST_GROUP), scan->query_count);
}

/* ---- Scattered pairs of a query and a vector ---- */

/* Starts to fetch this pair's vector, and scores the oldest pair in flight. */
static void push_pair(struct scan_step *step, struct pair pair) {
    const struct base *base = &step->scan->base;
    if (pair.query)
        base_prefetch(base, pair.row);
    struct pair *place = &step->in_flight[step->pairs++ % PAIRS_IN_FLIGHT], oldest = *place;
    *place = pair;
    if (!oldest.query)
        return;
    const void *vector = base_vector(base, oldest.row, &step->cursor->scratch);
    query_offer(oldest.query, &step->held, base, vector, oldest.row);
    step->budget -= step->scan->pair_cost;
}

static i64 vectors_in(const struct nearest_scan *scan, i64 panel) {
    return smaller(scan->base.shape.count - panel * PANEL_VECTORS, PANEL_VECTORS);
}

static u64 lanes_of(const struct nearest_scan *scan, i64 panel) {
    return UINT64_MAX >> (PANEL_VECTORS - vectors_in(scan, panel));
}

static void refine(struct scan_step *step) {
    struct cursor *cursor = step->cursor;
    const i64 panel = cursor->panel - 1;
    const u64 lanes = lanes_of(step->scan, panel);
    for (i64 at = cursor->next_query; at < cursor->end_query; at++) {
        u64 *word = &cursor->candidates[at - cursor->first_query];
        for (u64 bits = *word & lanes; bits; bits &= bits - 1) {
            if (is_spent(step)) {
                *word = bits;
                cursor->next_query = at;
                return;
            }
            push_pair(step, (struct pair){&step->scan->queries[at],
                                          panel * PANEL_VECTORS + __builtin_ctzll(bits)});
        }
    }
    cursor->next_query = cursor->end_query;
}

static void await_scores(struct cursor *cursor, u64 *candidates) {
    cursor->candidates = candidates;
    cursor->next_query = cursor->first_query;
}

/* ---- Panels ---- */

static u64 first_index_of(const struct nearest_scan *scan, i64 panel) {
    return (u64)(scan->base.first_index + panel * PANEL_VECTORS);
}

/* Leaves out what a mask forbids, and what could at best lose a tie. Counts the pairs left. */
static i64 find_allowed(const struct nearest_scan *scan, struct cursor *cursor, i64 panel) {
    const u64 first = first_index_of(scan, panel);
    const u8 *mask = NULL;
    u64 lanes = lanes_of(scan, panel), in_mask = lanes;
    i64 pairs = 0;
    for (i64 at = cursor->first_query; at < cursor->end_query; at++) {
        const struct query *query = &scan->queries[at];
        if (query->mask != mask) {
            mask = query->mask;
            in_mask =
                mask ? scan->base.kernel->pack_mask(mask + first, vectors_in(scan, panel)) : lanes;
        }
        u64 allowed = in_mask;
        if (query->best_possible)
            allowed &= query_would_keep(query, query->best_possible | first);
        cursor->allowed[at - cursor->first_query] = allowed;
        pairs += __builtin_popcountll(allowed);
    }
    return pairs;
}

static void filter_panel(struct scan_step *step, i64 index, bool is_restricted) {
    const struct nearest_scan *scan = step->scan;
    struct cursor *cursor = step->cursor;
    const struct base *base = &scan->base;
    const i64 queries = cursor->end_query - cursor->first_query;
    bool is_new = false;
    const struct panel *panel =
        scan->copy ? copy_panel(scan->copy, index, base, &cursor->scratch, &is_new) : NULL;
    step->budget -= panel_cost(scan, queries, panel && !is_new);
    step->budget -= is_new ? FAULT_COST * (i64)panel_bytes(base) : 0;
    if (!panel) {
        encode_panel(base, index, &cursor->scratch, cursor->scratch.panel);
        panel = cursor->scratch.panel;
    }
    base->kernel->apply_filters(panel, code_groups(base), scan->filters + cursor->first_query,
                                queries, cursor->passed);
    for (i64 at = 0; is_restricted && at < queries; at++) {
        const struct query *query = &scan->queries[cursor->first_query + at];
        cursor->passed[at] &= cursor->allowed[at];
        if (query->only_zeros_score)
            cursor->passed[at] &=
                panel->zeros | query_would_keep(query, rank_of(F32_NAN, METRIC_COSINE,
                                                               first_index_of(scan, index)));
    }
    await_scores(cursor, cursor->passed);
}

static void score_panel(struct scan_step *step, i64 index) {
    const struct nearest_scan *scan = step->scan;
    struct cursor *cursor = step->cursor;
    const struct base *base = &scan->base;
    struct query *queries = scan->queries + cursor->first_query;
    const u64 *allowed = cursor->allowed;
    const i64 count = cursor->end_query - cursor->first_query;
    const i64 first = index * PANEL_VECTORS, vectors = vectors_in(scan, index);
    step->budget -= panel_cost(scan, count, false);
    if (suits_across(&base->shape)) {
        for (i64 at = 0; at < count; at++)
            query_offer_panel(&queries[at], &step->held, base, index, allowed[at]);
    } else if (base->shape.stride == 1 && element_bytes(scan) == base->kernel->real_bytes) {
        for (i64 lane = 0; lane < vectors; lane += SHARED_VECTORS)
            for (i64 at = 0; at < count; at++)
                query_offer_in_place(&queries[at], &step->held, base, first + lane,
                                     smaller(SHARED_VECTORS, vectors - lane), allowed[at] >> lane);
    } else {
        for (i64 lane = 0; lane < vectors; lane++) {
            base_prefetch(base, smaller(first + lane + PAIRS_IN_FLIGHT, base->shape.count - 1));
            const void *vector = base_vector(base, first + lane, &cursor->scratch);
            for (i64 at = 0; at < count; at++)
                if (allowed[at] >> lane & 1)
                    query_offer(&queries[at], &step->held, base, vector, first + lane);
        }
    }
}

static void visit_panel(struct scan_step *step, i64 index) {
    const struct nearest_scan *scan = step->scan;
    struct cursor *cursor = step->cursor;
    const i64 queries = cursor->end_query - cursor->first_query;
    const i64 whole_cost = panel_cost(scan, queries, scan->copy);
    const bool is_restricted = atomic_load_explicit(&scan->is_restricted, memory_order_relaxed);
    i64 pairs = is_restricted || !scan->filters ? find_allowed(scan, cursor, index) : 0;
    step->budget -= is_restricted ? VISIT_COST + MASK_COST * queries : 0;
    if (is_restricted && pairs * scan->pair_cost < whole_cost)
        await_scores(cursor, cursor->allowed);
    else if (scan->filters)
        filter_panel(step, index, is_restricted);
    else
        score_panel(step, index);
}

/* ---- Steps ---- */

bool scan_begin(struct nearest_scan *scan) {
    const struct vectors *shape = &scan->base.shape;
    scan->group_queries =
        scan->filters ? scan_largest_group(scan) : smaller(QUERIES_ALONG, scan->query_count);
    scan->chunk_panels =
        larger(STEP_COST / CHUNKS_PER_STEP / panel_cost(scan, scan->group_queries, scan->copy), 1);
    scan->chunks = divide_up(panel_count(&scan->base), scan->chunk_panels);
    i64 spread = smaller(larger(llabs(shape->stride), 1) * element_bytes(scan), CACHE_LINE_BYTES);
    scan->pair_cost = (SCATTERED_READING_COST * spread + SCORING_COST) * counted_elements(scan);
    scan->keeping_cost = (i64)KEEPING_COST * (64 - __builtin_clzll((u64)scan->heap_size | 1));
    scan->next_part = 0;
    return !__builtin_mul_overflow(divide_up(scan->query_count, scan->group_queries), scan->chunks,
                                   &scan->parts);
}

/* A guess, on the high side: a step that finds no work costs less than another phase. */
i64 scan_steps(const struct nearest_scan *scan) {
    i64 parts = larger(scan->parts - scan->next_part, 0);
    i64 steps = smaller(parts, parts / (CHUNKS_PER_STEP - 1) + scan->threads);
    for (int at = 0; at < scan->threads; at++)
        steps += scan->cursors[at].state == CURSOR_SUSPENDED;
    return steps;
}

/* Chunks are taken out of order, or vectors that get steadily nearer would all be kept in turn. */
static bool take_part(struct nearest_scan *scan, struct cursor *cursor) {
    i64 part = scan->next_part++;
    if (part >= scan->parts)
        return false;
    i64 group = part / scan->chunks;
    i64 chunk = (i64)((u64)(part % scan->chunks) * SHUFFLING_PRIME % (u64)scan->chunks);
    cursor->panel = chunk * scan->chunk_panels;
    cursor->end_panel = step_end(chunk, panel_count(&scan->base), scan->chunk_panels);
    cursor->first_query = group * scan->group_queries;
    cursor->next_query = cursor->end_query =
        step_end(group, scan->query_count, scan->group_queries);
    return true;
}

/* The thread's own if that has anything to do, since its scratch is in the cache. Or NULL. */
static struct cursor *take_cursor(struct nearest_scan *scan, int thread) {
    bool has_parts = scan->next_part < scan->parts;
    for (int at = 0; at < scan->threads; at++) {
        struct cursor *cursor = &scan->cursors[(thread + at) % scan->threads];
        __auto_type state = atomic_load(&cursor->state);
        if ((state == CURSOR_SUSPENDED || (state == CURSOR_IDLE && has_parts)) &&
            atomic_compare_exchange_strong(&cursor->state, &state, CURSOR_BUSY))
            return cursor;
    }
    return NULL;
}

void scan_step(struct nearest_scan *scan, int thread) {
    if (scan->copy && copy_shed(scan->copy))
        return;
    struct cursor *cursor = take_cursor(scan, thread);
    if (!cursor)
        return;
    struct scan_step step = {.scan = scan, .cursor = cursor, .budget = STEP_COST};
    while (!is_spent(&step)) {
        if (cursor->next_query < cursor->end_query)
            refine(&step);
        else if (cursor->panel < cursor->end_panel)
            visit_panel(&step, cursor->panel++);
        else if (!take_part(scan, cursor))
            break;
    }
    for (int at = 0; at < PAIRS_IN_FLIGHT; at++)
        push_pair(&step, (struct pair){NULL, 0});
    held_ranks_flush(&step.held);
    bool has_work = cursor->next_query < cursor->end_query || cursor->panel < cursor->end_panel;
    cursor->state = has_work ? CURSOR_SUSPENDED : CURSOR_IDLE;
}
