/* Where OpenBLAS may be when the system has none. */
#ifndef AKD_CPU_BLAS_SEARCH_H
#define AKD_CPU_BLAS_SEARCH_H

#include <stdbool.h>

#define BLAS_SONAME "libopenblas.so.0"

/* Offers `take` each path, until it gives true: the copies that NumPy brought to the environment
 * which akd is installed in, and then the one that this process has loaded. */
bool blas_search(bool (*take)(const char *path));

/* The same for the Fortran runtimes that a wheel has put beside the OpenBLAS at `path`, each before
 * those that need it. NumPy 1's OpenBLAS has no run path, so the loader would not find them. */
void blas_search_runtimes(const char *path, bool (*take)(const char *path));

#endif
