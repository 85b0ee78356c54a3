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

# CI has time for one chip of each vendor.
akd_gpu_command(compile-sm_90 ${with_nvrtc} COMMAND gpu-compile sm_90)
akd_gpu_command(compile-sm_75 THOROUGH ${with_nvrtc} COMMAND gpu-compile sm_75)
akd_gpu_command(compile-nvidia-opencl ${with_nvidia_opencl} COMMAND gpu-compile nvidia-opencl)
akd_gpu_command(compile-gfx942 ${with_hiprtc} COMMAND gpu-compile gfx942)
akd_gpu_command(compile-gfx90a THOROUGH ${with_hiprtc} COMMAND gpu-compile gfx90a)
akd_gpu_command(compile-gfx1100 THOROUGH ${with_hiprtc} COMMAND gpu-compile gfx1100)
