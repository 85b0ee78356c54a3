pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
add_executable(akctl ${sources})
target_include_directories(akctl PRIVATE .)
target_link_libraries(akctl PRIVATE akd::akd akd_base akd_simd PkgConfig::JANSSON PkgConfig::ZLIB m)
