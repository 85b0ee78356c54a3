# The vendors' compilers are not built with the sanitizers, and would only do the same work again.
if(AKD_SANITIZE)
  return()
endif()

add_library(akd_vendor_compilers STATIC compilers.c)
target_include_directories(akd_vendor_compilers PUBLIC .)
target_include_directories(akd_vendor_compilers SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(akd_vendor_compilers PUBLIC akd_gpu)

add_executable(gpu-compile binaries.c main.c ../variants.c)
target_include_directories(gpu-compile PRIVATE ..)
target_link_libraries(gpu-compile PRIVATE akd_vendor_compilers akd_suite)

# CI has time for one variant of each file on each compiler.
akd_gpu_command(compile-few-sm_90 ${with_nvrtc} COMMAND gpu-compile sm_90 --few)
akd_gpu_command(compile-few-gfx942 ${with_hiprtc} COMMAND gpu-compile gfx942 --few)
akd_gpu_command(compile-few-nvidia-opencl ${with_nvidia_opencl} COMMAND gpu-compile nvidia-opencl --few)

akd_gpu_command(compile-sm_90 THOROUGH ${with_nvrtc} COMMAND gpu-compile sm_90)
akd_gpu_command(compile-sm_75 THOROUGH ${with_nvrtc} COMMAND gpu-compile sm_75)
akd_gpu_command(compile-nvidia-opencl THOROUGH ${with_nvidia_opencl} COMMAND gpu-compile nvidia-opencl)
foreach(chip gfx942 gfx90a gfx1100)
  akd_gpu_command(compile-${chip} THOROUGH ${with_hiprtc} COMMAND gpu-compile ${chip})
endforeach()
