akd_add_private_sleef()
target_link_libraries(akd_kernels PRIVATE akd_sleef)

# Nothing reads errno or the exception flags, and minding them would keep the loops scalar.
akd_simd_kernel(map 64 SOURCES map.c DEFINES KEY_BITS=64
                OPTIONS -isystem$<TARGET_PROPERTY:akd_sleef,INTERFACE_INCLUDE_DIRECTORIES>
                        -fno-math-errno -fno-trapping-math)
foreach(bits 8 16 32)
  akd_simd_kernel(map ${bits} SOURCES short_lanes.c DEFINES KEY_BITS=${bits})
endforeach()
akd_simd_kernel(repeat any SOURCES repeat.c DEFINES KEY_BITS=64)
