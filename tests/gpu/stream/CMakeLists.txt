add_executable(test-gpu-stream calls.c caller.c)
target_link_libraries(test-gpu-stream PRIVATE akd::akd akd_test_main ${CMAKE_DL_LIBS})
add_dependencies(test-gpu-stream standins)

foreach(driver cuda hip)
  akd_gpu_command(stream-${driver} ${on_${driver}} AKD_TEST_DRIVER=${driver} COMMAND test-gpu-stream)
  set_tests_properties(gpu-stream-${driver} PROPERTIES DEPENDS gpu-suite-${driver}) # for its kernels
endforeach()
# The caller brings a runtime of its own, which akd must use although the loader finds a newer one.
akd_gpu_command(stream-hip-debian ${on_hip}
                AKD_TEST_LIBRARY=${PROJECT_BINARY_DIR}/standin/hip-debian/libamdhip64.so.5
                STANDIN_VERSION=50731921 AKD_TEST_DRIVER=hip
                CK_RUN_CASE=memory_that_is_not_the_cards_is_refused_and_nothing_is_launched
                COMMAND test-gpu-stream)

if(TARGET akd_python AND NOT AKD_SANITIZE)
  foreach(driver cuda hip)
    akd_gpu_command(stream-python-${driver} ${on_${driver}} AKD_TEST_DRIVER=${driver}
                    AKD_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1
                    PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR}
                    COMMAND ${AKD_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(gpu-stream-python-${driver} PROPERTIES DEPENDS gpu-suite-${driver})
  endforeach()
endif()
