function(sample_kernel type bits fraction_bits)
  # Without traps to keep in order, the compiler makes vectors of the weights' clamps.
  akd_simd_kernel(sample ${type} SOURCES sample.c OPTIONS -fno-trapping-math
                  DEFINES LOGIT_BITS=${bits} LOGIT_FRACTION_BITS=${fraction_bits})
endfunction()

sample_kernel(f16 16 10)
sample_kernel(bf16 16 7)
sample_kernel(f32 32 23)
sample_kernel(f64 64 52)
