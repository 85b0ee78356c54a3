# The libraries that akd_bench/ loads. Each peer has its own, so that any of them may be missing.
set(AKD_HIGHWAY "" CACHE PATH "The prefix of the Highway to time, if it is not the system's")

function(akd_bench_library name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:akd,INTERFACE_INCLUDE_DIRECTORIES>)
  add_dependencies(bench ${name})
endfunction()

add_custom_target(bench)
foreach(timed akctl akd_python)
  if(TARGET ${timed})
    add_dependencies(bench ${timed})
  endif()
endforeach()
akd_bench_library(akd-bench native/answers.c native/bandwidth.c native/jobs.c native/tiny_jobs.c)
target_link_libraries(akd-bench PRIVATE akd::akd akd_suite Threads::Threads)

find_library(vqsort hwy_contrib HINTS ${AKD_HIGHWAY}/lib NO_CACHE)
find_library(highway hwy HINTS ${AKD_HIGHWAY}/lib NO_CACHE)
find_path(highway_headers hwy/contrib/sort/vqsort.h HINTS ${AKD_HIGHWAY}/include NO_CACHE)
if(vqsort AND highway AND highway_headers)
  enable_language(CXX)
  akd_bench_library(akd-bench-vqsort native/vqsort.cc)
  target_compile_features(akd-bench-vqsort PRIVATE cxx_std_17)
  target_include_directories(akd-bench-vqsort SYSTEM PRIVATE ${highway_headers})
  target_link_libraries(akd-bench-vqsort PRIVATE ${vqsort} ${highway})
endif()

# What scripts/gpu-bundle packs.
akd_install_bundle(gpu-check bin lib PROGRAMS akd_program akctl)
set(bundled COMPONENT gpu-check EXCLUDE_FROM_ALL)
install(TARGETS akd-bench LIBRARY DESTINATION lib ${bundled})
install(DIRECTORY akd_bench DESTINATION bench ${bundled} FILES_MATCHING PATTERN *.py
        PATTERN __pycache__ EXCLUDE)
if(TARGET akd_python)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/python/akd DESTINATION bench ${bundled}
          PATTERN __pycache__ EXCLUDE)
endif()
install(PROGRAMS ../scripts/gpu-check DESTINATION . ${bundled})
install(FILES ../LICENSE ../docs/gpu-check.md DESTINATION . ${bundled})

add_subdirectory(steps)
if(TARGET akd_mpi)
  add_subdirectory(mpi)
endif()
