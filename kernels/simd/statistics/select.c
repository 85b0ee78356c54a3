/* Selection within the caches. The shortest rows are sorted side by side by a network. Others get a
 * quickselect that partitions by vector compression, round a pivot from a small sample. */
#include "simd/statistics/select.h"

#include "simd/choice.h"

enum {
    /* Up to here a network is quicker than a partition. */
    SORTED_COUNT = 16 * VEC_LANES,
    /* A pivot is one of so many keys, and this many places from the wanted rank's, toward the
     * middle. The rank then mostly falls in the smaller part. */
    PIVOT_SAMPLE = 32,
    PIVOT_BIAS = 2,
    /* Partitions past which the pivots are taken to be bad, and the keys are sorted. */
    MOST_PARTITIONS = 32,
    /* So many vectors stay in registers, and are all loaded before any is stored. */
    BLOCK_VECTORS = VEC_BYTES == 64 ? 8 : 4,
    BLOCK_KEYS = BLOCK_VECTORS * VEC_LANES
};

_Static_assert(SORTED_COUNT <= (int)NETWORK_SHORT_ROW && SORTED_COUNT >= PIVOT_SAMPLE, "");

#define KEY_NETWORK PASTE(PASTE(network_, KEY_BITS), PASTE(_, SIMD_ISA))

INLINE u32 element_bits(const struct quantile_request *request) {
    return KEY_BITS == 64 ? 64 : request->rule.input.bits;
}

/* The lanes of the vector at `at` that lie within `count`. */
INLINE lane_mask lanes_within(size_t count, size_t at) {
    return lane_mask_first(count - at < VEC_LANES ? count - at : VEC_LANES);
}

INLINE size_t count_lanes(lane_mask lanes) {
    /* Only the baseline has no instruction for it, and its vectors have up to four lanes. */
    return VEC_BYTES == 16 ? UINT64_C(0x4332322132212110) >> 4 * lanes & 7
                           : (size_t)__builtin_popcountll(lanes);
}

/* As vec_store_chosen, with no branch on the baseline. */
INLINE size_t store_chosen(key_word *to, lane_mask chosen, vec lanes) {
    if (VEC_BYTES > 16)
        return vec_store_chosen(to, chosen, lanes);
    size_t count = 0;
    UNROLLED for (int lane = 0; lane < VEC_LANES; lane++) {
        to[count] = lanes[lane];
        count += chosen >> lane & 1;
    }
    return count;
}

INLINE void load_block(vec block[BLOCK_VECTORS], const key_word *keys) {
    UNROLLED for (int at = 0; at < BLOCK_VECTORS; at++) block[at] = vec_load(keys + at * VEC_LANES);
}

INLINE size_t sum_of_lanes(vec counts) {
    key_word sum = 0;
    UNROLLED for (int lane = 0; lane < VEC_LANES; lane++) sum += counts[lane];
    return sum;
}

/* Before AVX-512, x86 compares only signed lanes. This gives keys in the form that the next two
 * functions take, and gives them back from it. */
INLINE vec comparable(vec keys) {
    return VEC_BYTES < 64 ? keys ^ KEY_SIGN : keys;
}

/* The lanes whose keys are at least `least`. */
INLINE choice keys_reach(vec keys, vec least) {
#if VEC_BYTES == 64
    return VEC_512_COMPARE(le, least, keys);
#else
    return ~signed_less(keys, least);
#endif
}

INLINE lane_mask keys_below(vec keys, vec ends) {
    return VEC_BYTES < 64 ? chosen_bits(signed_less(keys, ends)) : vec_mask_less(keys, ends);
}

/* ---- Keys ---- */

