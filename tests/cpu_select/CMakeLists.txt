akd_check_test(cpu-select SOURCES gather.c reduce.c rig.c scan.c topk.c
               LIBRARIES akd_cpu akd_simd akd_suite)

set(size --cases 500 --max-length 140000)
if(AKD_SANITIZE)
  set(size --cases 250 --max-length 60000)
endif()
akd_cpu_suite(topk 100 ${size})
akd_cpu_suite(reduce 200 ${size})
