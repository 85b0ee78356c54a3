/* Sum and mean of floats. The first lane is an f64 sum, and with skip_nan the second counts its
 * terms. */
#include "simd/reduce/floats.h"

INLINE reduce_setup setup_of(const struct reducer *reducer, int skip_nan) {
    (void)reducer;
    return (reduce_setup){skip_nan, skip_nan ? (element)format_nan(FORMAT) : ELEMENT_SIGN};
}

INLINE bool uses_second(reduce_setup setup) {
    return setup.mode;
}

INLINE struct lanes identity(reduce_setup setup) {
    (void)setup;
    return (struct lanes){vec_splat(F64_SIGN), vec_splat(0)};
}

INLINE struct lanes merge(reduce_setup setup, struct lanes left, struct lanes right) {
    (void)setup;
    return (struct lanes){(vec)((f64_vec)left.first + (f64_vec)right.first),
                          left.second + right.second};
}

/* Widening competes with addition for its units, but leaves the multipliers free. Multiplying by
 * one is exact, so this rounds just as an addition does. */
INLINE vec add_widened(reduce_setup setup, vec sums, vec numbers) {
#if VEC_BYTES == 64
    if (setup.mode)
        return (vec)_mm512_mask3_fmadd_pd((f64_vec)numbers, (f64_vec)vec_splat(F64_ONE),
                                          (f64_vec)sums, floats_are_numbers(numbers));
#endif
    numbers = unless_skipped(setup, numbers, F64_SIGN);
#if VEC_BYTES > 16 && ELEMENT_BITS < 64
    return (vec)VEC_X86(fmadd_pd)((f64_vec)numbers, (f64_vec)vec_splat(F64_ONE), (f64_vec)sums);
#else
    return (vec)((f64_vec)sums + (f64_vec)numbers);
#endif
}

INLINE struct lanes absorb(reduce_setup setup, struct lanes totals, pack elements, vec positions) {
    (void)positions;
    vec numbers = (vec)widen_floats(elements);
    return (struct lanes){add_widened(setup, totals.first, numbers),
                          count_chosen(totals.second, floats_are_numbers(numbers))};
}

static bool results(const struct reducer *reducer, struct totals totals,
                    const struct row_batch *rows, void *restrict output) {
    const double *sums = (const double *)totals.first;
    bool skips = mode_of(reducer);
    struct row_batch batch = *rows;
    if (!reducer_has(*reducer, REDUCE_MEAN)) {
        for (size_t row = 0; row < batch.count; row++)
            store_rounded(output, row, sums[row] + 0.0);
        return true;
    }
    for (size_t row = 0; row < batch.count; row++) {
        size_t counted = skips ? seconds(totals)[row] : batch_row_length(&batch, row);
        store_rounded(output, row, (sums[row] + 0.0) / (i32)counted);
    }
    return true;
}

static struct partial partial(const struct reducer *reducer, struct totals totals, size_t index,
                              size_t length) {
    return (struct partial){.value = firsts(totals)[index],
                            .skipped = mode_of(reducer) ? length - seconds(totals)[index] : 0};
}

#define KERNEL_NAME SIMD_NAME(float_sum)
#include "simd/reduce/walks.h"
