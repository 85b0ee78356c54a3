pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
find_path(SYSTEMD_INCLUDE_DIR systemd/sd-daemon.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS core/*.c workers/*.c schedule/*.c server/*.c)
add_library(akd_daemon STATIC ${sources})
target_include_directories(akd_daemon PUBLIC . PRIVATE ${SYSTEMD_INCLUDE_DIR})
target_link_libraries(akd_daemon PUBLIC akd_wire akd_cpu akd_gpu akd_pieces akd_suite akd_user
                                 PkgConfig::LIBUV PRIVATE PkgConfig::INIH ${CMAKE_DL_LIBS} rt)

add_executable(akd_program detach.c gpu_worker.c main.c)
set_target_properties(akd_program PROPERTIES OUTPUT_NAME akd)
target_link_libraries(akd_program PRIVATE akd_daemon)

# A sanitizer brings its own allocator.
if(NOT AKD_SANITIZE)
  pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(akd_program PRIVATE PkgConfig::JEMALLOC)
endif()
