/* Sorts a leaf as words, by a network or an interpolation sort. For leaf.c.
 *
 * A bare key's word is its distance from the lowest. For a ranking, a word has that distance above
 * the key's position, which makes equal keys keep their order. Where the two do not fit, the word
 * keeps only the key's high bits, and the few neighbours that then tie are put right afterwards.
 * Bare keys of 64 bits can be sorted through such a ranking too. */
#ifndef AKD_SORT_WORDS_H
#define AKD_SORT_WORDS_H

#include "simd/sort/sorter.h"

enum {
    /* Only with AVX-512 do keys of 64 bits sort quicker as they are than through a ranking. */
    WIDE_WORDS = KEY_BITS == 64 && VEC_BYTES == 64,
    /* Mending ties costs less than wider words while under one word in this many has a tie. */
    TIE_RARITY = 8,
};

/* Delivers the keys that words of `word_bits` stand for. `room` holds a piece of keys. */
INLINE void deliver_words(const struct leaf_sorter *sorter, const void *restrict words,
                          size_t count, unsigned word_bits, key_word *restrict room) {
    key_word lowest = sorter->lowest;
    unsigned zeros = KEY_BITS > 16 ? sorter->zeros : 0;
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = piece_count(sorter, count - done);
        for (size_t at = 0; at < whole_vectors(piece); at++) {
            key_word word = (key_word)(word_bits == 16 ? ((const u16 *)words)[done + at]
                                                       : ((const u32 *)words)[done + at]);
            room[at] = (key_word)(lowest + (word << zeros));
        }
        sorter->leaf->deliver(sorter->leaf, room, piece);
    }
}

/* Words of `word_bits` hold this many bits less than the keys have. */
INLINE unsigned dropped_bits(const struct leaf_sorter *sorter, unsigned word_bits) {
    unsigned bits = sorter->key_bits + sorter->position_bits;
    return KEY_BITS > 16 && bits > word_bits ? bits - word_bits : 0;
}

static bool ties_would_be_rare(const struct leaf_sorter *sorter) {
    size_t length = sorter->count / sorter->rows;
    if (sorter->count <= NETWORK_SHORT_ROW)
        return true;
    if (length * TIE_RARITY >> (32 - sorter->position_bits))
        return false;
    size_t gap = length * TIE_RARITY / PROBE_COUNT / 2 + 1;
    u32 *high_bits = sorter->words;
    for (u32 at = 0, part = (u32)(sorter->count / PROBE_COUNT); at < PROBE_COUNT; at++)
        high_bits[at] = (u32)distance(sorter, probe(sorter, at, part), dropped_bits(sorter, 32));
    NETWORK(32).sort(high_bits, PROBE_COUNT);
    size_t close = 0;
    for (size_t at = 1; at < PROBE_COUNT; at++)
        close += high_bits[at] - high_bits[at - 1] < gap;
    return close < PROBE_COUNT / 2;
}

/* An insertion sort that visits only the listed ties. It gives up after `most_moves`. */
static bool mend_ties(const struct leaf_sorter *sorter, u32 *positions, const u32 *ties,
                      size_t tie_count, size_t most_moves) {
    const key_word *keys = sorter->keys;
    const u32 *row_end = sorter->row_ends;
    size_t moves = 0, row_start = 0;
    for (size_t tie = 0; tie < tie_count && moves <= most_moves; tie++) {
        size_t at = ties[tie];
        while (*row_end <= at + 1)
            row_start = *row_end++;
        if (at < row_start)
            continue;
        u32 one = positions[at], other = positions[at + 1];
        if (keys[one] == keys[other])
            continue;
        /* A pair is as likely to be in order as not, so this swap does without a branch. */
        u32 swap = (one ^ other) & -(u32)(keys[one] > keys[other]), moving = one ^ swap;
        positions[at + 1] = other ^ swap;
        for (; at > row_start && keys[positions[at - 1]] > keys[moving]; at--, moves++)
            positions[at] = positions[at - 1];
        positions[at] = moving;
    }
    return moves <= most_moves;
}

INLINE bool rank_by_network(const struct leaf_sorter *sorter, unsigned word_bits) {
    const struct network *network = word_bits == 32 ? &NETWORK(32) : &NETWORK(64);
    const struct leaf_sorter own = *sorter;
    const key_word *restrict keys = sorter->keys;
    void *restrict words = sorter->words;
    unsigned dropped = dropped_bits(sorter, word_bits), shift = sorter->position_bits;
    u32 count = (u32)whole_vectors(sorter->count);
    if (word_bits == 32)
        for (u32 at = 0; at < count; at++)
            ((u32 *)words)[at] = (u32)distance(&own, keys[at], dropped) << shift | at;
    else
        for (u64 at = 0; at < count; at++)
            ((u64 *)words)[at] = (u64)distance(&own, keys[at], dropped) << shift | at;
    network->sort_rows(words, sorter->row_ends, sorter->rows);
    size_t ties = network->unpack(words, sorter->count, shift, sorter->positions, dropped > 0);
    size_t most_moves = sorter->count / TIE_RARITY + PROBE_COUNT;
    if (ties && !mend_ties(sorter, sorter->positions, words, ties, most_moves))
        return false;
    deliver_positions(sorter, sorter->positions, sorter->count, words);
    return true;
}

