akd_check_test(matmul SOURCES products.c LIBRARIES akd_test_support)

akd_package_test(matmul-python)
