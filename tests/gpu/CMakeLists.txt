include(tools.cmake)

add_library(akd_gpu_rig STATIC increment.c rig.c variants.c)
target_include_directories(akd_gpu_rig PUBLIC .)
target_link_libraries(akd_gpu_rig PUBLIC akd_gpu akd_suite akd_test_main)
akd_embed(akd_gpu_rig test_kernel_files ${CMAKE_CURRENT_SOURCE_DIR}/kernels *.c)

# akd_gpu_test(NAME file...): a Check program on the GPU back end, with rig.h.
function(akd_gpu_test name)
  akd_check_test(gpu-${name} SOURCES ${ARGN} LIBRARIES akd_gpu_rig)
endfunction()

akd_gpu_test(cache cache.c)
akd_gpu_test(dialect dialect.c)
akd_gpu_test(long-sort long_sort.c)
akd_gpu_test(offers offers.c)
target_link_libraries(test-gpu-offers PRIVATE akd_wire)
akd_gpu_test(programs programs.c)
akd_gpu_test(scratch scratch.c)
akd_gpu_test(tune tune.c)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
