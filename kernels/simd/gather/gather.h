/* Packs what lies apart: elements at a fixed distance, or slices at listed places. */
#ifndef AKD_SIMD_GATHER_H
#define AKD_SIMD_GATHER_H

#include "simd/isa.h"

/* Copies `count` elements of 1, 2, 4 or 8 bytes, or adjacent ones of any size. The stride has any
 * sign, and the elements any alignment. It may read the bytes between them, but none before the
 * lowest or after the highest. */
typedef void gather_function(void *to, const void *from, i64 stride_bytes, i64 count, i64 size);

extern gather_function SIMD_NAMES(gather_any);

INLINE gather_function *gather_for(enum isa isa) {
    static gather_function *const functions[ISA_COUNT] = SIMD_TABLES(gather_any);
    return functions[isa];
}

/* Copies `count` slices of `bytes` each, which is not 0. Slice i starts at element places[i]. */
typedef void slice_gather_function(char *to, const char *from, const i64 *places, i64 count,
                                   i64 element_size, i64 bytes);

extern slice_gather_function SIMD_NAMES(gather_slices_any);

INLINE slice_gather_function *slice_gather_for(enum isa isa) {
    static slice_gather_function *const functions[ISA_COUNT] = SIMD_TABLES(gather_slices_any);
    return functions[isa];
}

/* In a kernel file: the one for its own instruction set. */
#define SIMD_GATHER PASTE(gather_any_, SIMD_ISA)

#endif
