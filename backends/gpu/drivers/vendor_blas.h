/* cuBLAS and hipBLAS, behind a driver's `load_blas` and `gemm`. They cost hundreds of megabytes, so
 * they are loaded only for a job that calls them. */
#ifndef AKD_GPU_VENDOR_BLAS_H
#define AKD_GPU_VENDOR_BLAS_H

#include <pthread.h>
#include <stdbool.h>

struct vendor_blas {
    pthread_mutex_t lock; /* held while it is loaded. The rest is constant once it `was_sought` */
    bool was_sought;
    const struct blas_edition *edition;
    void *handle; /* NULL if there is no library */
    struct vendor_blas_calls {
        int (*create)(void **handle);
        int (*destroy)(void *handle);
        int (*set_stream)(void *handle, void *stream);
        int (*restrict_sums)(void *handle, int mode);
        int (*multiply)(void *handle, int first_form, int second_form, int rows, int columns,
                        int depth, const void *alpha, const void *first, int first_type,
                        int first_pitch, long long first_stride, const void *second,
                        int second_type, int second_pitch, long long second_stride,
                        const void *beta, void *sums, int sum_type, int pitch, long long stride,
                        int batch, int arithmetic, int algorithm);
    } calls;
};

void vendor_blas_close(struct vendor_blas *blas);

#endif
