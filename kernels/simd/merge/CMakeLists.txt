foreach(bits 32 64)
  akd_simd_kernel(merge ${bits} SOURCES merge.c DEFINES KEY_BITS=${bits})
endforeach()
akd_sorting_networks(merge.c)
