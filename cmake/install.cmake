# What `cmake --install`, CPack and the wheel put where.

set(programs akd_program akctl)

if(SKBUILD)
  akd_install_bundle(wheel bin lib/akd PROGRAMS ${programs})
  foreach(command akd akctl)
    install(PROGRAMS client/python/launcher.sh DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${command}
            COMPONENT wheel)
  endforeach()
  install(TARGETS akd_python LIBRARY DESTINATION . COMPONENT wheel)
  return()
endif()

install(TARGETS ${programs} akd_gpu_library akd_kernels)
install(TARGETS akd EXPORT akd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES $<TARGET_FILE:akd_sleef> TYPE LIB)
install(CODE "include(\"${CMAKE_CURRENT_LIST_DIR}/private_libraries.cmake\")
              set(folder \"${CMAKE_INSTALL_DOCDIR}/licenses\")
              cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY \${CMAKE_INSTALL_PREFIX})
              akd_install_licence($<TARGET_FILE_NAME:akd_sleef> \${folder})")
# The kernel dialect, for editors and for reading. akd compiles from a copy of its own.
set(dialect ${CMAKE_INSTALL_INCLUDEDIR}/akd)
install(DIRECTORY kernels/common DESTINATION ${dialect})
install(DIRECTORY kernels/device/dialect kernels/device/user DESTINATION ${dialect}/device)
install(FILES kernels/device/block.h kernels/device/block_template.h kernels/device/dialect.h
              kernels/device/user.h DESTINATION ${dialect}/device)
install(FILES kernels/device/sort/block_sort.h kernels/device/sort/item.h
        DESTINATION ${dialect}/device/sort)
add_subdirectory(systemd)
install(FILES proto/akd.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/akd)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN man EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES client/akctl/akctl.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME akctl)

include(CMakePackageConfigHelpers)
install(EXPORT akd NAMESPACE akd:: FILE akdConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/akd)
write_basic_package_version_file(akdConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/akdConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/akd)

# Relative to its own place, since `cmake --install --prefix` comes after this is written.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/akd.pc.in akd.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/akd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

find_program(SCDOC scdoc)
file(GLOB pages CONFIGURE_DEPENDS docs/man/*.scd)
if(NOT SCDOC)
  message(STATUS "scdoc is missing, so there will be no man pages")
  set(pages)
endif()
foreach(source IN LISTS pages)
  cmake_path(GET source STEM LAST_ONLY page)
  string(REGEX MATCH "[0-9]$" section ${page})
  add_custom_command(OUTPUT ${page} COMMAND ${SCDOC} < ${source} > ${page} DEPENDS ${source})
  add_custom_target(akd_man_${page} ALL DEPENDS ${page})
  install(FILES ${PROJECT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The akd contributors")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_PACKAGE_DESCRIPTION "A daemon that owns the devices, with libakd and akctl to use it.")
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} akd Unspecified /) # not `mpi`
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0-pthread)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/systemd/debian/postinst
                                         ${PROJECT_SOURCE_DIR}/systemd/debian/prerm)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  include(CPack)
endif()
