/* Product of integers. The first lane is the product, wrapped. The second is the same product as
 * an f64, which gives its sign and tells whether it fits; the mode for `wrap` does without. */
#define KEY_BITS 64
#include "simd/reduce/lanes.h"

#define MODES 2

typedef struct {
    int mode;
    element pad, ceiling;
    u64 sign; /* 0 for an unsigned type */
} reduce_setup;

INLINE int mode_of(const struct reducer *reducer) {
    return reducer_has(*reducer, REDUCE_WRAP);
}

INLINE reduce_setup setup_of(const struct reducer *reducer, int wraps) {
    return (reduce_setup){wraps, 1, ceiling_of(reducer),
                          reducer->input.kind == KIND_SIGNED ? ELEMENT_SIGN : 0};
}

INLINE bool uses_second(reduce_setup setup) {
    return !setup.mode;
}

INLINE struct lanes identity(reduce_setup setup) {
    (void)setup;
    return (struct lanes){vec_splat(1), vec_splat(F64_ONE)};
}

INLINE struct lanes merge(reduce_setup setup, struct lanes left, struct lanes right) {
    (void)setup;
    return (struct lanes){left.first * right.first,
                          (vec)((f64_vec)left.second * (f64_vec)right.second)};
}

/* (halves - lift) * scale, exactly, for 32-bit halves: they fit in the fraction of a large f64. */
INLINE f64_vec halves_to_f64(vec halves, u64 lift, double scale) {
    u64 large = bits_of_f64(0x1p52 * scale);
    return (f64_vec)(halves ^ (large | lift)) - f64_of_bits(large | lift);
}

INLINE struct lanes absorb(reduce_setup setup, struct lanes totals, pack elements, vec positions) {
    (void)positions;
    vec bits = pack_widen(pack_clamp(elements, setup.ceiling));
#if ELEMENT_BITS == 64
    f64_vec numbers = halves_to_f64(bits >> 32, setup.sign >> 32, 0x1p32) +
                      halves_to_f64(bits & UINT32_MAX, 0, 1);
    return merge(setup, totals, (struct lanes){bits, (vec)numbers});
#else
    f64_vec numbers = halves_to_f64(bits, setup.sign, 1);
    return merge(setup, totals, (struct lanes){(bits ^ setup.sign) - setup.sign, (vec)numbers});
#endif
}

/* A product that fits and is not zero has few factors but 1 and -1. Those multiply at their own
 * width, and if `strays` shows that there were no others, `stand_in` has the same product. */
#define SKIMS
struct skim {
    pack stand_in, strays;
};

INLINE struct skim empty_skim(void) {
    return (struct skim){pack_splat(1), pack_splat(0)};
}

INLINE struct skim skim_pack(reduce_setup setup, struct skim skim, pack elements) {
    elements = pack_clamp(elements, setup.ceiling);
    return (struct skim){skim.stand_in ^ elements ^ 1,
                         skim.strays | (elements + (element)(setup.sign ? 1 : -1))};
}

INLINE bool skim_holds(reduce_setup setup, struct skim skim) {
    return !vec_any((vec)(skim.strays & (element)(setup.sign ? ~2 : ~0)));
}

/* Only the parity of the signs matters, and each word's goes to its own lane. */
INLINE struct lanes total_of_skim(reduce_setup setup, struct skim skim) {
    vec signs = (vec)skim.stand_in;
    for (int bits = ELEMENT_BITS; bits < 64; bits *= 2)
        signs ^= signs << bits;
    struct lanes one = identity(setup);
    return (struct lanes){one.first - (signs >> 63 << 1), one.second | (signs & F64_SIGN)};
}

/* A wrapped product can be zero where the true one is not. */
#define STOPS_EARLY
INLINE bool is_decided(reduce_setup setup, struct lanes totals) {
    return vec_mask_equal(setup.mode ? totals.first : totals.second << 1, vec_splat(0)) != 0;
}

static bool results(const struct reducer *reducer, struct totals totals,
                    const struct row_batch *rows, void *restrict output) {
    memcpy(output, totals.first, rows->count * sizeof(u64));
    u64 near_limit = 0;
    for (size_t row = 0, count = mode_of(reducer) ? 0 : rows->count; row < count; row++)
        near_limit |= __builtin_fabs(((const double *)totals.second)[row]) > 0x1p62;
    return !near_limit;
}

static struct partial partial(const struct reducer *reducer, struct totals totals, size_t index,
                              size_t length) {
    (void)length;
    u64 wrapped = firsts(totals)[index];
    if (mode_of(reducer))
        return (struct partial){.value = wrapped};
    /* A NaN here is zero times an infinity, and fails every test as a zero does. */
    double rough = f64_of_bits(seconds(totals)[index]), size = __builtin_fabs(rough);
    u64 magnitude = rough < 0 ? 0 - wrapped : wrapped;
    /* Near 2^64, a magnitude that has wrapped is small. */
    bool too_large = size > 0x1.4p64 || (size > 0x1.8p63 && magnitude >> 63 == 0);
    u64 flags = (rough < 0 ? PRODUCT_NEGATIVE : 0) | (too_large ? PRODUCT_TOO_LARGE : 0);
    return (struct partial){magnitude, .extra = flags};
}

#define KERNEL_NAME SIMD_NAME(integer_product)
#include "simd/reduce/walks.h"
