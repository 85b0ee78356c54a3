/* Top-k of tiny rows, with a row in each lane. Each element in turn is inserted into the sorted
 * best k so far, by the same operations whatever its value. */
#ifndef AKD_SIMD_TINY_H
#define AKD_SIMD_TINY_H

#include "simd/topk/few.h"
#include "simd/topk/output.h"

/* A vector of the tiny rows. */
struct lineup {
    size_t first, count, longest;
    vec lengths;
    key_word elements[MOST_TINY_LENGTH][VEC_LANES];
    key_word positions[MOST_FEW][VEC_LANES]; /* of the winners */
};

INLINE void copy_across(struct lineup *restrict lineup, const struct tiny_rows *tiny) {
    for (size_t lane = 0; lane < lineup->count; lane++) {
        size_t row = lineup->first + lane;
#pragma GCC unroll 4
        for (i64 at = 0; at < tiny->lengths[row]; at++)
            lineup->elements[at][lane] =
                ((const key_word *)tiny->input)[tiny->starts[row] + at * tiny->stride];
    }
}

/* The same for a whole vector of rows with no gaps. It reads on past their ends. */
INLINE void transpose_across(struct lineup *restrict lineup, const struct tiny_rows *tiny) {
    const key_word *input = (const key_word *)tiny->input;
    const i64 *starts = tiny->starts + lineup->first;
    vec zip = vec_iota() / 2 + vec_iota() % 2 * VEC_LANES;
    for (size_t at = 0; at < lineup->longest; at += VEC_LANES) {
        vec square[VEC_LANES], zipped[VEC_LANES];
        UNROLLED for (size_t lane = 0; lane < VEC_LANES; lane++) {
            prefetch_to_read(input + starts[lane] + at, tiny->span_bytes);
            square[lane] = vec_load(input + starts[lane] + at);
        }
        UNROLLED for (int level = 0; level < __builtin_ctz(VEC_LANES); level++) {
            UNROLLED for (size_t row = 0; row < VEC_LANES; row++) zipped[row] =
                vec_shuffle(square[row / 2], square[(row + VEC_LANES) / 2],
                            zip + (key_word)(row % 2 * VEC_LANES / 2));
            UNROLLED for (size_t row = 0; row < VEC_LANES; row++) square[row] = zipped[row];
        }
        UNROLLED for (size_t row = 0; row < VEC_LANES; row++)
            vec_store(lineup->elements[at + row], square[row]);
    }
}

INLINE void line_up(struct lineup *restrict lineup, const struct tiny_rows *tiny, size_t first) {
    const key_word *input = (const key_word *)tiny->input;
    vec lengths = {0};
    UNROLLED for (size_t lane = 0; lane < VEC_LANES; lane++) lengths[lane] =
        tiny->lengths[first + lane];
    lineup->first = first;
    lineup->count = tiny->count - first < VEC_LANES ? tiny->count - first : VEC_LANES;
    lineup->longest = (key_word)~vec_least(~lengths);
    lineup->lengths = lengths;
    bool transposes =
        KEY_BITS >= 32 && VEC_BYTES > 16 && tiny->stride == 1 && lineup->count == VEC_LANES;
    i64 last_start = (const key_word *)tiny->input_end - input - MOST_TINY_LENGTH, overrun = 0;
    for (size_t lane = 0; transposes && lane < VEC_LANES; lane++)
        overrun |= last_start - tiny->starts[first + lane];
    if (transposes && overrun >= 0)
        transpose_across(lineup, tiny);
    else
        copy_across(lineup, tiny);
}

/* The best so far, in order. The keys are in signed form. */
struct slots {
    vec keys[MOST_FEW], positions[MOST_FEW];
};

/* Slot by slot from the last, each takes its own, the newcomer or the one before it. A row that
 * has ended gets the highest key, which displaces none. */
INLINE void insert(struct slots *slots, size_t last, bool last_is_empty,
                   const struct lineup *lineup, size_t at, struct key_order order) {
    vec position = vec_splat((key_word)at);
    vec key = choose(signed_less(position, lineup->lengths),
                     (vec)signed_form(tied_keys(vec_load(lineup->elements[at]), order)),
                     vec_splat((key_word)~KEY_SIGN));
    vec own_key = key, own_position = position;
    if (!last_is_empty) {
        own_key = signed_min(key, slots->keys[last]);
        own_position =
            choose(signed_less(key, slots->keys[last]), position, slots->positions[last]);
    }
#pragma GCC unroll 2
    for (size_t slot = last; slot > 0; slot--) {
        vec key_before = slots->keys[slot - 1], position_before = slots->positions[slot - 1];
        choice passes = signed_less(key, key_before);
        slots->keys[slot] = choose(passes, key_before, own_key);
        slots->positions[slot] = choose(passes, position_before, own_position);
        own_key = signed_min(key, key_before);
        own_position = choose(passes, position, position_before);
    }
    slots->keys[0] = own_key;
    slots->positions[0] = own_position;
}

INLINE void rank_lineup(struct lineup *lineup, size_t k, struct key_order order) {
    struct slots slots;
#pragma GCC unroll 2
    for (size_t at = 0; at < k; at++)
        insert(&slots, at, true, lineup, at, order);
    for (size_t at = k; at < lineup->longest; at++)
        insert(&slots, k - 1, false, lineup, at, order);
#pragma GCC unroll 2
    for (size_t rank = 0; rank < k; rank++)
        vec_store(lineup->positions[rank], slots.positions[rank]);
}

/* With no branch on the row's length. */
INLINE void write_lineup(const struct tiny_rows *restrict tiny,
                         const struct lineup *restrict lineup, size_t k, bool plain) {
    struct destination to = tiny->to;
    for (size_t lane = 0, row = lineup->first; lane < lineup->count; lane++, row++) {
        i64 first_index = tiny->first_indices[row], item = tiny->items[row];
        for (size_t rank = 0; rank < k; rank++, item += plain ? 1 : to.step) {
            i64 position = (i64)lineup->positions[rank][lane];
            i64 absent = -(position >= tiny->lengths[row]), index = first_index + position;
            if (!plain && to.ids && !absent)
                index = to.ids[first_index + position * to.id_step];
            key_word element = lineup->elements[position][lane];
            element ^= (key_word)((element ^ tiny->missing) & (u64)absent);
            write_item(&to, item, element, index | absent, plain);
        }
    }
}

INLINE void select_lineup(const struct tiny_rows *tiny, struct lineup *lineup, size_t k, bool plain,
                          struct key_order order) {
    rank_lineup(lineup, k, order);
    if (plain)
        write_lineup(tiny, lineup, k, true);
    else
        write_lineup(tiny, lineup, k, false);
}

static void select_tiny(const struct tiny_rows *tiny, const struct key_order *order) {
    struct lineup lineup;
    bool plain = is_plain(&tiny->to);
    for (size_t first = 0; first < tiny->count; first += VEC_LANES) {
        line_up(&lineup, tiny, first);
        /* So few slots would wait on memory, and a constant k keeps them in registers. */
        if (plain && tiny->k == 1)
            select_lineup(tiny, &lineup, 1, true, *order);
        else if (plain && tiny->k == 2)
            select_lineup(tiny, &lineup, 2, true, *order);
        else
            select_lineup(tiny, &lineup, tiny->k, plain, *order);
    }
}

#endif
