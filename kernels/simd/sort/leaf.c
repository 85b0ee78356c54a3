/* The sample sort's base case, which chooses among several sorts. Keys that are nearly in order are
 * merged (runs.h). Keys that repeat (repeats.h), or are dense in their range (counts.h), are
 * counted. Others are sorted as the narrowest words that will do (words.h), since each halving of a
 * word doubles the speed: by a bitonic network if the leaf is short, and by an interpolation bucket
 * sort if it is long and even. A long, uneven leaf is partitioned (partition.h), or else declined
 * for the caller to split. */
#include "simd/sort/leaf.h"

#include "simd/sort/counts.h"
#include "simd/sort/partition.h"
#include "simd/sort/repeats.h"
#include "simd/sort/runs.h"
#include "simd/sort/words.h"

enum {
    /* Up to here the network is quicker than any look at the keys... */
    PLAIN_MAX_COUNT = KEY_BITS < 64 || WIDE_WORDS ? 32 * VEC_LANES : 16,
    /* ...even if they are likely to fit narrower words... */
    UNMEASURED_MAX_COUNT = 128,
    /* ...and than a sample of them... */
    UNPROBED_MAX_COUNT = 128 * VEC_LANES,
    /* ...and up to these, on words of 32 and of 64 bits, quicker than interpolation... */
    NETWORK_MAX_COUNT = VEC_BYTES == 64 ? 6144 : 512,
    WIDE_NETWORK_MAX_COUNT = 2048,
    /* ...and than a partition... */
    WIDE_UNPARTED_MAX_COUNT = 8192,
    /* ...and than a split. */
    UNSPLIT_MAX_COUNT = VEC_BYTES == 64 ? LEAF_MAX_COUNT : 32768,
    WIDE_UNSPLIT_MAX_COUNT = VEC_BYTES == 64 ? 16384 : 1024,
    /* ...even one that counts most keys in a window. */
    UNCOUNTED_MAX_COUNT = 1024 * VEC_LANES,
    /* With fewer lanes, or narrower keys, a partition takes longer than it saves. */
    PARTITIONS = KEY_BITS >= 32 && VEC_LANES >= 8,

    /* Keys that mislead so many samples go to a network. */
    MAX_DEPTH = 8,
    /* Counting pays from this many keys for each value in their range. A ranking of wide keys is
     * slower than a sort of bare ones by other means, so it pays sooner there. */
    DENSITY = 8,
    RANKED_DENSITY = 2,
};

/* Ranks one row if it is in order already. */
static bool deliver_if_sorted(const struct leaf_sorter *sorter) {
    if (follow_run(sorter->keys, sorter->count, false, NULL) < sorter->count)
        return false;
    sorter->leaf->deliver(sorter->leaf, NULL, sorter->count);
    return true;
}

INLINE bool is_longer(const struct leaf_sorter *sorter, size_t count) {
    return sorter->rows == 1 && sorter->count > count;
}

INLINE bool would_split(const struct leaf_sorter *sorter, size_t longest) {
    return sorter->leaf->may_decline && is_longer(sorter, longest);
}

/* How many halves of a measured leaf, below and above its median, could be counted apart. */
static int dense_halves(const struct leaf_sorter *sorter, const struct probed_keys *probed) {
    size_t widest = sorter->count / 2 / DENSITY;
    return ((size_t)(probed->median - probed->lowest) >> sorter->zeros < widest) +
           ((size_t)(probed->highest - probed->median) >> sorter->zeros < widest);
}

/* Keys that crowd at one end have a long tail of rare ones, which would fill a hash table. */
static bool would_hash(const struct leaf_sorter *sorter, const struct probed_keys *probed) {
    return probed->mean_copies >= HASHED_COPIES && dense_halves(sorter, probed) != 1;
}

