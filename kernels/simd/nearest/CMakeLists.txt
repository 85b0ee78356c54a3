foreach(bits 32 64)
  akd_simd_kernel(nearest ${bits} SOURCES nearest.c DEFINES KEY_BITS=32 REAL_BITS=${bits}
                  OPTIONS -fno-math-errno)
endforeach()
