/* Where OpenBLAS may be when the system has none. */
#ifndef AKD_CPU_BLAS_SEARCH_H
#define AKD_CPU_BLAS_SEARCH_H

#include <stdbool.h>

#define BLAS_SONAME "libopenblas.so.0"

/* Offers `take` each path, until it gives true: the copies that NumPy brought to the environment
 * which akd is installed in, and then the one that this process has loaded. */
bool blas_search(bool (*take)(const char *path));

#endif
