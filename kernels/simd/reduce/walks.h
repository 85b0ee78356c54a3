/* The loops of every reduction kernel, around the operator that includes this (see lanes.h).
 *
 * Along a row, several vectors of totals take elements in turn and then fold by halves, which for
 * the float operators is the order of a leaf. The last folds, inside one vector, are done for a
 * group of rows at once, so that a short row costs three operations and not a dozen. Across rows,
 * a few lines of the matrix at a time are absorbed into an array of totals.
 *
 * An operator defines KERNEL_NAME, and may define:
 *
 *     ORDERED        it must keep to leaves and their tree
 *     SETTLES        settle(totals) must run after every SETTLE_INTERVAL elements or fewer
 *     STOPS_EARLY    is_decided(setup, totals) says that no later element matters
 *     HAS_POSITIONS  the second lane is a position
 *     HAS_SHORTCUT   take_shortcut(reducer, rows, totals) may do a batch of rows in its own way
 *     SECOND_ADDS    the second lane is a plain sum, which all of a row's vectors can share
 *     SKIMS          skim_pack() tries to make one pack stand in for many: see integer_product.c
 *     COUNTS         if only_counts(setup), add_counts(setup, counts, elements) adds to a pack of
 *                    counts, which add_pack(setup, totals, counts) or a plain addition takes in
 *     WHOLE_PACKS    along a row, absorb_pack(setup, totals, elements) takes PACK_LANES at once */

#ifdef WHOLE_PACKS
#define ROW_LANES PACK_LANES
#define absorb_along(setup, totals, elements, positions) \
    ((void)(positions), absorb_pack(setup, totals, elements))
#else
#define ROW_LANES VEC_LANES
#define absorb_along absorb
#endif

#ifdef ORDERED
#define CHAINS (LEAF_LANES / VEC_LANES)
#else
#define CHAINS 4 /* enough to hide any operator's latency */
#endif

#ifndef SETTLES
#define settle(...) (__VA_ARGS__)
#define SETTLE_INTERVAL TOTAL_MAX_LENGTH
#endif

#define WORDS (VEC_BYTES / 8)

enum {
    ROUND_LENGTH = CHAINS * ROW_LANES,
#ifdef ORDERED
    BLOCK_LENGTH = LEAF_LENGTH,
#else
    BLOCK_LENGTH = 64 * ROUND_LENGTH, /* between looks at whether the row is decided */
#endif
    TREE_LEVELS = 13,
    MOST_CHAINS = CHAINS > WOVEN_STRANDS ? CHAINS : WOVEN_STRANDS,
    LINE_LENGTH = LINE_BYTES / sizeof(element),
};

_Static_assert(LEAF_LENGTH << (TREE_LEVELS - 1) == TOTAL_MAX_LENGTH, "the tree holds any row");

typedef u64 word_vec __attribute__((vector_size(VEC_BYTES)));

/* Interleaves the 64-bit words of the lower halves, or of the upper. */
#if WORDS == 8
#define ZIP(one, other, at)                                                                    \
    __builtin_shufflevector(one, other, at, (at) + 8, (at) + 1, (at) + 9, (at) + 2, (at) + 10, \
                            (at) + 3, (at) + 11)
#elif WORDS == 4
#define ZIP(one, other, at) __builtin_shufflevector(one, other, at, (at) + 4, (at) + 1, (at) + 5)
#else
#define ZIP(one, other, at) __builtin_shufflevector(one, other, at, (at) + 2)
#endif

/* Folds each of the two by halves, and interleaves what is left. */
INLINE struct lanes fold_pair(reduce_setup setup, struct lanes one, struct lanes other) {
    word_vec first = (word_vec)one.first, other_first = (word_vec)other.first;
    word_vec second = (word_vec)one.second, other_second = (word_vec)other.second;
    struct lanes lower = {(vec)ZIP(first, other_first, 0), (vec)ZIP(second, other_second, 0)};
    struct lanes upper = {(vec)ZIP(first, other_first, WORDS / 2),
                          (vec)ZIP(second, other_second, WORDS / 2)};
    return merge(setup, lower, upper);
}

