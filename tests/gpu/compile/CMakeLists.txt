# The vendors' compilers are not built with the sanitizers, and would only do the same work again.
if(AKD_SANITIZE)
  return()
endif()

add_executable(gpu-compile binaries.c main.c ../variants.c)
target_include_directories(gpu-compile PRIVATE ..)
target_link_libraries(gpu-compile PRIVATE akd_gpu akd_suite)

# CI has time for one chip of each vendor.
set(with_nvrtc NEEDS AKD_NVRTC ENVIRONMENT AKD_NVRTC=${AKD_NVRTC})
set(with_hiprtc NEEDS AKD_HIPRTC ENVIRONMENT AKD_HIPRTC=${AKD_HIPRTC})
akd_gpu_command(compile-sm_90 ${with_nvrtc} COMMAND gpu-compile sm_90)
akd_gpu_command(compile-sm_75 THOROUGH ${with_nvrtc} COMMAND gpu-compile sm_75)
akd_gpu_command(compile-gfx942 ${with_hiprtc} COMMAND gpu-compile gfx942)
akd_gpu_command(compile-gfx90a THOROUGH ${with_hiprtc} COMMAND gpu-compile gfx90a)
akd_gpu_command(compile-gfx1100 THOROUGH ${with_hiprtc} COMMAND gpu-compile gfx1100)
