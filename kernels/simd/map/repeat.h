/* Spreads the elements of an array that is broadcast along its last axis. */
#ifndef AKD_SIMD_REPEAT_H
#define AKD_SIMD_REPEAT_H

#include "simd/isa.h"

enum {
    /* It may write this much past the last copy: one vector. */
    REPEAT_SLACK_BYTES = 64
};

/* Writes `times` copies of each of `count` elements of 1, 2, 4 or 8 bytes. */
typedef void repeat_function(char *to, const char *from, i64 stride_bytes, i64 count, i64 times,
                             i64 size);

extern repeat_function SIMD_NAMES(repeat_any);

INLINE repeat_function *repeat_for(enum isa isa) {
    static repeat_function *const functions[ISA_COUNT] = SIMD_TABLES(repeat_any);
    return functions[isa];
}

#endif
