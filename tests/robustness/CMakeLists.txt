akd_check_test(scribbling SOURCES scene.c scribbled_daemon.c scribbled_steps.c LIBRARIES akd_raw_client)
target_link_options(test-scribbling PRIVATE LINKER:--wrap=workspace_take,--wrap=clock_gettime)

# A sanitizer cannot live under a cap on memory.
if(NOT AKD_SANITIZE)
  akd_check_test(limits SOURCES limits.c LIBRARIES akd_raw_client)
  target_compile_definitions(test-limits PRIVATE AKCTL_PROGRAM="$<TARGET_FILE:akctl>")
endif()

# akd's and libakd's own objects, linked again so that each call that can fail goes by faults.c.
file(STRINGS faults.c wrappers REGEX "^WRAP(_BY_HAND)?\\(")
list(TRANSFORM wrappers REPLACE "^[A-Z_]+\\(([a-z0-9_]+),.*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults.c)
add_library(akd_faults OBJECT faults.c)
target_link_options(akd_faults INTERFACE ${wrappers})

add_executable(faulty-akd $<TARGET_OBJECTS:akd_program>)
target_link_libraries(faulty-akd PRIVATE akd_faults akd_daemon akd_user)
add_dependencies(faulty-akd akd_program)

akd_check_test(failing-calls LIBRARIES akd_faults $<TARGET_PROPERTY:akd,LINK_LIBRARIES>
               SOURCES failing_calls.c $<TARGET_OBJECTS:akd> $<TARGET_OBJECTS:akd_test_support>)
target_include_directories(test-failing-calls PRIVATE ../support ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(test-failing-calls PRIVATE FAULTY_AKD="$<TARGET_FILE:faulty-akd>")
add_dependencies(test-failing-calls faulty-akd)
