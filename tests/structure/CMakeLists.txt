add_custom_target(check-structure ALL COMMAND ${AKD_PYTHON}
                  ${PROJECT_SOURCE_DIR}/scripts/check_structure.py ${PROJECT_SOURCE_DIR})

akd_python_test(structure .)