static bool rank_by_narrow_words(const struct leaf_sorter *sorter) {
    return (!dropped_bits(sorter, 32) || ties_would_be_rare(sorter)) && rank_by_network(sorter, 32);
}

/* For 64-bit keys in tight clusters: by their low halves, and then stably by their high ones. */
static void rank_by_halves(const struct leaf_sorter *sorter) {
    u64 *words = sorter->words;
    for (size_t at = 0; at < sorter->count; at++)
        words[at] = (u64)sorter->keys[at] << 32 | at;
    NETWORK(64).sort_rows(words, sorter->row_ends, sorter->rows);
    for (size_t at = 0; at < sorter->count; at++) {
        sorter->positions[at] = (u32)words[at];
        words[at] = (u64)sorter->keys[(u32)words[at]] >> 32 << 32 | at;
    }
    NETWORK(64).sort_rows(words, sorter->row_ends, sorter->rows);
    for (size_t at = 0; at < sorter->count; at++)
        words[at] = sorter->positions[(u32)words[at]];
    NETWORK(64).unpack(words, sorter->count, 32, sorter->positions, false);
    deliver_positions(sorter, sorter->positions, sorter->count, NULL);
}

INLINE void sort_by_network(const struct leaf_sorter *sorter, unsigned word_bits) {
    const struct network *network = word_bits == 16   ? &NETWORK(16)
                                    : word_bits == 32 ? &NETWORK(32)
                                                      : &NETWORK(64);
    const struct leaf_sorter own = *sorter;
    key_word *restrict keys = sorter->keys;
    if (word_bits == KEY_BITS) {
        network->sort_rows(keys, sorter->row_ends, sorter->rows);
        deliver_keys(sorter, keys);
        return;
    }
    void *restrict words = sorter->words;
    size_t count = whole_vectors(sorter->count);
    for (size_t at = 0; at < count; at++) {
        if (word_bits == 16)
            ((u16 *)words)[at] = (u16)distance(&own, keys[at], 0);
        else
            ((u32 *)words)[at] = (u32)distance(&own, keys[at], 0);
    }
    network->sort_rows(words, sorter->row_ends, sorter->rows);
    deliver_words(sorter, words, sorter->count, word_bits, keys);
}

static bool sort_by_interpolation(const struct leaf_sorter *sorter) {
    if (KEY_BITS < 32 || sorter->count > INTERPOLATION_MAX_COUNT || sorter->leaf->crowded ||
        sorter->leaf->repetitive)
        return false;
    bool narrowed = KEY_BITS == 64 && !sorter->ranking && sorter->key_bits <= 32;
    bool ranked = sorter->ranking || (KEY_BITS == 64 && !narrowed && !WIDE_WORDS);
    const struct interpolation_kernels *kernels =
        WIDE_WORDS && !narrowed && !ranked ? &INTERPOLATION(64) : &INTERPOLATION(32);
    struct interpolation state = {.keys = sorter->keys,
                                  .count = sorter->count,
                                  .key_size = sizeof(key_word),
                                  .lowest = sorter->lowest,
                                  .range = (u64)sorter->range << sorter->zeros,
                                  .zeros = sorter->zeros,
                                  .position_bits = ranked ? sorter->position_bits : 0,
                                  .scratch = sorter->leaf->work};
    sorter->leaf->crowded = !kernels->start(&state);
    if (sorter->leaf->crowded)
        return false;
    _Alignas(VEC_BYTES) key_word room[PIECE_COUNT + LEAF_ROUNDING];
    _Alignas(VEC_BYTES) u32 words[PIECE_COUNT + LEAF_ROUNDING], positions[PIECE_COUNT];
    void *piece = ranked || narrowed ? (void *)words : room;
    for (size_t count; (count = kernels->next(&state, piece)) > 0;) {
        if (ranked) {
            size_t ties =
                NETWORK(32).unpack(words, count, state.position_bits, positions, !state.exact);
            mend_ties(sorter, positions, words, ties, SIZE_MAX);
            deliver_positions(sorter, positions, count, room);
        } else if (narrowed) {
            deliver_words(sorter, words, count, 32, room);
        } else {
            sorter->leaf->deliver(sorter->leaf, room, count);
        }
    }
    return true;
}

#endif
