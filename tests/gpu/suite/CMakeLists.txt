# add_suite(NAME DEVICE CASES MAX-LENGTH [akd_gpu_command's arguments])
# Some 400 cases reach nearly every variant, and compiling those is most of what a run costs.
function(add_suite name device cases length)
  akd_gpu_command(suite-${name} ${ARGN} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run
                  $<TARGET_FILE:backend-suite> ${device} ${cases} ${length})
endfunction()

if(AKD_SANITIZE)
  add_suite(sim-32-look-back sim:0 150 16384)
  add_suite(sim-64 sim:1 150 16384)
  add_suite(sim-32 sim:3 40 16384)
  add_suite(sim-64-look-back sim:4 40 16384)
  add_suite(cuda cuda 150 1024 ${on_cuda})
  add_suite(hip hip 150 1024 ${on_hip})
else()
  add_suite(sim-32-look-back sim:0 500 131072)
  add_suite(sim-64 sim:1 400 32768)
  add_suite(sim-32 sim:3 400 32768 THOROUGH)
  add_suite(sim-64-look-back sim:4 400 32768 THOROUGH)
  # These add only the driver to what sim has tested.
  add_suite(cuda cuda 200 8192 ${on_cuda})
  add_suite(hip hip 200 8192 ${on_hip})
  add_suite(cuda-long cuda 400 32768 THOROUGH ${on_cuda})
  add_suite(hip-long hip 400 16384 THOROUGH ${on_hip})
endif()
# Rows cut into pieces. The CPU stands in for a GPU, but for scans, whose carry only a GPU takes.
foreach(operation sort argsort topk reduce)
  akd_gpu_command(pieces-${operation} COMMAND backend-suite cpu --threads 3 --pieces 6000
                  --only op=${operation} --cases 3000 --max-length 30000)
endforeach()
foreach(model 0 1)
  akd_gpu_command(pieces-scan-${model} COMMAND backend-suite sim:${model} --threads 3 --pieces 140000
                  --only op=scan --cases 1000 --max-length 70000)
endforeach()

# A stand-in uses the kernels that its model of sim has compiled.
set_tests_properties(gpu-suite-cuda PROPERTIES DEPENDS gpu-suite-sim-32-look-back)
set_tests_properties(gpu-suite-hip PROPERTIES DEPENDS gpu-suite-sim-64)

# The rest would run the same kernels with no sanitizer watching them.
if(AKD_SANITIZE)
  return()
endif()

# PoCL takes a second to compile each kernel of each variant. So CI gives it only short
# cases in f32, which test-devices also runs.
akd_gpu_command(suite-pocl ${on_pocl}
                COMMAND backend-suite opencl --cases 500 --max-length 4096 --only " f32 ")
akd_gpu_command(suite-pocl-long THOROUGH ${on_pocl} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run
                $<TARGET_FILE:backend-suite> opencl 4000 65536 " f32 " "op=map " "op=sort u8 ")
set_tests_properties(gpu-suite-pocl PROPERTIES COST 100) # first: other tests use its kernels
akd_gpu_command(dialect-pocl ${on_pocl} AKD_TEST_DEVICES=opencl COMMAND test-gpu-dialect)
foreach(width 32 64)
  set(on_sub_groups ${on_new_pocl} AKD_OPENCL_WARP=${width})
  akd_gpu_command(dialect-pocl-${width} ${on_sub_groups} AKD_TEST_DEVICES=opencl
                  COMMAND test-gpu-dialect)
endforeach()

add_suite(pocl-all-types opencl 500 65536 THOROUGH ${on_pocl})
add_suite(pocl-32 opencl 400 32768 THOROUGH ${on_new_pocl} AKD_OPENCL_WARP=32)
add_suite(pocl-64 opencl 400 32768 THOROUGH ${on_new_pocl} AKD_OPENCL_WARP=64)
add_suite(intel opencl 400 32768 THOROUGH ${on_intel_opencl})
akd_gpu_command(dialect-intel THOROUGH ${on_intel_opencl} AKD_TEST_DEVICES=opencl
                COMMAND test-gpu-dialect)

add_executable(test-gpu-tiles coverage.c tiles.c)
target_link_libraries(test-gpu-tiles PRIVATE akd_gpu_rig)
akd_gpu_command(tiles THOROUGH COMMAND test-gpu-tiles)

add_executable(test-gpu-oclgrind coverage.c oclgrind.c races.c)
target_link_libraries(test-gpu-oclgrind PRIVATE akd_gpu_rig)
akd_gpu_command(oclgrind THOROUGH NEEDS AKD_OCLGRIND ENVIRONMENT OCL_ICD_VENDORS=${AKD_OCLGRIND}
                COMMAND test-gpu-oclgrind)
