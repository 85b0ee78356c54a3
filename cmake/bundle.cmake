# A bundle is akd's programs with every library that a bare Linux may lack, in a tree that works
# wherever it is put. The wheel holds one, and so does the GPU check.

include(${CMAKE_CURRENT_LIST_DIR}/private_libraries.cmake)

# akd_install_bundle(COMPONENT BIN_DIR LIB_DIR PROGRAMS target...)
# The folders are relative to the prefix, and must lie to each other as
# CMAKE_INSTALL_BINDIR and CMAKE_INSTALL_LIBDIR do. `cmake --install` takes the component's name.
function(akd_install_bundle component bin_dir lib_dir)
  cmake_parse_arguments(PARSE_ARGV 3 bundle "" "" "PROGRAMS")
  install(TARGETS ${bundle_PROGRAMS} RUNTIME DESTINATION ${bin_dir} COMPONENT ${component}
          EXCLUDE_FROM_ALL)
  list(TRANSFORM bundle_PROGRAMS REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE programs)
  install(CODE "set(programs \"${programs}\")
                set(opened \"$<TARGET_FILE:akd_gpu_library>\")
                set(strip \"${CMAKE_STRIP}\")
                set(bin_dir \"${bin_dir}\")
                set(lib_dir \"${lib_dir}\")
                include(\"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copy_libraries.cmake\")"
          COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()
