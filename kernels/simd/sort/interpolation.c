/* An interpolation bucket sort, for keys that lie evenly in their range.
 *
 * A linear map sends each key to a small bucket, here a column, that expects 8 keys and has
 * slots for 16. Each word is put in the next slot of its column, with no count taken first. The
 * slots of one height form a plane, so a vector from each plane holds whole columns, one in each
 * lane, and a network sorts those without a shuffle. The few words that find their column full
 * go to an overflow list, and are merged in afterwards. */
#include "simd/sort/interpolation.h"

#include "simd/sort/lanes.h"
#include "simd/sort/network.h"
#include "simd/sort/stages.h"

enum {
    SLOT_LEVELS = 4,
    SLOTS = 1 << SLOT_LEVELS,
    /* With this many keys on average, one column in 270 overflows. */
    COLUMN_KEYS = 8,
    /* A taller column would make the mending of ties slow. */
    MAX_HEIGHT = 64,
    /* A key's place in the range is a column number with this many bits after the point... */
    FRACTION_BITS = 18,
    /* ...and is its high bits times a factor of at least this many bits. */
    FACTOR_BITS = 5,
    /* Vector code finds the columns of a batch, and then scalar code stores its words. */
    BATCH = 256,
    /* Even keys may leave this many in the overflow by chance. */
    CHANCE_OVERFLOW = 32,
    /* Even keys put over 100 of 256 samples in one quarter once in a million times. */
    SAMPLES = 256,
    MAX_QUARTER_SAMPLES = 100,
    PLACE_LANES = VEC_BYTES / sizeof(u32),
    /* The most lanes that any vector of places has. */
    LINE_PLACES = LINE_BYTES / sizeof(u32),
    /* A piece ends with the columns that take it past this. */
    PIECE_WORDS = INTERPOLATION_PIECE_WORDS - LINE_PLACES * MAX_HEIGHT,
};

typedef u32 places __attribute__((vector_size(VEC_BYTES)));

struct word_batch {
    _Alignas(VEC_BYTES) u32 columns[BATCH];
    key_word words[BATCH];
};

struct scale {
    u64 lowest;
    u32 zeros, shift, factor, position_mask;
};

/* (key - lowest) >> shift, for a vector's worth of keys. */
INLINE places load_distances(const void *keys, size_t at, u64 lowest, u32 shift, bool wide) {
    typedef u64 wide_vec __attribute__((vector_size(VEC_BYTES)));
    if (!wide)
        return ((places)vec_load((const u32 *)keys + at) - (u32)lowest) >> shift;
    const u64 *first = (const u64 *)keys + at;
    wide_vec low = ((wide_vec)vec_load(first) - lowest) >> shift;
    wide_vec high = ((wide_vec)vec_load(first + PLACE_LANES / 2) - lowest) >> shift;
    return (places)vec_low_halves((vec)low, (vec)high);
}

INLINE void find_columns(struct word_batch *batch, const void *keys, size_t start, size_t count,
                         struct scale scale, bool wide) {
    vec positions = vec_iota() + (u32)start;
    for (size_t at = 0; at < count; at += PLACE_LANES, positions += VEC_LANES) {
        places found = load_distances(keys, start + at, scale.lowest, scale.shift, wide);
        found *= scale.factor;
        vec_store(batch->columns + at, (vec)(found >> FRACTION_BITS));
        if (KEY_BITS == 32 && scale.position_mask)
            vec_store(batch->words + at,
                      (vec)(found << (32 - FRACTION_BITS) & ~scale.position_mask) | positions);
        else if (KEY_BITS == 32 && wide)
            vec_store(batch->words + at,
                      (vec)load_distances(keys, start + at, scale.lowest, scale.zeros, wide));
    }
}

