/* Each function is one pass of vectors over a batch. */
#include "simd/sort/wholes.h"

INLINE vec encode_lanes(vec elements, struct key_order order, bool tied) {
    return tied ? key_encode_tied_lanes(elements, order) : key_encode_lanes(elements, order);
}

/* `fractions` is NULL unless the elements are whole floats. */
INLINE void encode_each(key_word *keys, const key_word *elements, size_t count,
                        struct key_order order, bool tied, ptrdiff_t ahead, vec *fractions) {
    size_t at = 0;
    for (; at + VEC_LANES <= count; at += VEC_LANES) {
        prefetch_to_read(elements + at, ahead);
        vec these = vec_load(elements + at);
        vec_store(keys + at,
                  encode_lanes(fractions ? squeeze_wholes(these, fractions) : these, order, tied));
    }
    if (at < count) {
        vec these = vec_load_first(elements + at, count - at, (vec){0});
        vec_store(keys + at,
                  encode_lanes(fractions ? squeeze_wholes(these, fractions) : these, order, tied));
    }
}

static void encode(void *keys, const void *elements, size_t count, const struct key_order *order,
                   bool tied, ptrdiff_t ahead) {
    encode_each(keys, elements, count, *order, tied, ahead, NULL);
}

static bool encode_wholes(void *keys, const void *elements, size_t count,
                          const struct key_order *order, bool tied, ptrdiff_t ahead) {
    vec fractions = {0};
    encode_each(keys, elements, count, *order, tied, ahead, &fractions);
    return !vec_any(fractions);
}

INLINE vec decode_lanes(vec keys, struct key_order order, bool wholes) {
    vec elements = key_decode_lanes(keys, order);
    return wholes ? restore_wholes(elements) : elements;
}

INLINE void decode_each(key_word *elements, const key_word *keys, size_t count,
                        struct key_order order, bool wholes) {
    size_t at = 0;
    for (; at + VEC_LANES <= count; at += VEC_LANES)
        vec_store(elements + at, decode_lanes(vec_load(keys + at), order, wholes));
    if (at < count)
        vec_store_first(elements + at, count - at,
                        decode_lanes(vec_load(keys + at), order, wholes));
}

static void decode(void *elements, const void *keys, size_t count, const struct key_order *order) {
    decode_each(elements, keys, count, *order, false);
}

static void decode_wholes(void *elements, const void *keys, size_t count,
                          const struct key_order *order) {
    decode_each(elements, keys, count, *order, true);
}

struct trend_lanes {
    vec rises, falls, ties;
};

INLINE void note_trends(struct trend_lanes *seen, vec these, vec next, bool tied) {
    vec higher = vec_max(these, next);
    seen->rises |= higher ^ these;
    seen->falls |= higher ^ next;
    if (tied)
        seen->ties |= (vec)(these == next);
}

enum {
    /* Elements that are compared between two looks at the outcome. */
    TREND_GROUP = 4 * VEC_LANES
};

/* How many elements surely have the first one's bits, which is quicker to see than a trend. */
INLINE size_t count_first_copies(const key_word *elements, size_t count, ptrdiff_t ahead) {
    vec first = vec_splat(elements[0]);
    size_t at = 0;
    for (; at + TREND_GROUP <= count; at += TREND_GROUP) {
        vec changes = {0};
        UNROLLED for (size_t part = 0; part < TREND_GROUP; part += VEC_LANES) {
            prefetch_to_read(elements + at + part, ahead);
            changes |= vec_load(elements + at + part) ^ first;
        }
        if (vec_any(changes))
            break;
    }
    return at ? at : 1;
}

INLINE unsigned find_trends(const key_word *elements, size_t count, struct key_order order,
                            bool tied, ptrdiff_t ahead) {
    struct trend_lanes seen = {0};
    vec earlier = encode_lanes(vec_splat(elements[0]), order, tied);
    size_t at = count_first_copies(elements, count, ahead);
    seen.ties = vec_splat(tied && at > 1);
    for (; at + TREND_GROUP <= count; at += TREND_GROUP) {
        UNROLLED for (size_t part = 0; part < TREND_GROUP; part += VEC_LANES) {
            prefetch_to_read(elements + at + part, ahead);
            vec keys = encode_lanes(vec_load(elements + at + part), order, tied);
            note_trends(&seen, vec_shuffle(earlier, keys, vec_iota() + (VEC_LANES - 1)), keys,
                        tied);
            earlier = keys;
        }
        if (vec_any(seen.rises) && vec_any(seen.falls))
            return TREND_RISE | TREND_FALL;
    }
    for (size_t part; at < count; at += part) {
        part = count - at < VEC_LANES ? count - at : VEC_LANES;
        vec these = vec_load_first(elements + at - 1, part, (vec){0});
        vec next = vec_load_first(elements + at, part, (vec){0}), ties = seen.ties;
        note_trends(&seen, encode_lanes(these, order, tied), encode_lanes(next, order, tied), tied);
        seen.ties = vec_if_below(vec_iota(), vec_splat((key_word)part), seen.ties, ties);
    }
    return (vec_any(seen.rises) ? TREND_RISE : 0) | (vec_any(seen.falls) ? TREND_FALL : 0) |
           (vec_any(seen.ties) ? TREND_TIE : 0);
}