INLINE size_t encode_words(key_word *keys, const key_word *words, size_t count,
                           struct key_order order, key_word highest) {
    vec numbers = {0};
    size_t at = 0;
#pragma GCC unroll 2
    for (; at + VEC_LANES <= count; at += VEC_LANES) {
        prefetch_to_read(words + at, STREAM_PREFETCH_BYTES);
        vec these = key_encode_lanes(vec_load(words + at), order);
        vec_store(keys + at, these);
        numbers =
            count_chosen(numbers, keys_reach(comparable(vec_splat(highest)), comparable(these)));
    }
    size_t nans = at - sum_of_lanes(numbers);
    if (at == count)
        return nans;
    vec last = key_encode_lanes(vec_load_first(words + at, count - at, vec_splat(0)), order);
    vec_store(keys + at, last);
    return nans + count_lanes(vec_mask_less(vec_splat(highest), last));
}

static size_t encode(void *to, const void *elements, size_t count,
                     const struct quantile_request *request) {
    key_word *restrict keys = to;
    const struct key_order order = request->order;
    const key_word highest = (key_word)request->highest_key;
    if (element_bits(request) == 16)
        for (size_t at = 0; at < count; at++)
            keys[at] = (key_word)((const u16 *)elements)[at] << 16;
    if (element_bits(request) == 8)
        for (size_t at = 0; at < count; at++)
            keys[at] = (key_word)((const u8 *)elements)[at] << 24;
    const key_word *words = element_bits(request) == KEY_BITS ? elements : keys;
    if (order.infinity)
        return encode_words(keys, words, count, (struct key_order){.infinity = order.infinity},
                            highest);
    return encode_words(keys, words, count, (struct key_order){.rotate = order.rotate}, highest);
}

/* ---- Brackets ---- */

/* A key takes the end of the last cut that it reaches, so a cut costs one comparison. */
INLINE size_t cut_words(key_word *kept, const key_word *words, size_t count, struct key_cuts *cuts,
                        struct key_order order) {
    const size_t cut_count = cuts->count;
    vec reached[MOST_CUTS];
    memset(reached, 0, cut_count * sizeof *reached);
    size_t kept_count = 0, at = 0;
    for (; at + BLOCK_KEYS <= count; at += BLOCK_KEYS) {
        vec block[BLOCK_VECTORS], ends[BLOCK_VECTORS];
        load_block(block, words + at);
        UNROLLED for (size_t row = 0; row < BLOCK_VECTORS; row++) {
            if (row * VEC_BYTES % LINE_BYTES == 0)
                prefetch_to_read(words + at + row * VEC_LANES, STREAM_PREFETCH_BYTES);
            block[row] = comparable(key_encode_lanes(block[row], order));
            ends[row] = comparable(vec_splat(0));
        }
        for (size_t cut = 0; cut < cut_count; cut++) {
            const vec key = comparable(vec_splat((key_word)cuts->keys[cut]));
            const vec end = comparable(vec_splat((key_word)cuts->ends[cut]));
            vec counts[2] = {reached[cut]};
            UNROLLED for (int row = 0; row < BLOCK_VECTORS; row++) {
                choice reaches = keys_reach(block[row], key);
                counts[row % 2] = count_chosen(counts[row % 2], reaches);
                ends[row] = choose(reaches, end, ends[row]);
            }
            reached[cut] = counts[0] + counts[1];
        }
        UNROLLED for (int row = 0; row < BLOCK_VECTORS; row++) kept_count += store_chosen(
            kept + kept_count, keys_below(block[row], ends[row]), comparable(block[row]));
    }
    for (size_t cut = 0; cut < cut_count; cut++)
        cuts->reached[cut] += sum_of_lanes(reached[cut]);
    for (; at < count; at++) {
        const key_word key = kept[kept_count] = key_encode(words[at], order);
        u64 end = 0;
        for (size_t cut = 0; cut < cut_count && key >= cuts->keys[cut]; cut++) {
            cuts->reached[cut]++;
            end = cuts->ends[cut];
        }
        kept_count += key < end;
    }
    return kept_count;
}

static size_t cut_list(void *kept, const void *words, size_t count, struct key_cuts *cuts,
                       const struct key_order *order) {
    if (order->infinity)
        return cut_words(kept, words, count, cuts, (struct key_order){.infinity = order->infinity});
    return cut_words(kept, words, count, cuts, (struct key_order){.rotate = order->rotate});
}

