/* Packs several numbers of each row into one key, as the digits of a mixed-radix number.
 *
 * An element's *code* is an i64 that orders as it does. Its *digit* is the code's distance from one
 * end of the range of all the codes. A row may be marked as missing, with a byte of 1. */
#ifndef AKD_SIMD_DIGITS_H
#define AKD_SIMD_DIGITS_H

#include "simd/isa.h"

struct code_range {
    i64 least, greatest;
    u64 ones, zeros; /* the bits that are so in some code */
    bool has_missing;
};

#define EMPTY_CODE_RANGE ((struct code_range){.least = INT64_MAX, .greatest = INT64_MIN})

/* A digit is `((code ^ flip) - base >> shift) + bias`, or `missing`; less its last `dropped` bits.
 */
struct digit_rule {
    u64 flip, base, bias, missing;
    u32 shift, dropped;
};

/* In these, `missing` is NULL if no row is, and elements have any alignment. */
struct digit_kernels {
    /* An integer's code is its value, less 2^63 for a u64. The zeros have one code. Marks each NaN
     * in `missing`, which must be there, and says whether there was one. */
    bool (*encode)(i64 *codes, u8 *missing, const void *elements, i64 count,
                   struct element_format format);
    /* Widens the range to hold them. */
    void (*measure)(struct code_range *range, const i64 *codes, const u8 *missing, i64 count);
    /* Multiplies each key by the radix, which is 0 for a first digit, and adds its digit. */
    void (*append)(u64 *keys, u64 radix, const i64 *codes, const u8 *missing, i64 count,
                   const struct digit_rule *rule);
    /* Stores the low `size` bytes of each key. */
    void (*narrow)(void *to, const u64 *keys, i64 count, i64 size);
    /* Overwrites the missing ones, of `size` bytes each, with the low bytes of `filler`. */
    void (*fill)(void *elements, const u8 *missing, i64 count, i64 size, u64 filler);
};

extern const struct digit_kernels SIMD_NAMES(digits_any);

INLINE const struct digit_kernels *digit_kernels_for(enum isa isa) {
    static const struct digit_kernels *const tables[ISA_COUNT] = SIMD_TABLES(digits_any);
    return tables[isa];
}

#endif
