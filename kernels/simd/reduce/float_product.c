/* Product of floats. The first lane is an f64, and the second a power of two to scale it by.
 *
 * How a product rounds does not depend on its scale. So the f64 is only kept far from overflow
 * and underflow, and not split exactly: several narrower elements fit between two such moves. */
#include "simd/reduce/floats.h"

INLINE reduce_setup setup_of(const struct reducer *reducer, int skip_nan) {
    (void)reducer;
    return (reduce_setup){skip_nan, (element)(format_bias(FORMAT) << FRACTION_BITS)};
}

INLINE bool uses_second(reduce_setup setup) {
    (void)setup;
    return true;
}

INLINE struct lanes identity(reduce_setup setup) {
    (void)setup;
    return (struct lanes){vec_splat(F64_ONE), vec_splat(0)};
}

INLINE struct lanes merge(reduce_setup setup, struct lanes left, struct lanes right) {
    (void)setup;
    return (struct lanes){(vec)((f64_vec)left.first * (f64_vec)right.first),
                          left.second + right.second};
}

/* Brings a normal number to between 1/2 and 8, and a subnormal one to 2^-52 or more. The factor's
 * exponent is the complement of the number's, but for two low bits that keep it finite and normal,
 * so a zero, an infinity or a NaN needs no case of its own. */
#define SETTLES
/* So many of the least factors keep a total normal: 2^-52 or more, or else 2^-149. */
#define SETTLE_INTERVAL (ELEMENT_BITS == 64 || FRACTION_BITS == 10 ? 16 : 6)
INLINE struct lanes settle(struct lanes totals) {
    vec factor = (~totals.first & (u64)0x7fc << F64_FRACTION_BITS) | (u64)1 << F64_FRACTION_BITS;
    return (struct lanes){(vec)((f64_vec)totals.first * (f64_vec)factor),
                          totals.second + F64_BIAS - (factor >> F64_FRACTION_BITS)};
}

INLINE struct lanes absorb(reduce_setup setup, struct lanes totals, pack elements, vec positions) {
    (void)positions;
    vec numbers = (vec)widen_floats(elements);
    struct lanes factors = {.first = unless_skipped(setup, numbers, F64_ONE)};
    return merge(setup, totals, ELEMENT_BITS == 64 ? settle(factors) : factors);
}

INLINE i64 clamp_exponent(i64 exponent) {
    const i64 limit = 900; /* keeps any total normal; twice this is out of every range */
    return exponent < -limit ? -limit : exponent > limit ? limit : exponent;
}

static bool results(const struct reducer *reducer, struct totals totals,
                    const struct row_batch *rows, void *restrict output) {
    (void)reducer;
    for (size_t row = 0, count = rows->count; row < count; row++) {
        i64 exponent = (i64)seconds(totals)[row], exact = clamp_exponent(exponent);
        double number = ((const double *)totals.first)[row] * f64_power_of_two(exact);
        store_rounded(output, row, number * f64_power_of_two(clamp_exponent(exponent - exact)));
    }
    return true;
}

static struct partial partial(const struct reducer *reducer, struct totals totals, size_t index,
                              size_t length) {
    (void)reducer, (void)length;
    struct scaled_f64 split = float_split(f64_of_bits(firsts(totals)[index]));
    return (struct partial){split.bits, .extra = seconds(totals)[index] + (u64)split.exponent};
}

#define KERNEL_NAME SIMD_NAME(float_product)
#include "simd/reduce/walks.h"
