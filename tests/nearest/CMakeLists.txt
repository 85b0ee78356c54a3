akd_check_test(nearest SOURCES sharing.c LIBRARIES akd_test_support)
akd_check_test(nearest-filter SOURCES filter.c LIBRARIES akd_cpu akd_simd)

# The filter's codes differ with the instruction set.
foreach(isa baseline avx2 avx512)
  akd_test(nearest-${isa} ENVIRONMENT AKD_ISA=${isa} COMMAND backend-suite cpu --threads 3 --scribble
           --only op=nearest --cases 2000 --max-length 12000)
endforeach()

akd_package_test(nearest-python)