INLINE struct lanes choose_first(size_t count, struct lanes chosen, struct lanes rest) {
    vec first = (vec)((signed_vec)vec_iota() < (signed_word)count);
    return (struct lanes){vec_select(first, chosen.first, rest.first),
                          vec_select(first, chosen.second, rest.second)};
}

/* Two arrays, because compilers do not always keep an array of structs in registers. */
struct chains {
    vec first[MOST_CHAINS], second[MOST_CHAINS];
};

INLINE struct lanes chain_at(const struct chains *chains, size_t chain) {
    return (struct lanes){chains->first[chain], chains->second[chain]};
}

INLINE void set_chain(struct chains *chains, size_t chain, struct lanes lanes) {
    chains->first[chain] = lanes.first;
    chains->second[chain] = lanes.second;
}

/* Leaves the registers to the first lanes. */
INLINE void share_seconds(struct chains *chains) {
    (void)chains;
#if defined(SECOND_ADDS) && CHAINS > 4
    UNROLLED for (size_t chain = 2; chain < CHAINS; chain++) {
        chains->second[chain % 2] += chains->second[chain];
        chains->second[chain] = vec_splat(0);
    }
#endif
}

INLINE void settle_chains(struct chains *chains, size_t count) {
    UNROLLED for (size_t chain = 0; chain < count; chain++)
        set_chain(chains, chain, settle(chain_at(chains, chain)));
}

/* Folds the first `count` by halves. */
INLINE struct lanes fold_chains(reduce_setup setup, struct chains *chains, size_t count) {
    UNROLLED for (int level = __builtin_ctzll(count) - 1; level >= 0; level--) {
        size_t half = (size_t)1 << level;
        UNROLLED for (size_t chain = 0; chain < half; chain++) set_chain(
            chains, chain, merge(setup, chain_at(chains, chain), chain_at(chains, chain + half)));
    }
    return chain_at(chains, 0);
}

/* Gives each chain its next vector. A position counts from the chain's own first element. */
INLINE void absorb_round(reduce_setup setup, struct chains *chains, const element *from,
                         vec positions) {
    UNROLLED for (size_t at = 0; at < ROUND_LENGTH; at += LINE_LENGTH)
        prefetch_to_read(from + at, STREAM_PREFETCH_BYTES);
#ifdef COUNTS
    if (only_counts(setup)) {
        pack counts = {0};
        UNROLLED for (size_t at = 0; at < ROUND_LENGTH; at += ROW_LANES) counts =
            add_counts(setup, counts, pack_load(from + at, ROW_LANES));
        set_chain(chains, 0, add_pack(setup, chain_at(chains, 0), counts));
        return;
    }
#endif
    UNROLLED for (size_t chain = 0; chain < CHAINS; chain++)
        set_chain(chains, chain,
                  absorb_along(setup, chain_at(chains, chain),
                               pack_load(from + chain * ROW_LANES, ROW_LANES), positions));
    share_seconds(chains);
}

/* Fewer elements than a round: some whole vectors, and the part of one. */
INLINE void absorb_rest(reduce_setup setup, struct chains *chains, const element *from,
                        size_t length, vec positions, const char *end) {
    size_t whole = length / ROW_LANES, part = length % ROW_LANES;
    pack last = pack_load_first(from + whole * ROW_LANES, ROW_LANES, part, setup.pad, end);
    UNROLLED for (size_t chain = 0; chain < CHAINS; chain++) {
        if (chain * ROW_LANES < length) {
            pack elements = chain < whole ? pack_load(from + chain * ROW_LANES, ROW_LANES) : last;
            set_chain(chains, chain,
                      absorb_along(setup, chain_at(chains, chain), elements, positions));
        }
    }
}

#ifdef SKIMS
INLINE struct skim skim_block(reduce_setup setup, const element *from, size_t length,
                              const char *end) {
    struct skim skim = empty_skim();
#pragma GCC unroll 1
    for (; length >= CHAINS * PACK_LANES; length -= CHAINS * PACK_LANES) {
        UNROLLED for (size_t at = 0; at < CHAINS * PACK_LANES; at += LINE_LENGTH)
            prefetch_to_read(from + at, STREAM_PREFETCH_BYTES);
        UNROLLED for (size_t chain = 0; chain < CHAINS; chain++, from += PACK_LANES) skim =
            skim_pack(setup, skim, pack_load(from, PACK_LANES));
    }
    for (; length >= PACK_LANES; length -= PACK_LANES, from += PACK_LANES)
        skim = skim_pack(setup, skim, pack_load(from, PACK_LANES));
    return skim_pack(setup, skim, pack_load_first(from, PACK_LANES, length, setup.pad, end));
}
#endif

