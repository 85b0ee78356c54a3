/* The stand-in libcublas. It fetches the operands through the stand-in libcuda, and multiplies on
 * the host as cuBLAS's manual says. Like an sm_75, it has no bf16. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
#include <cublas_api.h>
#pragma GCC visibility pop

#include "common/float_bits.h"
#include "reference/number.h"
#include "standin.h"

struct cublasContext {
    CUstream stream;
    cublasMath_t mode;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    standin_log("blas");
    /* Opening a FIFO waits for its writer, and reading it for that to close. */
    FILE *gate = fopen(standin_text("STANDIN_BLAS_GATE", ""), "re");
    if (gate) {
        fgetc(gate);
        fclose(gate);
    }
    *handle = calloc(1, sizeof **handle);
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    handle->mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

/* A batch of matrices in columns, and the host's copy of all that it spans. */
struct blas_matrix {
    const void *address;
    cudaDataType given_type;
    cublasOperation_t form;
    int64_t rows, columns; /* once the form is applied */
    int64_t pitch, stride;
    akd_type type;
    void *copy;
    size_t bytes;
};

static void fetch(cublasHandle_t handle, struct blas_matrix *operand, int batch) {
    bool plain = operand->form == CUBLAS_OP_N;
    int64_t height = plain ? operand->rows : operand->columns;
    int64_t width = plain ? operand->columns : operand->rows;
    standin_require(plain || operand->form == CUBLAS_OP_T, "a form must be known");
    standin_require(operand->pitch >= height, "a leading dimension must hold a column");
    operand->type = operand->given_type == CUDA_R_16F   ? AKD_F16
                    : operand->given_type == CUDA_R_32F ? AKD_F32
                                                        : AKD_F64;
    standin_require(operand->type != AKD_F64 || operand->given_type == CUDA_R_64F,
                    "a type must be known");
    int64_t span = (batch - 1) * operand->stride + (width - 1) * operand->pitch + height;
    operand->bytes = (size_t)(span * type_size(operand->type));
    standin_require(!cuMemHostAlloc(&operand->copy, operand->bytes, 0) &&
                        !cuMemcpyDtoHAsync(operand->copy, (uintptr_t)operand->address,
                                           operand->bytes, handle->stream),
                    "an operand must be on the card");
}

static void await(cublasHandle_t handle) {
    CUevent event;
    standin_require(!cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) &&
                        !cuEventRecord(event, handle->stream),
                    "the card must work");
    while (cuEventQuery(event) == CUDA_ERROR_NOT_READY)
        continue;
    cuEventDestroy(event);
}

static int64_t place_of(const struct blas_matrix *operand, int matrix, int64_t row,
                        int64_t column) {
    return matrix * operand->stride + (operand->form == CUBLAS_OP_N
                                           ? column * operand->pitch + row
                                           : row * operand->pitch + column);
}

static double value_of(const void *array, int64_t place, akd_type type) {
    return float_widen(element_load(array, place, type), type_format(type));
}

static void multiply(const struct blas_matrix operands[3], int matrix, double alpha, double beta) {
    const struct blas_matrix *first = operands, *second = operands + 1, *sums = operands + 2;
    for (int64_t cell = 0; cell < sums->rows * sums->columns; cell++) {
        int64_t row = cell % sums->rows, column = cell / sums->rows;
        int64_t place = place_of(sums, matrix, row, column);
        double sum = 0;
        for (int64_t at = 0; at < first->columns; at++)
            sum += value_of(first->copy, place_of(first, matrix, row, at), first->type) *
                   value_of(second->copy, place_of(second, matrix, at, column), second->type);
        sum = alpha * sum + (beta != 0 ? beta * value_of(sums->copy, place, sums->type) : 0);
        element_store(sums->copy, place, sums->type, bits_of_number(sum, sums->type));
    }
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    if (Atype == CUDA_R_16BF)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    standin_log("multiply");
    standin_require(computeType == (Atype == CUDA_R_64F   ? CUBLAS_COMPUTE_64F_PEDANTIC
                                    : Atype == CUDA_R_32F ? CUBLAS_COMPUTE_32F_PEDANTIC
                                                          : CUBLAS_COMPUTE_32F) &&
                        handle->mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION &&
                        algo == CUBLAS_GEMM_DEFAULT,
                    "a product must keep its precision");
    struct blas_matrix operands[] = {{A, Atype, transa, m, k, lda, strideA, 0, NULL, 0},
                                     {B, Btype, transb, k, n, ldb, strideB, 0, NULL, 0},
                                     {C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC, 0, NULL, 0}};
    for (int at = 0; at < 3; at++)
        fetch(handle, &operands[at], batchCount);
    await(handle);
    akd_type scale = Atype == CUDA_R_64F ? AKD_F64 : AKD_F32;
    for (int matrix = 0; matrix < batchCount; matrix++)
        multiply(operands, matrix, value_of(alpha, 0, scale), value_of(beta, 0, scale));
    cuMemcpyHtoDAsync((uintptr_t)C, operands[2].copy, operands[2].bytes, handle->stream);
    await(handle);
    for (int at = 0; at < 3; at++)
        cuMemFreeHost(operands[at].copy);
    return CUBLAS_STATUS_SUCCESS;
}