/* Returns the new end of the overflow. A word of 32 bits goes there below its column's number. */
INLINE u64 *store_word(u32 column, key_word word, u32 *restrict next, key_word *restrict slots,
                       u32 plane, u64 *restrict overflow) {
    u32 place = next[column];
    next[column] = place + plane;
    if (__builtin_expect(place < SLOTS * plane, 1))
        slots[place] = word;
    else
        *overflow++ = (KEY_BITS == 32 ? (u64)column << 32 : 0) | word;
    return overflow;
}

__attribute__((noinline)) static u64 *store_words(const struct interpolation *state, u32 *columns,
                                                  const key_word *words, size_t count,
                                                  u64 *overflow) {
    u32 *next = state->places, plane = state->plane;
    key_word *slots = state->slots;
    _Pragma("GCC unroll 8") for (size_t at = 0; at < count; at++) overflow =
        store_word(columns[at], words[at], next, slots, plane, overflow);
    return overflow;
}

/* Returns the number of words in the overflow, or -1 if that grows too fast. Even keys overflow
 * only near the end, so crowded ones show early. */
static ptrdiff_t fill_slots(const struct interpolation *state, struct scale scale) {
    bool own_words = KEY_BITS == 64 || (state->key_size == sizeof(u32) && !scale.position_mask);
    u64 *overflow = state->overflow;
    size_t count = state->count;
    struct word_batch batch;
    for (size_t at = 0, part; at < count; at += part) {
        size_t extra = (size_t)(overflow - state->overflow);
        if (extra > CHANCE_OVERFLOW &&
            (extra - CHANCE_OVERFLOW) * count * count * 16 > at * at * at)
            return -1;
        part = count - at < BATCH ? count - at : BATCH;
        if (KEY_BITS == 64 || state->key_size == sizeof(u64))
            find_columns(&batch, state->keys, at, part, scale, true);
        else
            find_columns(&batch, state->keys, at, part, scale, false);
        const key_word *words = own_words ? (const key_word *)state->keys + at : batch.words;
        overflow = store_words(state, batch.columns, words, part, overflow);
    }
    return overflow - state->overflow;
}

static struct scale choose_scale(const struct interpolation *state) {
    u64 whole = (u64)(state->count / COLUMN_KEYS) << FRACTION_BITS;
    unsigned bits = bit_width(state->range), kept = bit_width(whole) - FACTOR_BITS - 1;
    u32 shift = bits > kept ? bits - kept : 0;
    return (struct scale){state->lowest, state->zeros, shift,
                          (u32)(whole / ((state->range >> shift) + 1)),
                          (1U << state->position_bits) - 1};
}

/* Turns each column's next place into its height, and returns the greatest. */
static i32 find_heights(u32 *next, u32 plane) {
    float per_place = 1 / (float)plane;
    i32 tallest = 0;
    for (u32 column = 0; column < plane / LINE_PLACES * LINE_PLACES; column++) {
        i32 height = (i32)((float)(i32)(next[column] - column) * per_place + 0.5F);
        tallest = height > tallest ? height : tallest;
        next[column] = (u32)height;
    }
    return tallest;
}

/* Whether a sample has about its share in each quarter of the range. */
static bool looks_even(const struct interpolation *state) {
    bool wide = state->key_size == sizeof(u64);
    u32 shift = bit_width(state->range >> 30), quarter = (u32)(state->range >> shift) / 4;
    places above[3] = {0};
    for (size_t turn = 0; turn < SAMPLES / PLACE_LANES; turn++) {
        size_t at = turn * (state->count - PLACE_LANES) / (SAMPLES / PLACE_LANES - 1);
        places distances = load_distances(state->keys, at, state->lowest, shift, wide);
        for (u32 line = 0; line < 3; line++)
            above[line] -= (places)(distances > (line + 1) * quarter);
    }
    size_t left = SAMPLES, most = 0;
    for (int line = 0; line <= 3; line++) {
        size_t beyond = line < 3 ? vec_sum_small((vec)above[line]) : 0;
        most = left - beyond > most ? left - beyond : most;
        left = beyond;
    }
    return most <= MAX_QUARTER_SAMPLES;
}