/* `length` is at most BLOCK_LENGTH. */
INLINE struct lanes fold_block(reduce_setup setup, const element *from, size_t length,
                               size_t first_position, const char *end) {
    vec positions = vec_iota() + (key_word)first_position;
    if (length <= ROW_LANES) {
        pack elements = pack_load_first(from, ROW_LANES, length, setup.pad, end);
        return settle(absorb_along(setup, identity(setup), elements, positions));
    }
#ifdef SKIMS
    struct skim skim = skim_block(setup, from, length, end);
    if (skim_holds(setup, skim))
        return total_of_skim(setup, skim);
#endif
    struct chains all, *chains = &all;
    UNROLLED for (size_t chain = 0; chain < CHAINS; chain++)
        set_chain(chains, chain, identity(setup));
    while (length >= ROUND_LENGTH) {
#pragma GCC unroll 1
        for (size_t round = 0; round < SETTLE_INTERVAL && length >= ROUND_LENGTH; round++) {
            absorb_round(setup, chains, from, positions);
            from += ROUND_LENGTH;
            length -= ROUND_LENGTH;
            positions += (key_word)ROUND_LENGTH;
        }
        if (length == 0)
            break;
        settle_chains(chains, CHAINS);
        share_seconds(chains);
    }
    if (length > 0)
        absorb_rest(setup, chains, from, length, positions, end);
#ifdef HAS_POSITIONS
    UNROLLED for (size_t chain = 0; chain < CHAINS; chain++) chains->second[chain] +=
        (key_word)(chain * ROW_LANES);
#endif
    settle_chains(chains, CHAINS);
    return fold_chains(setup, chains, CHAINS);
}

#ifdef ORDERED

/* Level n of the tree waits for its right-hand side while bit n of the count of leaves is set.
 * Joining two sides with fold_pair() takes each one fold further, and leaves their lanes in just
 * the order in which later folds add adjacent pairs. So a leaf costs one fold, and not several. */
INLINE struct lanes fold_row(reduce_setup setup, const element *from, size_t length,
                             const char *end) {
    struct lanes waiting[TREE_LEVELS];
    for (size_t leaves = 0;; leaves++, from += LEAF_LENGTH, length -= LEAF_LENGTH) {
        bool is_last = length <= LEAF_LENGTH;
        struct lanes total = fold_block(setup, from, is_last ? length : LEAF_LENGTH, 0, end);
        size_t level = 0;
        for (size_t bits = leaves; is_last ? bits : bits % 2; bits /= 2, level++)
            total = settle(bits % 2 ? fold_pair(setup, waiting[level], total)
                                    : fold_pair(setup, total, identity(setup)));
        if (is_last)
            return total;
        waiting[level] = total;
    }
}

#else

INLINE struct lanes fold_row(reduce_setup setup, const element *from, size_t length,
                             const char *end) {
    struct lanes total = identity(setup);
    /* In a long row, a short first block brings the others to the start of a line. */
    size_t count = length <= BLOCK_LENGTH
                       ? length
                       : LINE_LENGTH - (uintptr_t)from / sizeof(element) % LINE_LENGTH;
    for (size_t at = 0;; count = length - at < BLOCK_LENGTH ? length - at : BLOCK_LENGTH) {
        struct lanes block = fold_block(setup, from + at, count, at, end);
        if (length <= BLOCK_LENGTH)
            return block;
        total = merge(setup, total, block);
        at += count;
#ifdef STOPS_EARLY
        if (is_decided(setup, total))
            return total;
#endif
        if (at == length)
            return total;
    }
}

#endif

