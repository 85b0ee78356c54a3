/* Min, max, any and all, as the lowest of a signed key of the element's own width.
 *
 * A float's key is its bits, with the magnitude inverted if it is negative. That puts
 * NaNs at both ends, and a rotation carries them all to the bottom, or to the top for skip_nan.
 * For `all` the key is the magnitude, so a zero wins. For `any` it is one less, so a zero loses. */
#define KEY_BITS ELEMENT_BITS
#include "simd/reduce/lanes.h"

#define HIGHEST ((element)~ELEMENT_SIGN)

enum {
    MODE_INTEGERS,
    MODE_TRUTH,
    MODE_FLOATS
};
#define MODES (ELEMENT_BITS > 8 ? 3 : 2)

typedef struct {
    int mode;
    element pad, mask, flip, rotate;
    element deciding; /* no later element matters after a key below this */
} reduce_setup;

INLINE int mode_of(const struct reducer *reducer) {
    if (reducer_has(*reducer, REDUCE_TRUTH))
        return MODE_TRUTH;
    return MODES == 3 && reducer->input.kind == KIND_FLOAT ? MODE_FLOATS : MODE_INTEGERS;
}

INLINE element element_of(reduce_setup setup, element key) {
    element bits = (element)(key - setup.rotate) ^ setup.flip;
    return setup.mode == MODE_FLOATS && bits >= ELEMENT_SIGN ? bits ^ HIGHEST : bits;
}

INLINE reduce_setup truth_setup(const struct reducer *reducer) {
    struct nonzero_test test = nonzero_test_of(reducer);
    reduce_setup setup = {.mode = MODE_TRUTH, .mask = ELEMENT_BITS == 8 ? (element)-1 : test.mask};
    bool all = reducer_has(*reducer, REDUCE_ZEROS);
    setup.pad = all ? 1 : 0;
    setup.rotate = all ? ELEMENT_SIGN : HIGHEST;
    setup.deciding = (all ? 1 : test.limit) ^ ELEMENT_SIGN;
    return setup;
}

INLINE reduce_setup setup_of(const struct reducer *reducer, int mode) {
    if (mode == MODE_TRUTH)
        return truth_setup(reducer);
    struct element_format format = reducer->input;
    bool largest = reducer_has(*reducer, REDUCE_LARGEST);
    bool skips = reducer_has(*reducer, REDUCE_SKIP_NAN);
    reduce_setup setup = {.mode = mode, .flip = largest ? (element)-1 : 0};
    if (format.kind <= KIND_UNSIGNED)
        setup.flip ^= ELEMENT_SIGN;

    u64 float_nans = mode == MODE_FLOATS ? ((u64)1 << format.fraction_bits) - 1 : 0;
    bool has_nat = ELEMENT_BITS == 64 && format.kind == KIND_TIME;
    u64 at_top = float_nans + (has_nat && largest), at_bottom = float_nans + (has_nat && !largest);
    setup.rotate = (element)(skips ? 0 - at_bottom : at_top);
    /* A NaN that counts decides a row, and so does the best value that the type has. */
    u64 nans = skips ? 0 : at_top + at_bottom;
    setup.deciding = (element)(ELEMENT_SIGN + (nans ? nans : 1));
    setup.pad = element_of(setup, HIGHEST);
    return setup;
}

INLINE bool uses_second(reduce_setup setup) {
    (void)setup;
    return false;
}

INLINE struct lanes identity(reduce_setup setup) {
    (void)setup;
    return (struct lanes){.first = vec_splat(HIGHEST)};
}

INLINE struct lanes merge(reduce_setup setup, struct lanes left, struct lanes right) {
    (void)setup;
    return (struct lanes){.first = signed_min(left.first, right.first)};
}

INLINE vec keys_of(reduce_setup setup, pack elements) {
    if (setup.mode == MODE_TRUTH)
        return (elements & setup.mask) + setup.rotate;
    vec flip = vec_splat(setup.flip);
    if (setup.mode == MODE_FLOATS)
        flip = choose_by_sign(elements, flip ^ HIGHEST, flip);
    return (elements ^ flip) + setup.rotate;
}

INLINE struct lanes absorb(reduce_setup setup, struct lanes totals, pack elements, vec positions) {
    (void)positions;
    return merge(setup, totals, (struct lanes){.first = keys_of(setup, elements)});
}

#define STOPS_EARLY
INLINE bool is_decided(reduce_setup setup, struct lanes totals) {
    return any_chosen(signed_less(totals.first, vec_splat(setup.deciding)));
}

INLINE void store_extremes(const struct reducer *reducer, int mode, const element *keys,
                           size_t count, element *restrict output) {
    reduce_setup setup = setup_of(reducer, mode);
    element infinity = (element)format_infinity(reducer->input);
    element nan = (element)format_nan(reducer->input);
    element ceiling = ceiling_of(reducer);
    for (size_t row = 0; row < count; row++) {
        element bits = element_of(setup, keys[row]);
        if (mode == MODE_FLOATS)
            output[row] = (bits & HIGHEST) > infinity ? nan : bits;
        else
            output[row] = bits > ceiling ? ceiling : bits;
    }
}

static bool results(const struct reducer *reducer, struct totals totals,
                    const struct row_batch *rows, void *restrict output) {
    size_t count = rows->count;
    if (reducer_has(*reducer, REDUCE_TRUTH)) {
        signed_element deciding = (signed_element)truth_setup(reducer).deciding;
        u8 all = reducer_has(*reducer, REDUCE_ZEROS);
        for (size_t row = 0; row < count; row++)
            ((u8 *)output)[row] = ((signed_element)firsts(totals)[row] < deciding) ^ all;
        return true;
    }
    if (mode_of(reducer) == MODE_FLOATS)
        store_extremes(reducer, MODE_FLOATS, firsts(totals), count, output);
    else
        store_extremes(reducer, MODE_INTEGERS, firsts(totals), count, output);
    for (size_t row = 0; rows->offsets && row < count; row++)
        if (batch_row_length(rows, row) == 0)
            ((element *)output)[row] = (element)format_nan(reducer->input);
    return true;
}

static struct partial partial(const struct reducer *reducer, struct totals totals, size_t index,
                              size_t length) {
    reduce_setup setup = setup_of(reducer, mode_of(reducer));
    element key = firsts(totals)[index];
    if (reducer_has(*reducer, REDUCE_TRUTH))
        return (struct partial){.value = (signed_element)key < (signed_element)setup.deciding};
    return length ? partial_of_element(*reducer, element_of(setup, key), 0)
                  : partial_identity(*reducer);
}

#define KERNEL_NAME SIMD_NAME(extreme)
#include "simd/reduce/walks.h"