static bool rank_keys(struct sort_leaf *leaf) {
    struct leaf_sorter sorter;
    open_sorter(&sorter, leaf, true);
    if (is_longer(&sorter, NETWORK_SHORT_ROW) && deliver_if_sorted(&sorter))
        return true;
    bool is_long = is_longer(&sorter, NETWORK_MAX_COUNT);
    if (KEY_BITS > 16 || is_long)
        measure(&sorter);
    if (is_longer(&sorter, NETWORK_SHORT_ROW) && dropped_bits(&sorter, 32))
        close_gap(&sorter);
    /* Longer leaves of 16 bits are all counted, so their words never drop a bit. */
    if (is_long && sorter.range < sorter.count / (KEY_BITS > 16 ? RANKED_DENSITY : 1)) {
        sort_by_counting(&sorter);
        return true;
    }
    if (KEY_BITS > 16 && is_longer(&sorter, UNPROBED_MAX_COUNT)) {
        struct probed_keys probed;
        probe_keys(&sorter, &probed);
        if (would_hash(&sorter, &probed) && sort_by_hashing(&sorter))
            return true;
    }
    if ((is_long && sort_by_interpolation(&sorter)) || rank_by_narrow_words(&sorter))
        return true;
    if (would_split(&sorter, WIDE_UNSPLIT_MAX_COUNT))
        return false;
    if (KEY_BITS > 16 && !rank_by_network(&sorter, 64) && KEY_BITS == 64)
        rank_by_halves(&sorter);
    return true;
}

/* The last resort, which can still decline. */
__attribute__((noinline)) static bool sort_any_keys(const struct leaf_sorter *sorter) {
    if (sorter->key_bits <= 16) {
        sort_by_network(sorter, 16);
    } else if (sorter->key_bits <= 32) {
        if (would_split(sorter, UNSPLIT_MAX_COUNT))
            return false;
        sort_by_network(sorter, 32);
    } else if (KEY_BITS == 64) {
        bool is_short = WIDE_WORDS && sorter->count <= WIDE_NETWORK_MAX_COUNT / 2 * sorter->rows;
        bool has_ties = WIDE_WORDS && sorter->leaf->repetitive;
        if (!is_short && !has_ties && rank_by_narrow_words(sorter))
            return true;
        if (would_split(sorter, WIDE_UNSPLIT_MAX_COUNT))
            return false;
        sort_by_network(sorter, 64);
    }
    return true;
}

/* By hashing or interpolation. False if neither suits the keys. */
__attribute__((noinline)) static bool sort_in_linear_time(const struct leaf_sorter *sorter,
                                                          const struct probed_keys *probed) {
    bool wide = WIDE_WORDS && sorter->key_bits > 32;
    if (sorter->key_bits <= 16 ||
        !is_longer(sorter, wide ? WIDE_NETWORK_MAX_COUNT : NETWORK_MAX_COUNT))
        return false;
    return (would_hash(sorter, probed) && sort_by_hashing(sorter)) || sort_by_interpolation(sorter);
}

static bool sort_keys(struct sort_leaf *leaf);

static void sort_part(struct sort_leaf *leaf, size_t count) {
    leaf->count = count;
    leaf->crowded = leaf->may_decline = false;
    sort_keys(leaf);
}

/* The upper keys wait in the end of the work memory, which the lower ones do not need, unless
 * they are so few that rounding hides the difference. */
static void sort_by_partition(const struct leaf_sorter *sorter, key_word pivot) {
    struct sort_leaf *leaf = sorter->leaf;
    size_t count = sorter->count, lower = partition(sorter->keys, count, pivot, leaf->work);
    size_t upper_bytes = (count - lower) * sizeof(key_word);
    char *work_end = (char *)leaf->work + leaf_work_bytes(count, sizeof(key_word));
    key_word few[2 * LEAF_ROUNDING];
    void *waiting = upper_bytes <= sizeof few ? (void *)few : work_end - upper_bytes;
    memmove(waiting, leaf->work, upper_bytes);
    int depth = leaf->depth;
    sort_part(leaf, lower);
    memcpy(sorter->keys, waiting, upper_bytes);
    leaf->depth = depth;
    sort_part(leaf, count - lower);
}

