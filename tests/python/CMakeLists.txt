akd_package_test(python)
