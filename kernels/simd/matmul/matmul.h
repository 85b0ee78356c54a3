/* What a matrix product needs around BLAS. A sum is an f64 where the elements are, else an f32. */
#ifndef AKD_SIMD_MATMUL_H
#define AKD_SIMD_MATMUL_H

#include "simd/isa.h"

/* Results from sums: each adds up its `parts`, which lie `part_stride` apart, and beta times its
 * addend, if there is one. */
struct product_totals {
    const void *sums, *addend;
    void *results;
    i64 parts, part_stride;
    double beta;
    struct element_format format; /* of the addend and the results */
};

struct matmul_kernels {
    /* Copies elements that lie `stride` apart, as sums. */
    void (*widen)(struct element_format format, const void *from, i64 stride, i64 count, void *to);
    void (*total)(const struct product_totals *totals, i64 first, i64 end);
};

extern const struct matmul_kernels SIMD_NAMES(matmul_kernels_any);

#endif
