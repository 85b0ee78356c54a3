/* The CPU's kernels for quantiles, on keys of 32 or 64 bits. A narrower element fills the top of a
 * 32-bit key. Each element is read once, so keys may be wrong if a client changes its input, but
 * counts of them always agree. */
#ifndef AKD_SIMD_SELECT_H
#define AKD_SIMD_SELECT_H

#include "common/order.h"
#include "common/quantile.h"
#include "simd/sort/network.h"

enum {
    /* Each needs up to two ranks, and a set of ranks is a 32-bit mask. */
    MOST_SELECTED_QUANTILES = 16,
    MOST_RANKS = 2 * MOST_SELECTED_QUANTILES,
    /* A quantile's bracket has up to three parts. One more cut sets the NaNs apart. */
    MOST_CUTS = 4 * MOST_SELECTED_QUANTILES + 1,
    /* A list of keys that a kernel writes has this much room after it. */
    SELECT_SPARE_BYTES = NETWORK_SPARE_BYTES
};

struct quantile_request {
    struct quantile_rule rule;
    struct key_order order;
    u64 highest_key; /* that is not a NaN's */
    size_t count;
    double levels[MOST_SELECTED_QUANTILES];
};

/* The keys to be found: for each bit i of a set, keys[i] becomes the one of rank ranks[i]. */
struct ranked_keys {
    i64 ranks[MOST_RANKS];
    u64 keys[MOST_RANKS];
};

/* Keys from `first` to `last`, both included. */
struct key_bracket {
    u64 first, last;
};

/* Ascending keys that cut a list into parts. Of the part that starts at keys[i], those below
 * ends[i] are kept. */
struct key_cuts {
    size_t count;
    u64 keys[MOST_CUTS], ends[MOST_CUTS];
    u64 reached[MOST_CUTS]; /* how many keys are at least keys[i] */
};

struct select_kernels {
    /* Gives the number of NaNs. */
    size_t (*encode)(void *keys, const void *elements, size_t count,
                     const struct quantile_request *request);
    /* Adds to the cuts' counts, and gives how many keys it has kept. The words are elements of a
     * key's size, with their order, or keys, with an order of zeros. */
    size_t (*cut)(void *kept, const void *words, size_t count, struct key_cuts *cuts,
                  const struct key_order *order);
    /* Copies the keys within a bracket, and gives their number. */
    size_t (*filter)(void *kept, const void *keys, size_t count, struct key_bracket bracket);
    /* Finds a set of ranks among keys whose lowest has `first_rank`. It overwrites them, and as
     * many in `spare`. */
    void (*select)(struct ranked_keys *wanted, u32 set, void *keys, size_t count, i64 first_rank,
                   void *spare);
    /* A row's quantiles, among `population` elements. Keys 2 i and 2 i + 1 are those at the i-th's
     * place. */
    void (*write)(void *results, const u64 *keys, i64 population,
                  const struct quantile_request *request);
    /* The quantiles of packed rows, each row's together. `keys` and `spare` each have room for the
     * longest row, and for as many of the rows' elements as there are, up to SORTED_TOGETHER. */
    void (*rows)(void *results, const void *elements, const u32 *ends, size_t rows,
                 const struct quantile_request *request, void *keys, void *spare);
};

enum {
    /* The shortest rows are sorted in groups that stay in the first-level cache. */
    SORTED_TOGETHER = 2048
};

INLINE size_t select_key_size(struct element_format format) {
    return format.bits == 64 ? 8 : 4;
}

/* All but the levels. */
INLINE struct quantile_request quantile_request_of(struct quantile_rule rule) {
    struct element_format key = rule.input;
    key.bits = 8 * (u32)select_key_size(rule.input);
    key.fraction_bits += key.bits - rule.input.bits;
    struct key_order order = key_order_of(key, false, false);
    u64 highest = order.infinity ? 2 * order.infinity + 1
                                 : format_mask(key) - (key.kind == KIND_TIME ? 1 : 0);
    return (struct quantile_request){.rule = rule, .order = order, .highest_key = highest};
}

/* Sets the ranks of a row's quantiles, and gives their set. */
INLINE u32 place_quantiles(struct ranked_keys *wanted, i64 population,
                           const struct quantile_request *request) {
    for (size_t at = 0; population > 0 && at < request->count; at++) {
        struct quantile_place place =
            quantile_place_of(request->rule.method, request->levels[at], population);
        wanted->ranks[2 * at] = place.below;
        wanted->ranks[2 * at + 1] = place.above;
    }
    return population > 0 ? (u32)(((u64)1 << 2 * request->count) - 1) : 0;
}

/* Those of a set whose ranks are below `end`. */
INLINE u32 ranks_below(const struct ranked_keys *wanted, u32 set, i64 end) {
    u32 below = 0;
    for (; set; set &= set - 1)
        below |= wanted->ranks[__builtin_ctz(set)] < end ? set & -set : 0;
    return below;
}

INLINE void give_key(struct ranked_keys *wanted, u32 set, u64 key) {
    for (; set; set &= set - 1)
        wanted->keys[__builtin_ctz(set)] = key;
}

extern const struct select_kernels SIMD_NAMES(select_32), SIMD_NAMES(select_64);

INLINE const struct select_kernels *select_kernels_for(enum isa isa, struct element_format format) {
    static const struct select_kernels *const tables[][ISA_COUNT] = {SIMD_TABLES(select_32),
                                                                     SIMD_TABLES(select_64)};
    return tables[format.bits == 64][isa];
}

#endif
