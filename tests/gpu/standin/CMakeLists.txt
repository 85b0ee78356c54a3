add_library(akd_standin STATIC card.c compiler.c settings.c streams.c)
target_link_libraries(akd_standin PUBLIC akd_gpu)

# Builds BUILD/standin/DRIVER/libNAME.so.VERSION from sources, on the headers in a folder.
function(add_standin driver name version source headers)
  set(target standin_${driver}_${name})
  add_library(${target} SHARED ${source})
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__)
  # A front returns the shared code's ints as its vendor's enum.
  target_compile_options(${target} PRIVATE -Wno-sign-conversion)
  target_link_libraries(${target} PRIVATE akd_standin)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/${driver})
  add_dependencies(standins ${target})
endfunction()

add_custom_target(standins)
if(AKD_CUDA_HEADERS AND AKD_NVRTC_HEADERS)
  add_standin(cuda cuda 1 cuda.c ${AKD_CUDA_HEADERS})
  add_standin(cuda nvrtc 13 nvrtc.c ${AKD_NVRTC_HEADERS})
  if(AKD_CUBLAS_HEADERS)
    add_standin(cuda cublas 13 cublas.c ${AKD_CUBLAS_HEADERS})
    target_link_libraries(standin_cuda_cublas PRIVATE standin_cuda_cuda)
  endif()
endif()
if(AKD_HIP_HEADERS)
  add_standin(hip amdhip64 7 hip.c ${AKD_HIP_HEADERS})
  add_standin(hip hiprtc 7 hiprtc.c ${AKD_HIP_HEADERS})
  # As Debian builds ROCm 5.7.
  add_standin(hip-debian amdhip64 5 "hip.c;hiprtc.c" ${AKD_HIP_HEADERS})
endif()
