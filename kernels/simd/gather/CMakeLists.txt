target_sources(akd_simd PRIVATE strided_copy.c)
akd_simd_kernel(gather any SOURCES gather.c DEFINES KEY_BITS=8)
