akd_python_test(akctl .)
