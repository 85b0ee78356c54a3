/* Argmin and argmax. The first lane is the best rank so far, and the second is where it first came.
 *
 * A rank has the element at the top of 32 or 64 bits, and is lower for a better one. An integer's
 * is a signed integer. A float's is a float, so that the processor makes the zeros tie. */
#if ELEMENT_BITS == 64
#define KEY_BITS 64
#else
#define KEY_BITS 32
#endif
#include "simd/reduce/lanes.h"

#define HAS_POSITIONS
#define RANK_SHIFT (KEY_BITS - ELEMENT_BITS)

enum {
    MODE_INTEGERS,
    MODE_NAN_BEST,
    MODE_NAN_WORST
};
#define MODES (ELEMENT_BITS > 8 ? 3 : 1)

typedef struct {
    int mode;
    element pad; /* ties with the worst elements, and comes after them */
    element ceiling;
    key_word flip, rotate, infinity, worst;
} reduce_setup;

INLINE int mode_of(const struct reducer *reducer) {
    if (MODES == 1 || reducer->input.kind != KIND_FLOAT)
        return MODE_INTEGERS;
    return reducer_has(*reducer, REDUCE_SKIP_NAN) ? MODE_NAN_WORST : MODE_NAN_BEST;
}

INLINE element element_of(reduce_setup setup, key_word rank) {
    return (element)(((rank ^ setup.flip) - setup.rotate) >> RANK_SHIFT);
}

INLINE reduce_setup setup_of(const struct reducer *reducer, int mode) {
    bool largest = reducer_has(*reducer, REDUCE_LARGEST);
    reduce_setup setup = {
        .mode = mode, .ceiling = ceiling_of(reducer), .worst = (key_word)~KEY_SIGN};
    if (mode == MODE_INTEGERS) {
        struct key_order order =
            key_order_of(reducer->input, largest, !reducer_has(*reducer, REDUCE_SKIP_NAN));
        setup.flip = (key_word)order.flip ^ KEY_SIGN;
        setup.rotate = (key_word)(order.rotate << RANK_SHIFT);
        /* Only a date's rotation is more than a flip of the top bit. */
        if (ELEMENT_BITS < 64) {
            setup.flip ^= setup.rotate;
            setup.rotate = 0;
        }
    } else {
        setup.flip = largest ? KEY_SIGN : 0;
        setup.infinity = (key_word)(format_infinity(reducer->input) << RANK_SHIFT);
        setup.worst = mode == MODE_NAN_BEST ? setup.infinity : setup.worst;
    }
    setup.pad = element_of(setup, setup.worst);
    return setup;
}

INLINE bool uses_second(reduce_setup setup) {
    (void)setup;
    return true;
}

/* It wins only if every element has the worst rank, and then position 0 is right. */
INLINE struct lanes identity(reduce_setup setup) {
    return (struct lanes){vec_splat(setup.worst), vec_splat(0)};
}

INLINE choice beats(reduce_setup setup, vec rank, vec best) {
    if (setup.mode == MODE_INTEGERS)
        return signed_less(rank, best);
    return floats_are_numbers(setup.mode == MODE_NAN_BEST ? best : rank) &
           floats_less_or_nan(rank, best);
}

INLINE struct lanes merge(reduce_setup setup, struct lanes left, struct lanes right) {
    choice wins =
        beats(setup, right.first, left.first) |
        ((choice)~beats(setup, left.first, right.first) & signed_less(right.second, left.second));
    return (struct lanes){choose(wins, right.first, left.first),
                          choose(wins, right.second, left.second)};
}

INLINE struct lanes absorb(reduce_setup setup, struct lanes totals, pack elements, vec positions) {
    vec bits = pack_widen(pack_clamp(elements, setup.ceiling)) << RANK_SHIFT;
    /* An f16's NaN would pass for a large f32. */
    if (ELEMENT_BITS == 16 && setup.mode != MODE_INTEGERS)
        bits = fill_chosen(bits, signed_less(vec_splat(setup.infinity), bits & ~KEY_SIGN));
    vec ranks = (bits + setup.rotate) ^ setup.flip, best = totals.first;
    /* A comparison is slow to give its answer, so the next element's work does not wait for one. */
    if (setup.mode == MODE_NAN_BEST) {
        best = fill_chosen(floats_min(ranks, best), floats_are_nan(ranks));
        return (struct lanes){best,
                              choose(bits_equal(best, totals.first), totals.second, positions)};
    }
    choice wins = beats(setup, ranks, best);
    if (VEC_BYTES == 64 && setup.mode == MODE_NAN_WORST)
        best = choose(floats_are_numbers(ranks), floats_min(best, ranks), best);
    else if (setup.mode == MODE_INTEGERS && (VEC_BYTES == 64 || KEY_BITS == 32))
        best = signed_min(best, ranks);
    else
        best = choose(wins, ranks, best);
    return (struct lanes){best, choose(wins, positions, totals.second)};
}

