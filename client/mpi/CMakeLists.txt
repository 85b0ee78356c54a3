add_library(akd_mpi SHARED
  ../lib/array_check.c
  ../lib/structs.c
  arguments.c
  reduce.c
  team.c
  topk.c
  sort/exchange.c
  sort/items.c
  sort/sort.c
  sort/splitters.c)
add_library(akd::mpi ALIAS akd_mpi)
configure_file(akd_mpi.h ${PROJECT_BINARY_DIR}/include/akd_mpi.h COPYONLY)
target_include_directories(akd_mpi PRIVATE .)
target_link_libraries(akd_mpi PUBLIC akd::akd MPI::MPI_C PRIVATE akd_jobs m)
set_target_properties(akd_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                         INSTALL_RPATH $ORIGIN PUBLIC_HEADER akd_mpi.h)

add_executable(akd-mpisort mpisort.c ../akctl/files/npy.c ../akctl/files/sink.c
                           ../akctl/date.c)
target_include_directories(akd-mpisort PRIVATE ../akctl)
target_link_libraries(akd-mpisort PRIVATE akd::mpi akd_base)

# A component of its own, which the .deb leaves out so as not to depend on an MPI.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mpi)
install(TARGETS akd_mpi akd-mpisort)
configure_file(akd-mpi.pc.in akd-mpi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/akd-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
