akd_check_test(nearest SOURCES sharing.c LIBRARIES akd_test_support)
akd_check_test(nearest-sieve SOURCES sieve.c LIBRARIES akd_cpu akd_simd)

# The sieve's codes differ with the instruction set.
foreach(isa baseline avx2 avx512)
  add_test(NAME nearest-${isa} COMMAND backend-suite cpu --threads 3 --scribble --only op=nearest
                                       --cases 2000 --max-length 12000)
  set_property(TEST nearest-${isa} PROPERTY ENVIRONMENT AKD_ISA=${isa})
endforeach()

# A sanitized extension needs a sanitized Python.
if(TARGET akd_python AND NOT AKD_SANITIZE)
  akd_python_test(nearest-python ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST nearest-python APPEND PROPERTY ENVIRONMENT
               PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
