# Copies of other projects' libraries, under names that are akd's alone.
#
# The loader takes any library that is already in the process for one of the same soname, and the
# first symbol of a name for all. So under its usual names akd's SLEEF would stand in for PyTorch's.
# The names are changed where they lie in the file, each for another of the same length.

# akd_private_name(SONAME VARIABLE): libuv.so.1 becomes akduv.so.1.
function(akd_private_name soname variable)
  string(REGEX REPLACE "^lib" "akd" name ${soname})
  set(${variable} ${name} PARENT_SCOPE)
endfunction()

# akd_rename_in(FILE OLD NEW [OLD NEW]...)
function(akd_rename_in file)
  set(script)
  while(ARGN)
    list(POP_FRONT ARGN old new)
    string(REPLACE "." "[.]" old ${old})
    list(APPEND script -e s/${old}/${new}/g)
  endwhile()
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C sed -i ${script} ${file}
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# akd_install_licence(PRIVATE_NAME FOLDER), while installing. Debian keeps each library's licence in
# one known place.
function(akd_install_licence name folder)
  string(REGEX REPLACE "^akd" "lib" soname ${name})
  execute_process(COMMAND dpkg-query --search */${soname} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(package AND EXISTS /usr/share/doc/${package}/copyright)
    file(INSTALL /usr/share/doc/${package}/copyright DESTINATION ${folder} RENAME ${package})
  endif()
endfunction()

# Makes the target akd_sleef, with the header private_sleef.h. SLEEF alone is loaded into a caller's
# process, so its symbols are renamed too. "SlefE_" has the GNU hash of "Sleef_", which keeps the
# file's table of symbols true.
function(akd_add_private_sleef)
  pkg_check_modules(SLEEF REQUIRED sleef)
  find_file(AKD_SLEEF_HEADER sleef.h HINTS ${SLEEF_INCLUDE_DIRS} ${SLEEF_INCLUDEDIR} REQUIRED)
  find_library(AKD_SLEEF_LIBRARY sleef HINTS ${SLEEF_LIBRARY_DIRS} ${SLEEF_LIBDIR} REQUIRED)
  file(REAL_PATH ${AKD_SLEEF_LIBRARY} library)
  string(REGEX MATCH "libsleef[.]so[.][0-9]+" soname ${library})
  if(NOT soname)
    message(FATAL_ERROR "SLEEF must be a shared library with a version, and is ${library}")
  endif()
  akd_private_name(${soname} name)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/sleef)
  set(sources ${library} ${AKD_SLEEF_HEADER})
  set(copies ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name} ${folder}/private_sleef.h)
  file(MAKE_DIRECTORY ${folder} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  foreach(source copy IN ZIP_LISTS sources copies)
    file(COPY_FILE ${source} ${folder}/draft)
    akd_rename_in(${folder}/draft ${soname} ${name} Sleef_ SlefE_)
    file(COPY_FILE ${folder}/draft ${copy} ONLY_IF_DIFFERENT)
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})

  add_library(akd_sleef SHARED IMPORTED GLOBAL)
  set_target_properties(akd_sleef PROPERTIES
    IMPORTED_LOCATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name} IMPORTED_SONAME ${name}
    INTERFACE_INCLUDE_DIRECTORIES ${folder})
endfunction()
