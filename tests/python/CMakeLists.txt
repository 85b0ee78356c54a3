akd_package_test(python)
if(TEST python)
  set_tests_properties(python PROPERTIES COST 90) # early: it is long, and has one thread
endif()
