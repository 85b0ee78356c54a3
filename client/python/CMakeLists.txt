find_package(Python 3.10 REQUIRED COMPONENTS Interpreter NumPy)

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(akd_python MODULE ${sources})
# On the stable ABI, one build serves every Python from 3.10 on. Free-threaded ones do not have it.
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  set(abi ${Python_SOABI})
else()
  set(abi abi3)
  target_compile_definitions(akd_python PRIVATE Py_LIMITED_API=0x030A0000)
endif()
# NumPy's come first, since Debian puts its own, older NumPy's among Python's headers.
target_include_directories(akd_python SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS}
                                                     ${Python_INCLUDE_DIRS})
target_link_libraries(akd_python PRIVATE akd::akd)
akd_quicken_small_calls(akd_python)
set_target_properties(akd_python PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .${abi}.so
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/akd
  INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

# With these beside the module, PYTHONPATH=BUILD/python imports the package with no install.
file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} akd/*.py)
foreach(source IN LISTS python_sources)
  configure_file(${source} ${PROJECT_BINARY_DIR}/python/${source} COPYONLY)
endforeach()
