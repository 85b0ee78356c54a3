akd_simd_kernel(digits any SOURCES digits.c)
