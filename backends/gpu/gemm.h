/* A call of BLAS's strided, batched GEMM: result = alpha × op(A) × op(B) + beta × addend, for each
 * matrix of a batch. Matrices are column-major, as in BLAS. */
#ifndef AKD_GPU_GEMM_H
#define AKD_GPU_GEMM_H

#include <stdbool.h>
#include <stdint.h>

#include "element_types.h"

enum gemm_operand {
    GEMM_A,
    GEMM_B,
    GEMM_ADDEND, /* laid out as the result is; null if beta is 0 */
    GEMM_RESULT, /* contiguous */
    GEMM_OPERANDS
};

struct gemm_factor {
    bool is_transposed;
    int leading_dimension;
    int64_t stride; /* elements from one matrix to the next */
};

/* op(A) is m × k, and op(B) is k × n. Sums are f64 for f64 factors, and otherwise f32. */
struct gemm {
    int batch, m, n, k;
    akd_type factor_type, result_type;
    struct gemm_factor a, b;
    double alpha, beta;
};

#endif
