/* Counting sort of a leaf whose keys are dense in their range, or have few distinct values. For
 * leaf.c. */
#ifndef AKD_SORT_COUNTS_H
#define AKD_SORT_COUNTS_H

#include "simd/sort/sorter.h"

enum {
    /* Up to this many different keys are counted in a pass each... */
    FEW_KEYS = 24,
    /* ...unless two have less than this share. */
    FEW_KEYS_RARITY = 256,
};

/* Delivers the keys that are `step` apart from `lowest`, and end at `ends`. */
static void deliver_counted(const struct leaf_sorter *sorter, const u32 *ends, key_word lowest,
                            key_word step, u32 count) {
    for (u32 done = 0, key = 0, piece; done < count; done += piece) {
        piece = (u32)piece_count(sorter, count - done);
        key += (u32)KEYS.fill(sorter->keys, ends + key, lowest + (u64)key * step, step, done,
                              done + piece);
        sorter->leaf->deliver(sorter->leaf, sorter->keys, piece);
    }
}

/* For a range below the count. */
static void sort_by_counting(const struct leaf_sorter *sorter) {
    const struct leaf_sorter own = *sorter;
    const key_word *restrict keys = sorter->keys;
    u32 *restrict ends = sorter->words, *restrict positions = sorter->positions;
    u32 count = (u32)sorter->count, total = 0;
    memset(ends, 0, ((size_t)sorter->range + 1) * sizeof *ends);
    for (u32 at = 0; at < (u32)whole_vectors(count); at++)
        positions[at] = (u32)distance(&own, keys[at], 0);
    /* Taking turns from four parts keeps a run of equal keys from waiting on one count. */
    size_t part = count / 4;
    for (size_t at = 0; at < part; at++) {
        UNROLLED for (size_t turn = 0; turn < 4; turn++) ends[positions[at + turn * part]]++;
    }
    for (size_t at = 4 * part; at < count; at++)
        ends[positions[at]]++;
    for (size_t at = 0; at <= sorter->range; at++)
        ends[at] = total += ends[at];
    if (!sorter->ranking) {
        deliver_counted(sorter, ends, own.lowest, (key_word)((key_word)1 << own.zeros), count);
        return;
    }
#pragma GCC unroll 4
    for (u32 at = count; at-- > 0;)
        positions[--ends[distance(&own, keys[at], 0)]] = at;
    deliver_positions(sorter, positions, count, NULL);
}

/* Counts a key's copies, and moves it on to the next key above it. */
static u32 count_and_move_on(const struct leaf_sorter *sorter, key_word *key) {
    const key_word *keys = sorter->keys;
    vec above = vec_splat((key_word)(*key + 1)), nearest = vec_splat(KEY_MAX);
    u32 copies = 0;
    for (size_t at = 0; at < sorter->count; at += 2 * VEC_LANES) {
        vec one = vec_load(keys + at) - above, other = vec_load(keys + at + VEC_LANES) - above;
        nearest = vec_min(nearest, vec_min(one, other));
        copies += (u32)(__builtin_popcountll(vec_mask_equal(one, vec_splat(KEY_MAX))) +
                        __builtin_popcountll(vec_mask_equal(other, vec_splat(KEY_MAX))));
    }
    *key = (key_word)(*key + 1 + vec_least(nearest));
    return copies;
}

static bool sort_few_keys(const struct leaf_sorter *sorter) {
    key_word keys[FEW_KEYS + 1] = {sorter->lowest};
    u32 copies[FEW_KEYS], total = 0, found = 0;
    u32 padding = -(u32)sorter->count % (2 * VEC_LANES);
    vec_store(sorter->keys + sorter->count, vec_splat(sorter->lowest));
    vec_store(sorter->keys + sorter->count + VEC_LANES, vec_splat(sorter->lowest));
    for (int rare = 0; total < sorter->count; total += copies[found++], padding = 0) {
        if (found == FEW_KEYS || rare == 2)
            return false;
        keys[found + 1] = keys[found];
        copies[found] = count_and_move_on(sorter, &keys[found + 1]) - padding;
        rare += copies[found] < sorter->count / FEW_KEYS_RARITY;
    }
    for (u32 at = 0; at < found; at++)
        deliver_counted(sorter, &copies[at], keys[at], 1, copies[at]);
    return true;
}

#endif
