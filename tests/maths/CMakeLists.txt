akd_check_test(maths SOURCES edges.c LIBRARIES akd_test_support m)
