akd_check_test(soak SOURCES chaos.c checked_job.c connections.c crowd.c soak.c
               LIBRARIES akd_test_support)

add_executable(test-huge huge.c)
target_link_libraries(test-huge PRIVATE akd_test_support)
akd_test(huge THOROUGH ENVIRONMENT CK_TIMEOUT_MULTIPLIER=6 COMMAND test-huge)
set_tests_properties(huge PROPERTIES RUN_SERIAL ON)
akd_test(soak-long THOROUGH ENVIRONMENT AKD_SOAK_SECONDS=1200 CK_TIMEOUT_MULTIPLIER=6
         COMMAND test-soak)
