pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Tests keep compiled kernels in the build tree, never in the user's own cache.
set(AKD_GPU_TEST_ENVIRONMENT
    AKD_CACHE_DIR=${PROJECT_BINARY_DIR}/cache POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/cache/pocl)

add_library(akd_test_main STATIC main.c)
target_include_directories(akd_test_main PUBLIC .)
target_link_libraries(akd_test_main PUBLIC PkgConfig::CHECK)

# akd_check_test(NAME SOURCES file... LIBRARIES target...): a program of TEST()s, run by CTest.
function(akd_check_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${test_SOURCES})
  target_link_libraries(test-${name} PRIVATE akd_test_main ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test-${name})
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${AKD_GPU_TEST_ENVIRONMENT})
endfunction()

# scripts/install-packages puts pytest and NumPy here.
find_program(AKD_PYTHON python3 REQUIRED HINTS ${AKD_DEV_CACHE}/python/bin)

# akd_python_test(NAME DIRECTORY): the pytest files in a folder, run by CTest.
function(akd_python_test name directory)
  add_test(NAME ${name} COMMAND ${AKD_PYTHON} -m pytest -q ${directory}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${AKD_GPU_TEST_ENVIRONMENT}
               AKD_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)
endfunction()

add_executable(backend-suite backend_suite.c)
target_link_libraries(backend-suite PRIVATE akd_suite akd_cpu akd_gpu akd_pieces)

# Every operation, for `scripts/test threads`.
if(AKD_SANITIZE STREQUAL thread)
  add_test(NAME three-threads COMMAND backend-suite cpu --threads 3 --max-length 300000)
endif()

# akd_cpu_suite(OPERATION SEED flag...): the seeded suite's cases of an operation on each instruction
# set and several counts of threads. Each run has a seed of its own, so together they cover more.
function(akd_cpu_suite operation seed)
  foreach(isa baseline avx2 avx512)
    foreach(flags "--threads;1" "--threads;2" "--threads;3" "--threads;2;--scribble")
      math(EXPR seed "${seed} + 1")
      string(REGEX REPLACE "[-;]+" "-" name "cpu-suite-${operation}-${isa}${flags}")
      add_test(NAME ${name} COMMAND backend-suite cpu ${flags} --only op=${operation} --seed ${seed}
                                    ${ARGN})
      set_tests_properties(${name} PROPERTIES ENVIRONMENT AKD_ISA=${isa})
    endforeach()
  endforeach()
endfunction()

akd_add_subdirectories()
