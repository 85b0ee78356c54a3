if(NOT TARGET akd_mpi)
  akd_skipped_test(mpi "a build with MPI")
  return()
endif()

add_executable(mpi-cases failures.c results.c rig.c)
target_link_libraries(mpi-cases PRIVATE akd::mpi akd_suite m ${CMAKE_DL_LIBS})

# Every rank starts slowly under the sanitizers, so they get one run of all the scenarios.
if(AKD_SANITIZE)
  akd_python_test(mpi test_library.py::test_three_ranks_match_one_machine_and_fail_together)
else()
  set(long test_one_rank_sends_another_more_than_two_gigabytes)
  akd_python_test(mpi . "PYTEST_ADDOPTS=-k 'not ${long}'")
  akd_python_test(mpi-long-message test_library.py::${long} THOROUGH)
endif()
