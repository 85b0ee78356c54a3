pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Tests keep compiled kernels in the build tree, never in the user's own cache.
set(AKD_GPU_TEST_ENVIRONMENT
    AKD_CACHE_DIR=${PROJECT_BINARY_DIR}/cache POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/cache/pocl)

add_library(akd_test_main STATIC main.c)
target_include_directories(akd_test_main PUBLIC .)
target_link_libraries(akd_test_main PUBLIC PkgConfig::CHECK)

# akd_test(NAME [THOROUGH] [ENVIRONMENT name=value...] COMMAND word...): a CTest entry. A thorough
# one runs only under `ctest -C thorough`.
function(akd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "THOROUGH" "" "ENVIRONMENT;COMMAND")
  if(test_THOROUGH)
    set(only CONFIGURATIONS thorough)
  endif()
  add_test(NAME ${name} ${only} COMMAND ${test_COMMAND})
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${AKD_GPU_TEST_ENVIRONMENT} ${test_ENVIRONMENT})
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77) # as in skip.h
endfunction()

# akd_skipped_test(NAME NEED [THOROUGH]): takes the place of a test that this build cannot run.
function(akd_skipped_test name need)
  message(WARNING "${name} is skipped: it needs ${need}")
  akd_test(${name} ${ARGN} COMMAND sh -c "echo \"$0\" && exit 77" "SKIPPED all of it: needs ${need}")
endfunction()

# akd_check_test(NAME SOURCES file... LIBRARIES target...): a program of TEST()s, run by CTest.
function(akd_check_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${test_SOURCES})
  target_link_libraries(test-${name} PRIVATE akd_test_main ${test_LIBRARIES})
  akd_test(${name} COMMAND test-${name})
endfunction()

# scripts/install-packages puts pytest and NumPy here.
find_program(AKD_PYTHON python3 REQUIRED HINTS ${AKD_DEV_CACHE}/python/bin)

# akd_python_test(NAME PATH [name=value...]): pytest on a folder or a file, with more environment.
function(akd_python_test name path)
  akd_test(${name} COMMAND ${AKD_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/${path}
           ENVIRONMENT AKD_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1 ${ARGN})
  set_property(TEST ${name} PROPERTY WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

# akd_package_test(NAME): pytest on this folder, whose tests import akd. A sanitized extension would
# need a sanitized Python.
function(akd_package_test name)
  if(TARGET akd_python AND NOT AKD_SANITIZE)
    akd_python_test(${name} . PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  elseif(NOT AKD_SANITIZE)
    akd_skipped_test(${name} "a build with the Python package")
  endif()
endfunction()

add_executable(backend-suite backend_suite.c)
target_link_libraries(backend-suite PRIVATE akd_suite akd_cpu akd_gpu akd_pieces)

# Every operation, for `scripts/test threads`.
if(AKD_SANITIZE STREQUAL thread)
  akd_test(three-threads COMMAND backend-suite cpu --threads 3 --max-length 300000)
endif()

# akd_cpu_suite(OPERATION SEED flag...): the seeded suite's cases of an operation on each instruction
# set and several counts of threads. Each run has a seed of its own, so together they cover more.
function(akd_cpu_suite operation seed)
  foreach(isa baseline avx2 avx512)
    foreach(flags "--threads;1" "--threads;2" "--threads;3" "--threads;2;--scribble")
      math(EXPR seed "${seed} + 1")
      string(REGEX REPLACE "[-;]+" "-" name "cpu-suite-${operation}-${isa}${flags}")
      set(only)
      if(flags STREQUAL "--threads;2") # a run with --scribble checks the same
        set(only THOROUGH)
      endif()
      akd_test(${name} ${only} ENVIRONMENT AKD_ISA=${isa}
               COMMAND backend-suite cpu ${flags} --only op=${operation} --seed ${seed} ${ARGN})
    endforeach()
  endforeach()
endfunction()

akd_add_subdirectories()
