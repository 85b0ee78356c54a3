# A program that is not sanitized cannot load a library that is.
if(NOT AKD_SANITIZE)
  akd_python_test(abi .)
endif()
akd_check_test(structs SOURCES structs.c ${PROJECT_SOURCE_DIR}/client/lib/structs.c
                       LIBRARIES akd_test_support)
target_include_directories(test-structs PRIVATE ${PROJECT_SOURCE_DIR}/client/lib)
