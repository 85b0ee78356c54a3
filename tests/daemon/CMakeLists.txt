add_library(akd_raw_client STATIC raw_client.c)
target_include_directories(akd_raw_client PUBLIC .)
target_link_libraries(akd_raw_client PUBLIC akd_test_support akd_daemon)

add_executable(clocked-akd step_clock.c $<TARGET_OBJECTS:akd_program>)
target_link_libraries(clocked-akd PRIVATE akd_daemon akd_user)
target_link_options(clocked-akd PRIVATE LINKER:--wrap=clock_gettime,--wrap=run_step
                                        LINKER:--wrap=gpu_open,--wrap=suite_run)
add_dependencies(clocked-akd akd_program)
target_compile_definitions(akd_raw_client INTERFACE CLOCKED_AKD="$<TARGET_FILE:clocked-akd>")
add_dependencies(akd_raw_client clocked-akd)

akd_check_test(daemon LIBRARIES akd_raw_client
               SOURCES bad_requests.c cgroups.c costs.c fair_queue.c fairness.c lifecycle.c quotas.c
                       thread_pool.c warming.c)
akd_check_test(recovery SOURCES recovery.c LIBRARIES akd_test_support)
akd_check_test(pieces SOURCES pieces.c LIBRARIES akd_test_support)
akd_check_test(users SOURCES users.c LIBRARIES akd_raw_client)
akd_package_test(operating)

# On the stand-in cards, which are too slow under the sanitizers to pass their self-test in time.
if(NOT AKD_SANITIZE)
  include(../gpu/tools.cmake)
  add_executable(test-routing routing.c)
  target_link_libraries(test-routing PRIVATE akd_raw_client akd_test_main)
  akd_gpu_command(routing ${on_cuda} COMMAND test-routing)
  akd_gpu_command(pieces-pocl ${on_pocl} AKD_TEST_DEVICES=opencl COMMAND test-pieces)
endif()
