/* Top-k's kernels.
 *
 * A cut, the threshold that takes k elements, is found by an interpolation search on counts,
 * which moves no key and fills every vector: guess a limit, count the keys up to it, and close
 * in from both sides. */
#include "simd/topk/filter.h"
#include "simd/topk/tiny.h"

/* For a limit below the highest key, which fills the last group. */
INLINE size_t count_up_to(const key_word *keys, size_t count, u64 limit) {
    size_t total = 0;
    for (size_t at = 0; at < count; at += GROUP_LENGTH)
        total +=
            (size_t)__builtin_popcountll(group_bits(keys + at, window_of_keys(0, limit), false));
    return total;
}

/* Moves the ends of a range that holds some keys in to the nearest. */
static struct key_range shrink_to_keys(const key_word *keys, size_t count, struct key_range range) {
    vec above_first = vec_splat(KEY_MAX), below_last = above_first;
    for (size_t at = 0; at < count; at += VEC_LANES) {
        above_first = vec_min(above_first, vec_load(keys + at) - (key_word)range.first);
        below_last = vec_min(below_last, (key_word)range.last - vec_load(keys + at));
    }
    return (struct key_range){range.first + vec_least(above_first),
                              range.last - vec_least(below_last)};
}

static struct cut find_cut(const void *elements, size_t count, size_t least, size_t most,
                           const struct key_order *order, void *scratch) {
    key_word *keys = scratch;
    struct key_range range = encode_keys(keys, elements, count, *order);
    size_t below = 0, within = count;
    for (bool halve = false; range.first < range.last;) {
        /* In 65,536ths of the range, and less than all of it. */
        u64 share = halve ? 1 << 15 : ((least + most - 2 * below) << 15) / within;
        u64 limit =
            range.first + (u64)((unsigned __int128)(range.last - range.first) * share >> 16);
        size_t taken = count_up_to(keys, count, limit), before = within;
        if (taken >= least && taken <= most)
            return (struct cut){limit, ALL_TIES};
        if (taken < least) {
            range.first = limit + 1;
            within -= taken - below;
            below = taken;
        } else {
            range.last = limit;
            within = taken - below;
        }
        if (within == before)
            range = shrink_to_keys(keys, count, range);
        halve = !halve && 4 * within > 3 * before;
    }
    return (struct cut){range.first, least - below};
}

const struct topk_kernels SIMD_NAME(topk) = {
    .lanes = VEC_LANES,
    .filter = filter,
    .find_cut = find_cut,
    .apply_cut = apply_cut,
    .pick_few = pick_few,
    .select_tiny = select_tiny,
    .count = count_keys,
    .write = write_winners,
    .write_values = write_values,
    .ties_may_differ = ties_may_differ,
};
