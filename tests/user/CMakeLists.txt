akd_check_test(user SOURCES calls.c overruns.c rig.c trust.c workers.c LIBRARIES akd_raw_client)

akd_package_test(user-python)

# The same results through a real OpenCL compiler.
if(TARGET akd_python AND NOT AKD_SANITIZE)
  include(../gpu/tools.cmake)
  akd_gpu_command(user-opencl ${on_pocl} AKD_TEST_DEVICES=opencl AKD_BUILD_DIR=${PROJECT_BINARY_DIR}
                  PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1
                  COMMAND ${AKD_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_results.py)
endif()

# The vendors' compilers are not built with the sanitizers.
if(NOT AKD_SANITIZE)
  include(../gpu/tools.cmake)
  add_executable(user-compile compile.c)
  target_link_libraries(user-compile PRIVATE akd_user akd_vendor_compilers)
  set(features ${CMAKE_CURRENT_SOURCE_DIR}/kernels/features.c)
  akd_gpu_command(user-nvrtc ${with_nvrtc} COMMAND user-compile sm_90 ${features})
  akd_gpu_command(user-hiprtc ${with_hiprtc} COMMAND user-compile gfx90a ${features})
  akd_gpu_command(user-nvidia-opencl ${with_nvidia_opencl}
                  COMMAND user-compile nvidia-opencl ${features})
endif()
