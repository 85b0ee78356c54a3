/* A logit of the float format that LOGIT_BITS and LOGIT_FRACTION_BITS give. */
#ifndef AKD_COMMON_LOGIT_H
#define AKD_COMMON_LOGIT_H

#include "common/float_bits.h"
#include "common/sample.h"

/* Holds a logit's bits, or its key. */
typedef PASTE(u, LOGIT_BITS) logit;

#define LOGIT_SIGN ((logit)((logit)1 << (LOGIT_BITS - 1)))
#define LOGIT_INFINITY ((logit)(LOGIT_SIGN - ((logit)1 << LOGIT_FRACTION_BITS)))

/* It rises with the logit, and the zeros tie. NaN and -inf, which are never drawn, have 0. */
INLINE logit logit_key(logit bits) {
    logit size = bits & (logit)(LOGIT_SIGN - 1);
    logit key = (logit)(bits & LOGIT_SIGN ? LOGIT_INFINITY - size : LOGIT_INFINITY + size);
    /* With a choice in place of the mask, GCC makes no vectors of a search for the best. */
    return key & (logit) - (logit)(size <= LOGIT_INFINITY);
}

INLINE logit logit_of_key(logit key) {
    return (logit)(key < LOGIT_INFINITY ? LOGIT_SIGN | (LOGIT_INFINITY - key)
                                        : key - LOGIT_INFINITY);
}

#if LOGIT_BITS == 64
#define logit_value f64_of_bits
#elif LOGIT_FRACTION_BITS != 10
#define logit_value(bits) f32_of_bits((u32)(bits) << (32 - LOGIT_BITS))
#elif defined(AKD_DIALECT)
#define logit_value f32_of_f16_bits
#else
/* The fields move into an f32's, and a multiplication corrects the bias. */
INLINE float logit_value(logit bits) {
    u32 size = bits & 0x7fffU, special = size >= LOGIT_INFINITY ? 0x7f800000 : 0;
    return f32_of_bits((u32)(bits & LOGIT_SIGN) << 16 | special | size << 13) * 0x1p112F;
}
#endif

INLINE u64 logit_weight(logit bits, logit best_bits, float scale, bool is_kept) {
    return sample_weight((float)(logit_value(bits) - logit_value(best_bits)) * scale, is_kept);
}

/* The tokens that come before a place in the order of falling logits, in which ties go by index:
 * those whose key is higher, or is the same with an index below `end`. */
struct token_cut {
    logit key;
    u32 end;
};

INLINE struct token_cut cut_at(logit key, u32 end) {
    struct token_cut cut;
    cut.key = key;
    cut.end = end;
    return cut;
}

INLINE bool cut_keeps(struct token_cut cut, logit key, u32 index) {
    return key > cut.key || (key == cut.key && index < cut.end);
}

#endif
