# Here too, so that the warnings and the linters cover them.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)

if(NOT AKD_SANITIZE)
  akd_python_test(packaging test_packages.py)
  akd_python_test(portable-wheel test_portable_wheel.py THOROUGH)
endif()