static unsigned trends(const void *elements, size_t count, const struct key_order *order, bool tied,
                       ptrdiff_t ahead) {
    return tied ? find_trends(elements, count, *order, true, ahead)
                : find_trends(elements, count, *order, false, ahead);
}

static size_t find_streaks(u16 *ends, const void *source, size_t count) {
    enum {
        GROUP_KEYS = 64,
        /* This many ends of a group are written whether they are there or not, to save a branch. */
        USUAL_ENDS = 4,
        SPARE_STREAKS = 4,
    };
    const key_word *keys = source;
    size_t streaks = 0;
    for (size_t at = 0; at + 1 < count; at += GROUP_KEYS) {
        u64 equal = 0;
        for (size_t part = 0; part < GROUP_KEYS; part += VEC_LANES)
            equal |= vec_mask_equal(vec_load(keys + at + part), vec_load(keys + at + part + 1))
                     << part;
        u64 changes =
            ~equal & (count - at > GROUP_KEYS ? UINT64_MAX : ((u64)1 << (count - at - 1)) - 1);
        size_t end = streaks + (size_t)__builtin_popcountll(changes);
        if (end > (at + GROUP_KEYS) / MIN_MEAN_STREAK + SPARE_STREAKS)
            return 0;
        do {
            UNROLLED for (int turn = 0; turn < USUAL_ENDS; turn++, changes &= changes - 1)
                ends[streaks++] = (u16)(at + 1 + (size_t)__builtin_ctzll(changes | (u64)1 << 63));
        } while (streaks < end);
        streaks = end;
    }
    ends[streaks++] = (u16)count;
    return streaks;
}

static size_t fill(void *filled, const u32 *ends, u64 lowest, u64 step, u32 first, u32 end) {
    key_word *keys = filled;
    vec key = vec_splat((key_word)lowest);
    size_t index = 0;
    while (ends[index] <= first)
        index++;
    key += (key_word)(index * step);
    for (size_t at = 0;; index++, key += (key_word)step) {
        size_t stop = (ends[index] < end ? ends[index] : end) - first;
        do {
            vec_store(keys + at, key);
            at += VEC_LANES;
        } while (at < stop);
        if (ends[index] >= end)
            return index;
        at = stop;
    }
}

static void zip(void *zipped, const void *keys, const void *tags, u64 first_tag, size_t count) {
    key_word *pairs = zipped;
    vec lower = vec_iota() / 2 + vec_iota() % 2 * VEC_LANES;
    vec counted = vec_iota() + (key_word)first_tag;
    for (size_t at = 0; at < count; at += VEC_LANES, counted += VEC_LANES) {
        vec these = vec_load((const key_word *)keys + at), theirs = counted;
        if (tags) {
            const char *from = (const char *)tags + at * sizeof(key_word);
            prefetch_to_read(from, KEYS_AHEAD_BYTES);
            theirs = at + VEC_LANES <= count ? vec_load(from)
                                             : vec_load_first(from, count - at, counted);
        }
        vec_store(pairs + 2 * at, vec_shuffle(theirs, these, lower));
        vec_store(pairs + 2 * at + VEC_LANES, vec_shuffle(theirs, these, lower + VEC_LANES / 2));
    }
}

static void unzip(void *keys, void *tags, const void *zipped, size_t count) {
    const key_word *pairs = zipped;
    for (size_t at = 0; at < count; at += VEC_LANES) {
        vec low = vec_load(pairs + 2 * at), high = vec_load(pairs + 2 * at + VEC_LANES);
        vec theirs = vec_shuffle(low, high, 2 * vec_iota());
        char *to = (char *)tags + at * sizeof(key_word);
        vec_store((key_word *)keys + at, vec_shuffle(low, high, 2 * vec_iota() + 1));
        if (at + VEC_LANES <= count)
            vec_store(to, theirs);
        else
            vec_store_first(to, count - at, theirs);
    }
}

static void tie(void *keys, const void *pairs, size_t count, const struct ties *ties) {
    struct ties own_ties = *ties;
    for (size_t at = 0; at < count; at += VEC_LANES)
        vec_store((key_word *)keys + at,
                  load_tied_keys((const key_word *)pairs + 2 * at, own_ties));
}

const struct key_kernels KEYS = {
    encode,
    decode,
    KEY_BITS >= 32 ? encode_wholes : NULL,
    KEY_BITS >= 32 ? decode_wholes : NULL,
    trends,
    find_streaks,
    fill,
    HAS_PAIRS ? zip : NULL,
    HAS_PAIRS ? unzip : NULL,
    HAS_PAIRS ? tie : NULL,
};
