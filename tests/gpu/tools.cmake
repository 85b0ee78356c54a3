# The tools that scripts/install-gpu-tools fetches, and how a test is skipped without them.

set(cuda_roots ${AKD_DEV_CACHE}/cuda/nvidia/cu13 /usr/local/cuda)
find_path(AKD_CUDA_HEADERS cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(AKD_NVRTC_HEADERS nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(AKD_CUBLAS_HEADERS cublas_api.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_library(AKD_NVRTC libnvrtc.so.13 HINTS ${cuda_roots} PATH_SUFFIXES lib lib64)
find_library(AKD_HIPRTC NAMES libhiprtc.so.6 hiprtc HINTS ${AKD_DEV_CACHE}/hip/lib /opt/rocm/lib)
find_path(AKD_NEW_POCL pocl.icd PATHS ${AKD_DEV_CACHE}/pocl/etc/OpenCL/vendors NO_DEFAULT_PATH)
find_file(AKD_NVIDIA_OPENCL libnvidia-nvvm.so.4 PATHS ${AKD_DEV_CACHE}/nvidia-opencl/cuda-compat
          NO_DEFAULT_PATH)
find_path(AKD_INTEL_OPENCL intel-ocl-cpu.icd PATHS ${AKD_DEV_CACHE}/intel-opencl/etc/OpenCL/vendors
          NO_DEFAULT_PATH)
find_file(AKD_POCL pocl.icd PATHS /etc/OpenCL/vendors NO_DEFAULT_PATH)
find_file(AKD_OCLGRIND liboclgrind-rt-icd.so PATHS /usr/lib /usr/lib64 /usr/local/lib
          PATH_SUFFIXES oclgrind)

# ROCm 6 renamed the layout of a card's properties that the driver reads.
find_path(AKD_HIP_HEADERS hip/hip_version.h HINTS ${AKD_DEV_CACHE}/hip-headers/usr/include)
if(AKD_HIP_HEADERS)
  file(STRINGS ${AKD_HIP_HEADERS}/hip/hip_version.h rocm_5 REGEX "HIP_VERSION_MAJOR 5$")
  if(NOT rocm_5)
    set(AKD_HIP_HEADERS AKD_HIP_HEADERS-NOTFOUND)
  endif()
endif()

set(AKD_CUDA_HEADERS_NAME "cuda.h")
set(AKD_NVRTC_HEADERS_NAME "nvrtc.h")
set(AKD_CUBLAS_HEADERS_NAME "cublas_api.h, from the CUDA toolkit")
set(AKD_NVRTC_NAME "NVRTC 13")
set(AKD_HIPRTC_NAME "conda-forge's hiprtc, and so micromamba")
set(AKD_HIP_HEADERS_NAME "ROCm 5's headers")
set(AKD_NEW_POCL_NAME "conda-forge's pocl-cpu, and so micromamba")
set(AKD_NVIDIA_OPENCL_NAME "conda-forge's cuda-compat-impl, and so micromamba")
set(AKD_INTEL_OPENCL_NAME "conda-forge's intel-opencl-rt, and so micromamba")
set(AKD_POCL_NAME "pocl-opencl-icd")
set(AKD_OCLGRIND_NAME "Oclgrind")

# akd_gpu_command(NAME [THOROUGH] [NEEDS tool...] [ENVIRONMENT name=value...] COMMAND word...): an
# akd_test that is skipped without its tools, each of which is one of the variables above.
function(akd_gpu_command name)
  cmake_parse_arguments(PARSE_ARGV 1 test "THOROUGH" "" "NEEDS;ENVIRONMENT;COMMAND")
  if(test_THOROUGH)
    set(only THOROUGH)
  endif()
  foreach(tool IN LISTS test_NEEDS)
    if(NOT ${tool})
      akd_skipped_test(gpu-${name} "${${tool}_NAME}" ${only})
      return()
    endif()
  endforeach()
  akd_test(gpu-${name} ${only} ENVIRONMENT ${test_ENVIRONMENT} COMMAND ${test_COMMAND})
endfunction()

# Arguments to akd_gpu_command that put a device or a compiler within a test's reach. More of the
# environment may follow each.
set(on_cuda NEEDS AKD_CUDA_HEADERS AKD_NVRTC_HEADERS
    ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin/cuda)
set(on_hip NEEDS AKD_HIP_HEADERS ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin/hip)
set(on_pocl NEEDS AKD_POCL ENVIRONMENT OCL_ICD_VENDORS=${AKD_POCL})
set(on_new_pocl NEEDS AKD_NEW_POCL ENVIRONMENT OCL_ICD_VENDORS=${AKD_NEW_POCL})
set(on_intel_opencl NEEDS AKD_INTEL_OPENCL ENVIRONMENT OCL_ICD_VENDORS=${AKD_INTEL_OPENCL})
set(with_nvrtc NEEDS AKD_NVRTC ENVIRONMENT AKD_NVRTC=${AKD_NVRTC})
set(with_hiprtc NEEDS AKD_HIPRTC ENVIRONMENT AKD_HIPRTC=${AKD_HIPRTC})
set(with_nvidia_opencl NEEDS AKD_NVIDIA_OPENCL ENVIRONMENT AKD_NVIDIA_OPENCL=${AKD_NVIDIA_OPENCL})
