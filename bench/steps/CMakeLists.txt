add_executable(akd-steps cases.c main.c timing.c)
target_link_libraries(akd-steps PRIVATE akd_suite akd_cpu)
add_dependencies(bench akd-steps)