static size_t filter(void *to, const void *from, size_t count, struct key_bracket bracket) {
    const key_word *keys = from;
    const vec span = vec_splat((key_word)(bracket.last - bracket.first));
    size_t within = 0;
    for (size_t at = 0; at < count; at += VEC_LANES) {
        vec these = vec_load(keys + at);
        lane_mask outside = vec_mask_less(span, these - (key_word)bracket.first);
        within += store_chosen((key_word *)to + within, lanes_within(count, at) & ~outside, these);
    }
    return within;
}

/* ---- Quickselect ---- */

/* Leaves the keys below the pivot at the front, and gives their number. The others go to `rest`. */
static size_t partition(key_word *keys, size_t count, key_word pivot, key_word *rest) {
    size_t low = 0, at = 0;
    for (; at + BLOCK_KEYS <= count; at += BLOCK_KEYS) {
        vec block[BLOCK_VECTORS];
        load_block(block, keys + at);
        UNROLLED for (size_t row = 0; row < BLOCK_VECTORS; row++) {
            lane_mask below = vec_mask_less(block[row], vec_splat(pivot));
            store_chosen(rest + (at + row * VEC_LANES - low), below ^ lane_mask_first(VEC_LANES),
                         block[row]);
            low += store_chosen(keys + low, below, block[row]);
        }
    }
    for (; at < count; at += VEC_LANES) {
        vec these = vec_load(keys + at);
        lane_mask below = vec_mask_less(these, vec_splat(pivot)) & lanes_within(count, at);
        store_chosen(rest + (at - low), below ^ lanes_within(count, at), these);
        low += store_chosen(keys + low, below, these);
    }
    return low;
}

static key_word choose_pivot(const key_word *keys, size_t count, size_t rank, key_word *spare) {
    size_t spacing = count / PIVOT_SAMPLE;
    /* The places are uneven, so that no period in the keys matches them. */
    for (size_t at = 0; at < PIVOT_SAMPLE; at++)
        spare[at] = keys[at * spacing + (at * at * 0x9e3779b9 % (1U << 16) * spacing >> 16)];
    KEY_NETWORK.sort(spare, PIVOT_SAMPLE);
    size_t place = (u32)(rank * PIVOT_SAMPLE) / (u32)count;
    return spare[place < PIVOT_SAMPLE / 2 ? place + PIVOT_BIAS : place - PIVOT_BIAS];
}

/* Half way between a set's lowest and highest. */
INLINE i64 middle_rank(const struct ranked_keys *wanted, u32 set) {
    i64 lowest = INT64_MAX, highest = 0;
    for (; set; set &= set - 1) {
        i64 rank = wanted->ranks[__builtin_ctz(set)];
        lowest = rank < lowest ? rank : lowest;
        highest = rank > highest ? rank : highest;
    }
    return (lowest + highest) / 2;
}

static void quickselect(struct ranked_keys *wanted, u32 set, key_word *keys, size_t count,
                        i64 first_rank, key_word *spare, int partitions) {
    while (set && count > SORTED_COUNT && partitions++ < MOST_PARTITIONS) {
        key_word pivot =
            choose_pivot(keys, count, (size_t)(middle_rank(wanted, set) - first_rank), spare);
        size_t low = partition(keys, count, pivot, spare);
        /* A pivot that is the lowest key may have many copies, which are now set apart. */
        bool is_lowest = low == 0;
        key_word *rest = is_lowest ? keys : spare;
        if (is_lowest)
            low = pivot == KEY_MAX ? count : partition(spare, count, pivot + 1, rest);
        u32 lower = ranks_below(wanted, set, first_rank + (i64)low);
        if (is_lowest)
            give_key(wanted, lower, pivot);
        else if (lower)
            quickselect(wanted, lower, keys, low, first_rank, spare + (count - low), partitions);
        spare = is_lowest ? spare : keys;
        keys = rest;
        set ^= lower;
        count -= low;
        first_rank += (i64)low;
    }
    if (set)
        KEY_NETWORK.sort(keys, count);
    for (; set; set &= set - 1)
        wanted->keys[__builtin_ctz(set)] = keys[wanted->ranks[__builtin_ctz(set)] - first_rank];
}