static bool results(const struct reducer *reducer, struct totals totals,
                    const struct row_batch *rows, void *restrict output) {
    struct row_batch batch = *rows;
    /* With skip_nan, a total keeps the identity's rank if it has found nothing. */
    bool skips = reducer_has(*reducer, REDUCE_SKIP_NAN);
    u64 missing = 0;
    for (size_t row = 0; row < batch.count; row++) {
        u64 first_index = batch.offsets ? (u64)batch.offsets[row] : 0;
        bool none = (skips & (firsts(totals)[row] == (key_word)~KEY_SIGN)) |
                    (batch_row_length(&batch, row) == 0);
        ((u64 *)output)[row] = (first_index + seconds(totals)[row]) | (0 - (u64)none);
        missing |= none;
    }
    return !missing || !reducer_has(*reducer, REDUCE_MUST_FIND);
}

static struct partial partial(const struct reducer *reducer, struct totals totals, size_t index,
                              size_t length) {
    element best = element_of(setup_of(reducer, mode_of(reducer)), firsts(totals)[index]);
    return length ? partial_of_element(*reducer, best, seconds(totals)[index])
                  : partial_identity(*reducer);
}

#if ELEMENT_BITS < KEY_BITS

/* Narrow elements fill only part of a rank's lane. In all but short rows it is quicker to find the
 * extreme at their own width, and then to look for it while the row is in the cache. */
enum {
    LEAST_SEARCHED_LENGTH = 4 * VEC_LANES,
    SEARCHED_ROWS = 16
};

extern const struct reduce_kernel SIMD_NAME(extreme);

/* The first position of an element that ties with `best`, or 0 if that has since changed. */
INLINE size_t search(reduce_setup setup, const element *from, size_t length, element best,
                     const char *end) {
    element magnitude = best & (element)~ELEMENT_SIGN, mask = (element)-1, span = 0;
    element infinity = (element)(setup.infinity >> RANK_SHIFT);
    if (setup.mode != MODE_INTEGERS && (magnitude == 0 || magnitude > infinity)) {
        mask = (element)~ELEMENT_SIGN;
        best = magnitude ? (element)(infinity + 1) : 0;
        span = magnitude ? (element)(mask - best) : 0;
    }
    for (size_t at = 0; at < length; at += PACK_LANES) {
        pack elements = length - at >= PACK_LANES
                            ? pack_load(from + at, PACK_LANES)
                            : pack_load_first(from + at, PACK_LANES, length - at, 0, end);
        size_t lane =
            pack_first_true((pack)(ELEMENT_BITS == 8 ? pack_clamp(elements, setup.ceiling) == best
                                                     : (pack)((elements & mask) - best) <= span));
        if (lane < PACK_LANES)
            return at + lane < length ? at + lane : 0;
    }
    return 0;
}

#define HAS_SHORTCUT
static bool take_shortcut(const struct reducer *reducer, const struct row_batch *rows,
                          struct totals totals) {
    size_t elements =
        rows->offsets ? (size_t)batch_row_start(rows, rows->count) : rows->length * rows->count;
    if (elements < LEAST_SEARCHED_LENGTH * rows->count)
        return false;
    reduce_setup setup = setup_of(reducer, mode_of(reducer));
    struct reducer plain = *reducer;
    plain.options &= ~REDUCE_POSITION;
    for (size_t first = 0; first < rows->count; first += SEARCHED_ROWS) {
        struct row_batch few = *rows;
        few.data += batch_row_start(rows, first) * (i64)sizeof(element);
        few.offsets = rows->offsets ? rows->offsets + first : NULL;
        few.count = rows->count - first < SEARCHED_ROWS ? rows->count - first : SEARCHED_ROWS;
        element keys[SEARCHED_ROWS + PACK_LANES], extremes[SEARCHED_ROWS];
        SIMD_NAME(extreme).rows(&plain, &few, (struct totals){(char *)keys, NULL});
        SIMD_NAME(extreme).results(&plain, (struct totals){(char *)keys, NULL}, &few, extremes);
        for (size_t row = 0; row < few.count; row++) {
            const element *from = (const element *)few.data + batch_row_start(&few, row);
            ((key_word *)totals.first)[first + row] =
                absorb(setup, identity(setup), pack_splat(extremes[row]), vec_splat(0)).first[0];
            ((key_word *)totals.second)[first + row] =
                (key_word)search(setup, from, batch_row_length(&few, row), extremes[row], few.end);
        }
    }
    return true;
}

#endif

#define KERNEL_NAME SIMD_NAME(position)
#include "simd/reduce/walks.h"