static bool start(struct interpolation *state) {
    if (!looks_even(state))
        return false;
    struct scale scale = choose_scale(state);
    state->exact = scale.shift <= scale.zeros;
    state->columns = ((u32)(state->range >> scale.shift) * scale.factor >> FRACTION_BITS) + 1;
    state->next_column = 0;
    /* An odd number of lines keeps a column's slots from sharing a cache set. */
    u32 plane = ((state->columns + LINE_PLACES - 1) / LINE_PLACES | 1) * LINE_PLACES;
    u32 *next = state->places = state->scratch;
    state->plane = plane;
    state->slots = next + plane;
    state->overflow = (u64 *)((key_word *)state->slots + SLOTS * plane);
    for (u32 column = 0; column < plane / LINE_PLACES * LINE_PLACES; column++)
        next[column] = column;

    ptrdiff_t extra = fill_slots(state, scale);
    if (extra < 0 || find_heights(next, plane) > MAX_HEIGHT)
        return false;
    if (extra > 1)
        NETWORK(64).sort(state->overflow, (size_t)extra);
    return true;
}

/* Merges the overflow of some columns, whose sorted slots lie at `words` with room left for it. */
static void merge_overflow(struct interpolation *state, key_word *words, const i32 *heights) {
    for (int lane = 0; lane < VEC_LANES; words += heights[lane++]) {
        if (heights[lane] <= SLOTS)
            continue;
        for (i32 slots = SLOTS, extra = heights[lane] - SLOTS; extra > 0;) {
            key_word word = (key_word)state->overflow[extra - 1];
            for (; slots > 0 && words[slots - 1] > word; slots--)
                words[slots + extra - 1] = words[slots - 1];
            words[slots + --extra] = word;
        }
        state->overflow += heights[lane] - SLOTS;
    }
}

/* The largest word in the lanes in which `row` is not below `height`. Both are small. */
INLINE vec load_slots(const key_word *slots, vec row, vec height) {
#if VEC_BYTES == 64
    return (vec)VEC_512(mask_loadu_epi)((vec_raw)vec_splat(KEY_MAX),
                                        VEC_512_COMPARE(lt, row, height), slots);
#else
    return vec_load(slots) | (vec)((signed_vec)(row + 1) > (signed_vec)height);
#endif
}

/* Sorts the columns from `first`, one in each lane. Returns the end of their words. */
INLINE key_word *sort_slots(struct interpolation *state, u32 first, const i32 *heights,
                            key_word *words) {
    i32 __attribute__((vector_size(VEC_LANES * sizeof(i32)))) narrow;
    memcpy(&narrow, heights, sizeof narrow);
    vec height = __builtin_convertvector(narrow, vec), rows[SLOTS], row_number = {0};
    const key_word *slots = (const key_word *)state->slots + first;
    size_t plane = state->plane;
    UNROLLED for (int row = 0; row < SLOTS; row++, slots += plane, row_number += 1) {
        /* Keeps the compiler from holding every row's address in a register. */
        __asm__("" : "+r"(slots));
        rows[row] = load_slots(slots, row_number, height);
    }
    sort_columns(rows, SLOT_LEVELS);
    transpose(rows, SLOT_LEVELS);
    key_word *end = words;
    UNROLLED for (int row = 0; row < SLOTS; row++) {
        vec_store(end + row * VEC_LANES % SLOTS, rows[row]);
        if ((row + 1) * VEC_LANES % SLOTS == 0)
            end += heights[row * VEC_LANES / SLOTS];
    }
    if (vec_mask_less(row_number, height))
        merge_overflow(state, words, heights);
    return end;
}

static size_t next(struct interpolation *state, void *room) {
    key_word *words = room, *end = words;
    while (end - words < PIECE_WORDS && state->next_column < state->columns) {
        u32 column = state->next_column;
        end = sort_slots(state, column, (const i32 *)state->places + column, end);
        state->next_column += VEC_LANES;
    }
    return (size_t)(end - words);
}

const struct interpolation_kernels SIMD_NAME(interpolation) = {start, next};
