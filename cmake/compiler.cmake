# How all of akd's own code is compiled.

# The kernels use __builtin_shufflevector.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "akd needs GCC 12 or later, and ${CMAKE_C_COMPILER} is GCC "
                      "${CMAKE_C_COMPILER_VERSION}: set CC to a newer one, such as gcc-12")
endif()

# A project that fetches akd and names no build type still wants fast kernels.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O3)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the installed tree's shape, so the programs find each other in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/${lib_from_bin})

add_compile_definitions(_GNU_SOURCE)
# A fused multiply-add rounds differently, and every device must give the same bits.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wconversion -Wshadow)
if(AKD_WERROR)
  add_compile_options(-Werror)
endif()
if(AKD_SANITIZE)
  add_compile_options(-fsanitize=${AKD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${AKD_SANITIZE})
endif()
# It does not follow the rings' fences, which order memory between processes and not threads.
if(AKD_SANITIZE STREQUAL thread AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-tsan)
endif()

# For code that every job runs once. GCC clears and copies a struct of a few hundred bytes with
# `rep`, which takes 10 ns to start.
function(akd_quicken_small_calls)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    foreach(target IN LISTS ARGN)
      target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
    endforeach()
  endif()
endfunction()
