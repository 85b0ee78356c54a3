# Nothing reads the floating-point flags or errno, and keeping them would leave branches in loops.
set(options -fno-trapping-math -fno-math-errno)

foreach(bits 32 64)
  akd_simd_kernel(select ${bits} SOURCES select.c DEFINES KEY_BITS=${bits} OPTIONS ${options})
endforeach()
akd_simd_kernel(statistics any SOURCES variance.c histogram.c DEFINES KEY_BITS=64
                OPTIONS ${options})
