# Khronos's headers alone: the library is opened at run time, like every vendor's.
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

add_library(akd_gpu_drivers STATIC
  library.c cuda.c cuda_like.c cuda_like_borrowed.c cuda_like_devices.c hip.c rtc.c opencl.c
  opencl_devices.c fiber.c sim.c sim_compiler.c sim_machine.c sim_memory.c vendor_blas.c)
target_include_directories(akd_gpu_drivers SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(akd_gpu_drivers PUBLIC akd_backend ${CMAKE_DL_LIBS})

string(FIND "${AKD_SANITIZE}" address address_at)
if(address_at GREATER_EQUAL 0)
  # A kernel shares this process's sanitizer runtime, so it needs the very same compiler.
  target_compile_definitions(akd_gpu_drivers PRIVATE
    SIM_ADDRESS_SANITIZER SIM_COMPILER="${CMAKE_C_COMPILER}")
elseif(CMAKE_C_COMPILER_ID MATCHES Clang)
  target_compile_definitions(akd_gpu_drivers PRIVATE SIM_COMPILER="clang")
else()
  target_compile_definitions(akd_gpu_drivers PRIVATE SIM_COMPILER="gcc")
endif()
