file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
add_library(akd_cpu STATIC ${sources})
target_link_libraries(akd_cpu PUBLIC akd_backend PRIVATE akd_simd ${CMAKE_DL_LIBS})

# blas.c holds this library's bytes, so there is no file with libgomp's soname to install.
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/matmul/serial_openmp/versions.map)
set(serial_openmp ${CMAKE_CURRENT_BINARY_DIR}/serial_openmp.so)
add_library(akd_serial_openmp MODULE matmul/serial_openmp/serial_openmp.c)
target_compile_options(akd_serial_openmp PRIVATE -fno-sanitize=all)
target_link_options(akd_serial_openmp PRIVATE -fno-sanitize=all -s LINKER:-soname,libgomp.so.1
                                              LINKER:--version-script=${versions})
set_target_properties(akd_serial_openmp PROPERTIES
  PREFIX "" OUTPUT_NAME serial_openmp LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>
  SKIP_BUILD_RPATH ON LINK_DEPENDS ${versions})
add_dependencies(akd_cpu akd_serial_openmp)
set_source_files_properties(matmul/blas.c PROPERTIES OBJECT_DEPENDS ${serial_openmp}
                            COMPILE_DEFINITIONS SERIAL_OPENMP="${serial_openmp}")
