/* A batched search of a static B+ tree, whose nodes are cache lines and whose leaves are the row
 * itself, so that each query costs about one miss. Queries that are too few to repay the tree
 * use binary search. Either way a batch takes each level together, and prefetches the next. */
#include "simd/search/search.h"

#include "simd/vec.h"

#define FANOUT (SEARCH_NODE_BYTES / (i64)sizeof(key_word))

INLINE key_word key_at(const struct sorted_row *row, i64 index) {
    return key_encode_tied(((const key_word *)row->elements)[index * row->stride], row->order);
}

static void build_tree(const struct sorted_row *row, i64 first_leaf, i64 end_leaf) {
    for (i64 leaf = first_leaf; leaf < end_leaf; leaf++) {
        key_word key = key_at(row, (leaf + 1) * FANOUT - 1 - row->lead);
        i64 entries = leaf + 1;
        for (int level = 0; level < row->level_count; level++, entries /= FANOUT) {
            ((key_word *)row->levels[level])[entries - 1] = key;
            if (entries % FANOUT)
                break;
        }
    }
}

INLINE i64 count_below(const key_word *line, key_word limit, const struct key_order *order) {
    i64 count = 0;
    for (i64 at = 0; at < FANOUT; at += VEC_LANES) {
        vec keys = order ? key_encode_tied_lanes(vec_load(line + at), *order) : vec_load(line + at);
        count += __builtin_popcountll(vec_mask_less(keys, vec_splat(limit)));
    }
    return count;
}

static void descend(const struct sorted_row *row, const key_word *limits, int count, i64 *places) {
    const key_word *elements = row->elements;
    const struct key_order order = row->order;
    const i64 last_start = row->length - FANOUT, lead = row->lead;
    for (int level = row->level_count - 1; level > 0; level--) {
        const key_word *nodes = row->levels[level], *below = row->levels[level - 1];
        for (int at = 0; at < count; at++) {
            places[at] = (places[at] + count_below(nodes + places[at], limits[at], NULL)) * FANOUT;
            __builtin_prefetch(below + places[at]);
        }
    }
    const key_word *nodes = row->levels[0];
    for (int at = 0; at < count; at++) {
        i64 start =
            (places[at] + count_below(nodes + places[at], limits[at], NULL)) * FANOUT - lead;
        /* The leaves at the ends are short, and a line that overlaps a neighbour does as well. */
        places[at] = start < 0 ? 0 : start < last_start ? start : last_start;
        __builtin_prefetch(elements + places[at], 0, 2);
    }
    for (int at = 0; at < count; at++)
        places[at] += count_below(elements + places[at], limits[at], &order);
}

/* Each round reads an element for every query, and then compares them all as vectors. */
static void bisect(const struct sorted_row *row, const key_word *limits, int count,
                   i64 *restrict places) {
    const key_word *elements = row->elements;
    const struct key_order order = row->order;
    const i64 stride = row->stride;
    key_word keys[SEARCH_BATCH] = {0};
    /* Each answer is one of the `left` places from its own. */
    for (i64 left = row->length + 1; left > 1; left -= left / 2) {
        for (int at = 0; at < count; at++)
            keys[at] = elements[(places[at] + left / 2 - 1) * stride];
        for (int at = 0; at < count; at += VEC_LANES)
            vec_store(keys + at, key_encode_tied_lanes(vec_load(keys + at), order));
        for (int at = 0; at < count; at++)
            places[at] += left / 2 & -(i64)(keys[at] < limits[at]);
    }
}

static void count_within(const struct sorted_row *row, const u64 *bounds, const bool *inclusive,
                         int count, i64 *counts) {
    key_word limits[SEARCH_BATCH] = {0};
    for (int at = 0; at < count; at++) {
        limits[at] = (key_word)(key_encode_tied((key_word)bounds[at], row->order) + inclusive[at]);
        counts[at] = 0;
    }
    (row->level_count ? descend : bisect)(row, limits, count, counts);
    /* A limit just past the highest key has wrapped round. */
    for (int at = 0; at < count; at++)
        counts[at] = inclusive[at] && limits[at] == 0 ? row->length : counts[at];
}

static i64 mark_runs(const struct sorted_row *row, i64 first, i64 end, u64 *marks) {
    const struct key_order order = row->order;
    i64 count = 0;
    for (i64 start = first; start < end; start += 64) {
        u64 word = 0;
        if (row->stride == 1 && start > 0 && start + 64 <= end) {
            const key_word *elements = (const key_word *)row->elements + start;
            for (int at = 0; at < 64; at += VEC_LANES)
                word |= vec_mask_equal(key_encode_tied_lanes(vec_load(elements + at), order),
                                       key_encode_tied_lanes(vec_load(elements + at - 1), order))
                        << at;
            word = ~word;
        } else {
            for (i64 at = start; at < end && at < start + 64; at++)
                word |= (u64)(at == 0 || key_at(row, at) != key_at(row, at - 1)) << (at - start);
        }
        marks[(start - first) / 64] = word;
        count += __builtin_popcountll(word);
    }
    return count;
}

static void match(const void *elements, i64 count, const u64 *values, int value_count,
                  bool *found) {
    const key_word *keys = elements;
    i64 start = 0;
    for (; start + 64 <= count; start += 64) {
        u64 word = 0;
        for (int value = 0; value < value_count; value++) {
            const vec wanted = vec_splat((key_word)values[value]);
#pragma GCC unroll 16
            for (int at = 0; at < 64; at += VEC_LANES)
                word |= (u64)vec_mask_equal(vec_load(keys + start + at), wanted) << at;
        }
        /* Each product leaves one of seven bits in each byte. An eighth would carry. */
#pragma GCC unroll 8
        for (int at = 0; at < 64; at += 8) {
            u64 bytes =
                ((word >> at & 0x7f) * UINT64_C(0x40810204081) & UINT64_C(0x1010101010101)) |
                (word >> at & 0x80) << 49;
            __builtin_memcpy(found + start + at, &bytes, sizeof bytes);
        }
    }
    for (; start < count; start++) {
        found[start] = false;
        for (int value = 0; value < value_count; value++)
            found[start] |= keys[start] == values[value];
    }
}

const struct search_kernel SIMD_NAME(search) = {build_tree, count_within, mark_runs, match};