/* Folds the lanes of each word into its lowest, and stores those side by side. */
INLINE void store_words(reduce_setup setup, struct lanes words, struct totals totals, size_t at) {
    UNROLLED for (int shift = 32; shift >= KEY_BITS; shift /= 2) {
        struct lanes upper = {(vec)((word_vec)words.first >> shift),
                              (vec)((word_vec)words.second >> shift)};
        words = merge(setup, words, upper);
    }
    typedef key_word narrow_vec __attribute__((vector_size(WORDS * sizeof(key_word))));
    narrow_vec first = __builtin_convertvector((word_vec)words.first, narrow_vec);
    narrow_vec second = __builtin_convertvector((word_vec)words.second, narrow_vec);
    memcpy(totals.first + at * sizeof(key_word), &first, sizeof first);
    if (uses_second(setup))
        memcpy(totals.second + at * sizeof(key_word), &second, sizeof second);
}

INLINE void walk_rows(reduce_setup setup, struct row_batch rows, struct totals totals) {
    const element *data = (const element *)rows.data;
    vec group_firsts[WORDS] = {0}, group_seconds[WORDS] = {0};
    for (size_t row = 0; row < rows.count; row++) {
        const element *from = data + batch_row_start(&rows, row);
        prefetch_to_read(from, STREAM_PREFETCH_BYTES);
        struct lanes total = fold_row(setup, from, batch_row_length(&rows, row), rows.end);
        group_firsts[row % WORDS] = total.first;
        if (uses_second(setup))
            group_seconds[row % WORDS] = total.second;
        if (row % WORDS < WORDS - 1 && row + 1 < rows.count)
            continue;

        struct lanes group[WORDS];
        UNROLLED for (int at = 0; at < WORDS; at++) group[at] =
            (struct lanes){group_firsts[at], group_seconds[at]};
        UNROLLED for (int half = WORDS / 2; half > 0; half /= 2)
            UNROLLED for (int at = 0; at < half; at++) group[at] =
                fold_pair(setup, group[at], group[at + half]);
        store_words(setup, group[0], totals, row - row % WORDS);
    }
}

#include "simd/reduce/bands.h"

INLINE struct lanes merge_at(reduce_setup setup, struct totals left, struct totals right, size_t at,
                             size_t shift) {
    struct lanes later = load_totals(setup, right, at);
#ifdef HAS_POSITIONS
    later.second += (key_word)shift;
#endif
    (void)shift;
    return settle(merge(setup, load_totals(setup, left, at), later));
}

INLINE void walk_merge(reduce_setup setup, struct totals left, struct totals right, size_t count,
                       size_t shift) {
    size_t at = 0;
#pragma GCC unroll 1
    for (; at + VEC_LANES <= count; at += VEC_LANES)
        store_totals(setup, left, at, merge_at(setup, left, right, at, shift));
    if (at < count)
        store_totals(setup, left, at,
                     choose_first(count - at, merge_at(setup, left, right, at, shift),
                                  load_totals(setup, left, at)));
}

static void reduce_rows(const struct reducer *reducer, const struct row_batch *rows,
                        struct totals totals) {
#ifdef HAS_SHORTCUT
    if (take_shortcut(reducer, rows, totals))
        return;
#endif
    if (MODES > 2 && mode_of(reducer) == 2)
        walk_rows(setup_of(reducer, 2), *rows, totals);
    else if (MODES > 1 && mode_of(reducer) == 1)
        walk_rows(setup_of(reducer, 1), *rows, totals);
    else
        walk_rows(setup_of(reducer, 0), *rows, totals);
}

static void reduce_band(const struct reducer *reducer, const struct band *band,
                        struct totals totals) {
    if (MODES > 2 && mode_of(reducer) == 2)
        walk_band(setup_of(reducer, 2), *band, totals);
    else if (MODES > 1 && mode_of(reducer) == 1)
        walk_band(setup_of(reducer, 1), *band, totals);
    else
        walk_band(setup_of(reducer, 0), *band, totals);
}

static void merge_totals(const struct reducer *reducer, struct totals left, struct totals right,
                         size_t count, size_t shift) {
    walk_merge(setup_of(reducer, mode_of(reducer)), left, right, count, shift);
}

const struct reduce_kernel KERNEL_NAME = {
    .lane_bytes = sizeof(key_word),
    .rows = reduce_rows,
    .band = reduce_band,
#ifdef ORDERED
    .weave = weave,
#endif
    .merge = merge_totals,
    .results = results,
    .partial = partial,
};
