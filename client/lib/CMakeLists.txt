file(GLOB sources CONFIGURE_DEPENDS *.c operations/*.c columns/*.c)
add_library(akd SHARED ${sources})
add_library(akd::akd ALIAS akd)

# Programs see the public headers, and nothing else of the folders that hold them.
set(public_headers ${PROJECT_SOURCE_DIR}/client/include/akd.h
                   ${PROJECT_SOURCE_DIR}/client/include/akd_columns.h
                   ${PROJECT_SOURCE_DIR}/base/akd_codes.h)
foreach(header IN LISTS public_headers)
  get_filename_component(name ${header} NAME)
  configure_file(${header} ${PROJECT_BINARY_DIR}/include/${name} COPYONLY)
endforeach()
target_include_directories(akd PRIVATE . ../include
                               INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)

file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(akd PRIVATE AKD_BIN_FROM_LIB="${bin_from_lib}")
target_link_libraries(akd PRIVATE akd_wire akd_cpu akd_suite ${CMAKE_DL_LIBS})
target_link_options(akd PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/akd.map
                                LINKER:-Bsymbolic-functions
                                LINKER:-z,nodelete) # its threads may outlast a dlclose
set_target_properties(akd PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                     INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON
                                     PUBLIC_HEADER "${public_headers}"
                                     LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/akd.map)
# The library starts the daemon that lies beside it, and opens libakd-gpu there.
add_dependencies(akd akd_program akd_gpu_library)
