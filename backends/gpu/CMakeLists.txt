include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c */*.c)
list(FILTER sources EXCLUDE REGEX "^(drivers/|stream/library.c)")
add_library(akd_gpu STATIC ${sources})
target_link_libraries(akd_gpu PUBLIC akd_gpu_drivers PRIVATE akd_suite)
akd_embed(akd_gpu kernel_files ${PROJECT_SOURCE_DIR}/kernels common/*.[ch] device/*.[ch])

# What libakd opens for arrays that are on a GPU already. It is one file, since a wheel has no links.
add_library(akd_gpu_library SHARED stream/library.c)
target_compile_definitions(akd_gpu_library PRIVATE AKD_VERSION="${PROJECT_VERSION}")
target_link_libraries(akd_gpu_library PRIVATE akd_gpu)
target_link_options(akd_gpu_library PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
set_target_properties(akd_gpu_library PROPERTIES OUTPUT_NAME akd-gpu SUFFIX .so.0
                      INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

add_subdirectory(drivers)
