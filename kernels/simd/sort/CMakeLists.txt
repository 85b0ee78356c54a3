target_sources(akd_simd PRIVATE classifier.c pivots.c)
target_link_libraries(akd_simd PRIVATE m)

akd_simd_kernel(moves any SOURCES moves.c DEFINES KEY_BITS=8)
foreach(bits 32 64)
  akd_simd_kernel(interpolation ${bits} SOURCES interpolation.c DEFINES KEY_BITS=${bits})
endforeach()
foreach(bits 16 32 64)
  akd_simd_kernel(network ${bits} SOURCES network.c DEFINES KEY_BITS=${bits})
endforeach()
foreach(bits 8 16 32 64)
  akd_simd_kernel(sort ${bits} SOURCES scatter.c keys.c leaf.c DEFINES KEY_BITS=${bits})
endforeach()

# The networks only stay in registers if their loops unroll, which these checks prevent. Their
# loads and stores are still checked.
if(AKD_SANITIZE)
  set_source_files_properties(network.c interpolation.c PROPERTIES COMPILE_OPTIONS
                              "-O3;-fno-sanitize=undefined;-fno-sanitize-address-use-after-scope")
endif()
