add_executable(test-gpu-vendors vendors.c)
target_link_libraries(test-gpu-vendors PRIVATE akd_gpu_rig)
add_dependencies(test-gpu-vendors standins)

foreach(driver cuda hip)
  akd_gpu_command(driver-${driver} ${on_${driver}} AKD_TEST_DRIVER=${driver} COMMAND test-gpu-vendors)
  akd_gpu_command(dialect-${driver} ${on_${driver}} AKD_TEST_DEVICES=${driver} COMMAND test-gpu-dialect)
endforeach()
akd_gpu_command(driver-hip-debian ${on_hip} LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin/hip-debian
                STANDIN_VERSION=50731921 AKD_TEST_DRIVER=hip CK_RUN_CASE=any_thread_may_use_the_card
                COMMAND test-gpu-vendors)

add_executable(test-gpu-libraries libraries.c)
target_link_libraries(test-gpu-libraries PRIVATE akd_gpu_rig)
target_compile_definitions(test-gpu-libraries PRIVATE
                           STANDIN_NVRTC="${PROJECT_BINARY_DIR}/standin/cuda/libnvrtc.so.13")
add_dependencies(test-gpu-libraries standins)
akd_gpu_command(libraries NEEDS AKD_CUDA_HEADERS AKD_NVRTC_HEADERS COMMAND test-gpu-libraries)
