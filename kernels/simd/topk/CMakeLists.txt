target_sources(akd_kernels PRIVATE bit_lists.c)

foreach(bits 8 16 32 64)
  akd_simd_kernel(topk ${bits} SOURCES topk.c DEFINES KEY_BITS=${bits})
endforeach()
