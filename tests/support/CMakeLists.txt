add_library(akd_test_support STATIC fixtures.c test_daemon.c)
target_include_directories(akd_test_support PUBLIC .)
target_compile_definitions(akd_test_support PUBLIC AKD_PROGRAM="$<TARGET_FILE:akd_program>")
target_link_libraries(akd_test_support PUBLIC akd::akd akd_suite akd_test_main PRIVATE akd_simd)