static void select_ranks(struct ranked_keys *wanted, u32 set, void *keys, size_t count,
                         i64 first_rank, void *spare) {
    quickselect(wanted, set, keys, count, first_rank, spare, 0);
}

/* ---- Results ---- */

INLINE void store_result(void *results, size_t at, u32 bits, u64 result) {
    if (bits == 64)
        ((u64 *)results)[at] = result;
    else if (bits == 32)
        ((u32 *)results)[at] = (u32)result;
    else if (bits == 16)
        ((u16 *)results)[at] = (u16)result;
    else
        ((u8 *)results)[at] = (u8)result;
}

INLINE u64 result_of(struct quantile_rule rule, struct key_order order, u64 below, u64 above,
                     double weight) {
    u32 shift = KEY_BITS - rule.input.bits;
    return quantile_result(rule, key_decode((key_word)below, order) >> shift,
                           key_decode((key_word)above, order) >> shift, weight);
}

static void write_row(void *results, const u64 *keys, i64 population,
                      const struct quantile_request *request) {
    const struct quantile_rule rule = request->rule;
    for (size_t at = 0; at < request->count; at++) {
        u64 result = format_nan(rule.result);
        if (population > 0)
            result =
                result_of(rule, request->order, keys[2 * at], keys[2 * at + 1],
                          quantile_place_of(rule.method, request->levels[at], population).weight);
        store_result(results, at, rule.result.bits, result);
    }
}

/* ---- Rows ---- */

static void write_sorted_rows(void *results, const key_word *keys, const u32 *ends, size_t rows,
                              bool has_nans, const struct quantile_request *request) {
    const struct quantile_rule rule = request->rule;
    const struct key_order order = request->order;
    for (size_t row = 0, start = 0, done = 0; row < rows; start = ends[row++]) {
        const key_word *own = keys + start;
        i64 length = (i64)(ends[row] - start), nans = 0;
        while (has_nans && nans < length && own[length - 1 - nans] > request->highest_key)
            nans++;
        i64 population = quantile_population(rule, length, nans);
        for (size_t at = 0; at < request->count; at++) {
            u64 result = format_nan(rule.result);
            if (population > 0) {
                struct quantile_place place =
                    quantile_place_of(rule.method, request->levels[at], population);
                result = result_of(rule, order, own[place.below], own[place.above], place.weight);
            }
            store_result(results, done++, rule.result.bits, result);
        }
    }
}

static void select_rows(void *results, const void *elements, const u32 *ends, size_t rows,
                        const struct quantile_request *request, void *keys, void *spare) {
    const size_t row_bytes = request->count * request->rule.result.bits / 8;
    for (size_t row = 0, taken; row < rows; row += taken) {
        const u32 start = row ? ends[row - 1] : 0;
        u32 group[NETWORK_MAX_ROWS], count = 0;
        for (taken = 0; row + taken < rows && taken < NETWORK_MAX_ROWS; taken++) {
            u32 end = ends[row + taken] - start;
            if (end - count > SORTED_COUNT || end > SORTED_TOGETHER)
                break;
            count = group[taken] = end;
        }
        count = taken ? count : ends[row] - start;
        char *own_results = (char *)results + row * row_bytes;
        size_t nans =
            encode(keys, (const char *)elements + (size_t)start * element_bits(request) / 8, count,
                   request);
        if (taken) {
            if (count > 1)
                KEY_NETWORK.sort_rows(keys, group, taken);
            write_sorted_rows(own_results, keys, group, taken, nans > 0, request);
            continue;
        }
        struct ranked_keys wanted;
        i64 population = quantile_population(request->rule, count, (i64)nans);
        select_ranks(&wanted, place_quantiles(&wanted, population, request), keys, count, 0, spare);
        write_row(own_results, wanted.keys, population, request);
        taken = 1;
    }
}

const struct select_kernels SIMD_NAME(select) = {
    .encode = encode,
    .cut = cut_list,
    .filter = filter,
    .select = select_ranks,
    .write = write_row,
    .rows = select_rows,
};
