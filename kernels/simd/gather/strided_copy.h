/* Copies an array of any rank between two layouts. */
#ifndef AKD_SIMD_STRIDED_COPY_H
#define AKD_SIMD_STRIDED_COPY_H

#include "common/types.h"

#define STRIDED_MAX_RANK 8

/* The strides are in bytes, of any sign. */
struct copy_axis {
    i64 length, to_stride, from_stride;
};

/* Items have `size` bytes, and any alignment. It is quickest if the last axis is the one along
 * which `to` is packed. It may read the bytes between items. */
void strided_copy(void *to, const void *from, const struct copy_axis *axes, int rank, i64 size);

#endif
