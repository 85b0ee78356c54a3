/* An adaptive merge sort, for a leaf of bare keys that has much of its order already: it is one
 * or two runs, each rising or falling, or one rising run with a few strays (keys out of place).
 * For leaf.c. */
#ifndef AKD_SORT_RUNS_H
#define AKD_SORT_RUNS_H

#include "simd/sort/sorter.h"

enum {
    /* Each stray costs two mispredicted branches, as much as this many keys of an interpolation
     * sort. */
    STRAY_RARITY = 16,
    /* Neighbours that are compared, in each of a few places, before strays are looked for. */
    GLANCE_KEYS = 64,
    GLANCES = 4,
    /* From here on, the room for positions holds the strays and a network's spare bytes. */
    MIN_MENDED_COUNT = NETWORK_SPARE_BYTES / sizeof(u32) * 5 / 4,
};

/* The lanes whose key is followed by a lower one or, if `falling`, by a higher one. */
INLINE lane_mask breaks_in(const key_word *keys, bool falling) {
    vec these = vec_load(keys), next = vec_load(keys + 1);
    return falling ? vec_mask_less(these, next) : vec_mask_less(next, these);
}

/* The length of the first run. Unless `copy` is NULL, the run and up to a vector more go there. */
INLINE size_t follow_run(const key_word *keys, size_t count, bool falling, key_word *copy) {
    for (size_t at = 0; at < count; at += VEC_LANES) {
        lane_mask breaks = breaks_in(keys + at, falling);
        if (copy)
            vec_store(copy + at, vec_load(keys + at));
        if (breaks) {
            size_t length = at + (size_t)__builtin_ctzll(breaks) + 1;
            return length < count ? length : count;
        }
    }
    return count;
}

struct monotone_run {
    const key_word *keys;
    size_t count;
    bool falling;
};

static struct monotone_run first_run(const key_word *keys, size_t count) {
    size_t rising = follow_run(keys, count, false, NULL);
    if (rising == count || keys[rising - 1] != keys[0])
        return (struct monotone_run){keys, rising, false};
    return (struct monotone_run){keys, follow_run(keys, count, true, NULL), true};
}

static void copy_run(key_word *to, struct monotone_run run, bool falling) {
    if (run.falling == falling) {
        memcpy(to, run.keys, run.count * sizeof *to);
        return;
    }
    struct strided target = strided_packed(to, sizeof *to);
    struct strided source = {(char *)(run.keys + run.count - 1), -target.stride, sizeof *to};
    MOVES.move(&target, &source, NULL, run.count);
}

static bool merge_two_runs(const struct leaf_sorter *sorter) {
    struct monotone_run one = first_run(sorter->keys, sorter->count);
    struct monotone_run other = first_run(sorter->keys + one.count, sorter->count - one.count);
    if (one.count + other.count < sorter->count)
        return false;
    key_word *merged = sorter->keys;
    if (other.count || one.falling) {
        merged = sorter->words;
        copy_run(merged, one, other.count > 0);
        copy_run(merged + one.count, other, false);
    }
    if (other.count)
        KEY_NETWORK.merge(merged, sorter->count);
    deliver_keys(sorter, merged);
    return true;
}

static bool falls_are_rare(const struct leaf_sorter *sorter) {
    size_t falls = 0, most = GLANCES * GLANCE_KEYS / STRAY_RARITY / 2;
    for (size_t glance = 1; glance <= GLANCES && falls <= most; glance++) {
        const key_word *keys =
            sorter->keys + (sorter->count - GLANCE_KEYS) * glance / (GLANCES + 1);
        for (size_t at = 0; at < GLANCE_KEYS; at += VEC_LANES)
            falls += (size_t)__builtin_popcountll(breaks_in(keys + at, false));
    }
    return falls <= most;
}

/* A key below the last one kept leaves together with it, since either may be the stray. What is
 * kept then rises. Returns the number of strays, which passes `most` if it gave up. */
static size_t set_strays_aside(const struct leaf_sorter *sorter, key_word *kept, key_word *strays,
                               size_t most) {
    const key_word *keys = sorter->keys;
    size_t at = 0, kept_count = 0, stray_count = 0;
    while (at < sorter->count && stray_count <= most) {
        if (kept_count > 0 && keys[at] < kept[kept_count - 1]) {
            strays[stray_count++] = kept[--kept_count];
            strays[stray_count++] = keys[at++];
            continue;
        }
        size_t length = follow_run(keys + at, sorter->count - at, false, kept + kept_count);
        at += length;
        kept_count += length;
    }
    return stray_count;
}

/* A vector of the largest key follows those that were kept. */
static void merge_strays(key_word *to, const key_word *kept, size_t kept_count,
                         const key_word *strays, size_t stray_count) {
    const key_word *end = kept + kept_count;
    for (const key_word *stray = strays; stray < strays + stray_count; *to++ = *stray++) {
        lane_mask below;
        for (;; kept += VEC_LANES, to += VEC_LANES) {
            vec_store(to, vec_load(kept));
            below = vec_mask_less(vec_load(kept), vec_splat(*stray));
            if (below != lane_mask_first(VEC_LANES))
                break;
        }
        kept += __builtin_popcountll(below);
        to += __builtin_popcountll(below);
    }
    memcpy(to, kept, (size_t)(end - kept) * sizeof *to);
}

static bool mend_one_run(const struct leaf_sorter *sorter) {
    key_word *kept = sorter->words, *strays = (key_word *)sorter->positions;
    size_t most = sorter->count / STRAY_RARITY;
    size_t stray_count = set_strays_aside(sorter, kept, strays, most);
    if (stray_count > most)
        return false;
    size_t kept_count = sorter->count - stray_count;
    vec_store(kept + kept_count, vec_splat(KEY_MAX));
    KEY_NETWORK.sort(strays, stray_count);
    merge_strays(sorter->keys, kept, kept_count, strays, stray_count);
    deliver_keys(sorter, sorter->keys);
    return true;
}

/* For one row. False if it has too little order, and then its keys are as they were. */
static bool sort_by_runs(const struct leaf_sorter *sorter) {
    return KEY_BITS > 8 &&
           (merge_two_runs(sorter) ||
            (sorter->count >= MIN_MENDED_COUNT && falls_are_rare(sorter) && mend_one_run(sorter)));
}

#endif
