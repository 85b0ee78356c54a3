/* Merges two sorted runs of 32- or 64-bit elements. */
#ifndef AKD_SIMD_MERGE_H
#define AKD_SIMD_MERGE_H

#include "common/order.h"
#include "simd/isa.h"

struct sorted_run {
    const char *elements;
    i64 count;
};

/* Neither run has a NaN. Whatever they do hold, it reads only them and writes their total count. */
typedef void merge_function(void *output, struct sorted_run one, struct sorted_run other,
                            struct element_format format, bool descending);

extern merge_function SIMD_NAMES(merge_32), SIMD_NAMES(merge_64);

INLINE merge_function *merge_for(enum isa isa, i64 element_size) {
    static merge_function *const functions[][ISA_COUNT] = {SIMD_TABLES(merge_32),
                                                           SIMD_TABLES(merge_64)};
    return functions[element_size == sizeof(u64)][isa];
}

#endif
