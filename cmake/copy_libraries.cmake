# Run by `cmake --install`: copies the libraries that `programs` need into `lib_dir`, each under the
# one name that the loader asks for, since a wheel cannot hold a symbolic link. Other projects' get
# private names, there and in the programs in `bin_dir`. Those in `opened`, which libakd opens at run
# time, go too.

cmake_policy(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/private_libraries.cmake)

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} LIBRARIES ${opened}
     RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
cmake_path(ABSOLUTE_PATH bin_dir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
cmake_path(ABSOLUTE_PATH lib_dir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
list(TRANSFORM programs REPLACE ".*/" ${bin_dir}/ OUTPUT_VARIABLE installed)
set(renamings)
foreach(library IN LISTS libraries opened)
  cmake_path(GET library FILENAME soname)
  set(name ${soname})
  if(NOT soname MATCHES "^(lib)?akd")
    akd_private_name(${soname} name)
    list(APPEND renamings ${soname} ${name})
  endif()
  file(REAL_PATH ${library} real)
  file(INSTALL ${real} DESTINATION ${lib_dir} RENAME ${name})
  if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND ${strip} --strip-debug $ENV{DESTDIR}${lib_dir}/${name}
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  list(APPEND installed ${lib_dir}/${name})
  akd_install_licence(${name} ${lib_dir}/licenses)
endforeach()
# These two are compiled in.
akd_install_licence(libprotobuf-c.so.1 ${lib_dir}/licenses)
akd_install_licence(libxxhash.so.0 ${lib_dir}/licenses)
foreach(file IN LISTS installed)
  akd_rename_in($ENV{DESTDIR}${file} ${renamings})
endforeach()
