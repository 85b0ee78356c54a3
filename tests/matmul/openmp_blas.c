/* A stand-in for an OpenMP build of OpenBLAS, which uses its runtime as that does: it asks for the
 * count of threads as it loads and at each call, and links to more than it calls. */
#include <omp.h>
#include <stdlib.h>

static int threads;

__attribute__((constructor)) static void start(void) {
    threads = omp_get_max_threads();
}

int openblas_get_parallel(void) {
    return 2;
}

/* For factors in C order, with no addend. */
void cblas_dgemm(int order, int left_form, int right_form, int rows, int columns, int depth,
                 double alpha, const double *left, int left_pitch, const double *right,
                 int right_pitch, double beta, double *sums, int pitch) {
    (void)order, (void)left_form, (void)right_form, (void)beta;
    if (threads > 1 || omp_get_max_threads() > 1 || omp_in_parallel()) {
#pragma omp parallel
        abort();
    }
    for (int cell = 0; cell < rows * columns; cell++) {
        int row = cell / columns, column = cell % columns;
        double sum = 0;
        for (int at = 0; at < depth; at++)
            sum += left[row * left_pitch + at] * right[at * right_pitch + column];
        sums[row * pitch + column] = alpha * sum;
    }
}

/* The test calls none of these. */
void cblas_sgemm(void) {
    abort();
}
void cblas_sgemv(void) __attribute__((alias("cblas_sgemm")));
void cblas_dgemv(void) __attribute__((alias("cblas_sgemm")));
