/* cuBLAS and hipBLAS, behind a driver's `load_blas` and `gemm`. They cost hundreds of megabytes, so
 * they are loaded only for a job that calls them. */
#ifndef AKD_GPU_VENDOR_BLAS_H
#define AKD_GPU_VENDOR_BLAS_H

#include <pthread.h>
#include <stdbool.h>

struct vendor_blas {
    pthread_mutex_t
        lock; /* held while it is loaded. The rest is constant once it `was_searched_for` */
    bool was_searched_for;
    const struct blas_release *release;
    void *handle; /* NULL if there is no library */
    void *stream; /* that the handle was last given */
    struct vendor_blas_calls {
        int (*create)(void **handle);
        int (*destroy)(void *handle);
        int (*set_stream)(void *handle, void *stream);
        int (*set_mode)(void *handle, int mode);
        int (*gemm)(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                    const void *a, int a_type, int lda, long long a_stride, const void *b,
                    int b_type, int ldb, long long b_stride, const void *beta, void *c, int c_type,
                    int ldc, long long c_stride, int batch, int compute_type, int algorithm);
    } calls;
};

void vendor_blas_close(struct vendor_blas *blas);

#endif
