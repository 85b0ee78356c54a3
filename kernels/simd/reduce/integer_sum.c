/* Sum and mean of integers and, as the other mode, count_nonzero of any type, which
 * is also the sum of bools.
 *
 * A signed element is lifted to unsigned by flipping its sign bit, and the lift comes off the sum
 * at the end. The first lane is the sum, wrapped. For 64-bit elements the second is the sum of
 * their upper halves, from which the carries follow. */
#define KEY_BITS 64
#include "simd/reduce/lanes.h"

#define MODES 2

typedef struct {
    int mode;
    element pad; /* also the lift */
    struct nonzero_test nonzero;
} reduce_setup;

INLINE int mode_of(const struct reducer *reducer) {
    return reducer_counts(*reducer);
}

INLINE reduce_setup setup_of(const struct reducer *reducer, int counts) {
    element lift = !counts && reducer->input.kind == KIND_SIGNED ? ELEMENT_SIGN : 0;
    return (reduce_setup){counts, lift, nonzero_test_of(reducer)};
}

INLINE bool uses_second(reduce_setup setup) {
    return ELEMENT_BITS == 64 && !setup.mode;
}

INLINE struct lanes identity(reduce_setup setup) {
    (void)setup;
    return (struct lanes){0};
}

INLINE struct lanes merge(reduce_setup setup, struct lanes left, struct lanes right) {
    (void)setup;
    return (struct lanes){left.first + right.first, left.second + right.second};
}

/* All ones where an element counts. */
INLINE pack nonzero_lanes(reduce_setup setup, pack elements) {
    if (ELEMENT_BITS == 8)
        return (pack)(elements != 0);
    /* Only AVX-512 compares unsigned lanes. */
    signed_pack lowered = (signed_pack)((elements & setup.nonzero.mask) + (element)~ELEMENT_SIGN);
    return (pack)(lowered < (signed_element)(setup.nonzero.limit ^ ELEMENT_SIGN));
}

INLINE pack terms_of(reduce_setup setup, pack elements) {
    return setup.mode ? nonzero_lanes(setup, elements) & 1 : elements ^ setup.pad;
}

INLINE struct lanes absorb(reduce_setup setup, struct lanes totals, pack elements, vec positions) {
    (void)positions;
    vec terms = pack_widen(terms_of(setup, elements));
    return merge(setup, totals, (struct lanes){terms, terms >> 32});
}

/* A few counts add up at the elements' own width, and are widened together. */
#define COUNTS
INLINE bool only_counts(reduce_setup setup) {
    return setup.mode;
}

INLINE pack add_counts(reduce_setup setup, pack counts, pack elements) {
    return counts - nonzero_lanes(setup, elements);
}

/* Along a row it does not matter which lane an element goes to: each takes a word's sum. */
#define WHOLE_PACKS
INLINE struct lanes add_pack(reduce_setup setup, struct lanes totals, pack terms) {
    vec words = (vec)terms;
#ifdef VEC_X86
    if (ELEMENT_BITS == 8 || (ELEMENT_BITS < 64 && setup.mode)) {
        totals.first += (vec)VEC_X86(sad_epu8)((vec_raw)words, (vec_raw){0});
        return totals;
    }
#endif
#pragma GCC unroll 3
    for (int bits = ELEMENT_BITS; bits < 64; bits *= 2) {
        u64 lower_halves = ~(u64)0 / (((u64)1 << bits) + 1);
        words = (words & lower_halves) + (words >> bits & lower_halves);
    }
    return merge(setup, totals, (struct lanes){words, words >> 32});
}

INLINE struct lanes absorb_pack(reduce_setup setup, struct lanes totals, pack elements) {
    return add_pack(setup, totals, terms_of(setup, elements));
}

/* A sum is upper * 2^32 + lower. */
struct halves {
    i64 upper;
    u32 lower;
};

INLINE struct halves exact_sum(reduce_setup setup, struct totals totals, size_t index,
                               size_t length) {
    u64 sum = firsts(totals)[index];
    if (!uses_second(setup)) {
        sum -= length * setup.pad;
        return (struct halves){(i64)sum >> 32, (u32)sum};
    }
    u64 upper = seconds(totals)[index], carries = (sum - (upper << 32)) >> 32;
    return (struct halves){(i64)(upper + carries - length * ((u64)setup.pad >> 32)), (u32)sum};
}

static bool results(const struct reducer *reducer, struct totals totals,
                    const struct row_batch *rows, void *restrict output) {
    struct row_batch batch = *rows;
    if (mode_of(reducer) && !reducer_has(*reducer, REDUCE_MEAN)) {
        memcpy(output, totals.first, batch.count * sizeof(u64));
        return true;
    }
    reduce_setup setup = setup_of(reducer, false);
    if (reducer_has(*reducer, REDUCE_MEAN)) {
        for (size_t row = 0; row < batch.count; row++) {
            size_t length = batch_row_length(&batch, row);
            struct halves sum = exact_sum(setup, totals, row, length);
            double mean = ((double)sum.upper * 0x1p32 + sum.lower) / (i32)length;
            ((double *)output)[row] = __builtin_isnan(mean) ? __builtin_nan("") : mean;
        }
        return true;
    }
    u64 beyond = 0;
    for (size_t row = 0; row < batch.count; row++) {
        struct halves sum = exact_sum(setup, totals, row, batch_row_length(&batch, row));
        ((u64 *)output)[row] = (u64)sum.upper << 32 | sum.lower;
        beyond |= (u64)sum.upper + ((u64)setup.pad >> 32);
    }
    return ELEMENT_BITS < 64 || beyond >> 32 == 0 || reducer_has(*reducer, REDUCE_WRAP);
}

static struct partial partial(const struct reducer *reducer, struct totals totals, size_t index,
                              size_t length) {
    struct halves sum = exact_sum(setup_of(reducer, mode_of(reducer)), totals, index, length);
    return (struct partial){(u64)sum.upper << 32 | sum.lower, .extra = (u64)(sum.upper >> 32)};
}

#define KERNEL_NAME SIMD_NAME(integer_sum)
#include "simd/reduce/walks.h"