__attribute__((noinline)) static bool sort_probed(struct leaf_sorter *sorter) {
    struct probed_keys probed;
    struct leaf_rest rest;
    probe_keys(sorter, &probed);
    /* Narrow keys are quick to compare and slow to move together, so a few are only counted. */
    bool are_few = KEY_BITS < 32 && probed.count > 0 && probed.count <= probed.probes / 2;
    if (are_few && would_split(sorter, UNCOUNTED_MAX_COUNT))
        return false;
    if (KEY_BITS < 32)
        measure(sorter);
    if (are_few && sorter->key_bits > 8 && probed.count <= FEW_KEYS && sort_few_keys(sorter))
        return true;
    bool may_recurse = sorter->leaf->depth++ < MAX_DEPTH;
    if (may_recurse && set_frequent_keys_aside(sorter, &probed, &rest)) {
        if (rest.leaf.count > 0 && !sort_keys(&rest.leaf))
            return false;
        deliver_aside(&rest, rest.count);
        return true;
    }
    if (KEY_BITS >= 32)
        measure(sorter);
    if (sorter->range < sorter->count / DENSITY) {
        sort_by_counting(sorter);
        return true;
    }
    int dense = KEY_BITS > 16 && sorter->key_bits > 16 ? dense_halves(sorter, &probed) : 0;
    if (dense == 2 && would_split(sorter, UNCOUNTED_MAX_COUNT))
        return false;
    bool may_partition = PARTITIONS && may_recurse && probed.median > probed.lowest;
    if (!(may_partition && dense) && sort_in_linear_time(sorter, &probed))
        return true;
    bool is_wide_and_long = sorter->key_bits > 32 && is_longer(sorter, WIDE_UNPARTED_MAX_COUNT);
    if (!(may_partition && (dense || is_wide_and_long)))
        return sort_any_keys(sorter);
    sort_by_partition(sorter, probed.median);
    return true;
}

/* Whether a few keys of 64 bits differ within 32, so that a look at the rest is likely to pay. */
INLINE bool may_be_narrow(const struct leaf_sorter *sorter) {
    if (KEY_BITS < 64 || sorter->count <= UNMEASURED_MAX_COUNT)
        return false;
    const key_word *keys = sorter->keys;
    u64 spans = 0;
    for (size_t at = 1; at <= GLANCES; at++) {
        key_word other = keys[at * (sorter->count - 1) / GLANCES];
        spans |= other > keys[0] ? other - keys[0] : keys[0] - other;
    }
    return spans == 0 || spans >> __builtin_ctzll(spans) <= UINT32_MAX;
}

static bool sort_keys(struct sort_leaf *leaf) {
    struct leaf_sorter sorter;
    open_sorter(&sorter, leaf, false);
    if (sorter.count <= PLAIN_MAX_COUNT * sorter.rows && !may_be_narrow(&sorter)) {
        sort_by_network(&sorter, KEY_BITS < 16 ? 16 : KEY_BITS);
        return true;
    }
    if (sorter.rows == 1 && sort_by_runs(&sorter))
        return true;
    if (is_longer(&sorter, UNPROBED_MAX_COUNT))
        return sort_probed(&sorter);
    measure(&sorter);
    return sort_any_keys(&sorter);
}

static bool sort_pairs(struct sort_leaf *leaf) {
    struct leaf_sorter sorter;
    open_sorter(&sorter, leaf, false);
    if (sort_by_runs(&sorter))
        return true;
    if (!WIDE_WORDS || leaf->count <= WIDE_NETWORK_MAX_COUNT)
        return false;
    measure(&sorter);
    return (u64)sorter.range << sorter.zeros >> 32 >= leaf->count / RANKED_DENSITY &&
           sort_by_interpolation(&sorter);
}

/* A leaf whose pieces are kept, unless the only one lies in its memory already. */
struct kept_ranking {
    struct sort_leaf leaf;
    const u32 *result;
    u32 *end;
};

static void keep_positions(struct sort_leaf *leaf, const void *positions, size_t count) {
    struct kept_ranking *ranking = (struct kept_ranking *)leaf;
    if (!positions || positions == leaf->work) {
        ranking->result = positions;
        return;
    }
    memcpy(ranking->end, positions, count * sizeof(u32));
    ranking->end += count;
}

static const u32 *rank(const void *elements, size_t count, const struct key_order *order,
                       void *scratch) {
    char *work = (char *)scratch + leaf_key_bytes(count, sizeof(key_word));
    u32 *kept = (u32 *)(work + leaf_work_bytes(count, sizeof(key_word)));
    struct kept_ranking ranking = {
        {.keys = scratch, .count = count, .work = work, .deliver = keep_positions}, kept, kept};
    KEYS.encode(scratch, elements, count, order, true, 0);
    rank_keys(&ranking.leaf);
    return ranking.result;
}

const struct leaf_kernels SIMD_NAME(leaf) = {sort_keys, rank_keys, sort_pairs, rank};
