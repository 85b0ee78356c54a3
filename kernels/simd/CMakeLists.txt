# What is compiled for each instruction set is most of akd's bytes, so akd and libakd share one copy.
# It is one file, since a wheel has no links.
add_library(akd_kernels SHARED)
target_link_libraries(akd_kernels PRIVATE akd_kernel_headers m)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(akd_kernels PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions)
set_target_properties(akd_kernels PROPERTIES OUTPUT_NAME akd-kernels SUFFIX .so.0
                      INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON LINK_DEPENDS ${exports})

# The kernels, and the plain code that calls them.
add_library(akd_simd STATIC isa.c)
target_link_libraries(akd_simd PUBLIC akd_kernel_headers akd_kernels)

set(isas baseline)
if(AKD_AVX AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(akd_kernel_headers INTERFACE SIMD_HAS_AVX)
  list(APPEND isas avx2 avx512)
  set(avx2_flags -march=x86-64-v3)
  set(avx512_flags -march=x86-64-v4 -mprefer-vector-width=512)
  # Otherwise GCC copies a struct of AVX2 vectors 16 bytes at a time, through memory.
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-mmove-max=256 AKD_HAS_MOVE_MAX)
  if(AKD_HAS_MOVE_MAX)
    list(APPEND avx2_flags -mmove-max=256 -mstore-max=256)
  endif()
endif()

# akd_simd_kernel(NAME VARIANT SOURCES file... [DEFINES name=value...] [OPTIONS flag...])
# Compiles the sources once for each instruction set, with SIMD_VARIANT and SIMD_ISA defined.
function(akd_simd_kernel name variant)
  cmake_parse_arguments(PARSE_ARGV 2 kernel "" "" "SOURCES;DEFINES;OPTIONS")
  foreach(isa IN LISTS isas)
    set(target akd_${name}_${variant}_${isa})
    add_library(${target} OBJECT ${kernel_SOURCES})
    target_link_libraries(${target} PRIVATE akd_kernel_headers)
    target_compile_definitions(${target} PRIVATE SIMD_VARIANT=${variant} SIMD_ISA=akd_${isa}
                                                 ${kernel_DEFINES})
    target_compile_options(${target} PRIVATE -fno-semantic-interposition ${${isa}_flags}
                                             ${kernel_OPTIONS})
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET default)
    target_sources(akd_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

# akd_sorting_networks(file...): networks only stay in registers if their loops unroll, which these
# checks prevent. Their loads and stores are still checked.
function(akd_sorting_networks)
  if(AKD_SANITIZE)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS
                                "-O3;-fno-sanitize=undefined;-fno-sanitize-address-use-after-scope")
  endif()
endfunction()

akd_add_subdirectories()
