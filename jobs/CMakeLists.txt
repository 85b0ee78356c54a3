file(GLOB sources CONFIGURE_DEPENDS *.c expression/*.c operations/*.c)
add_library(akd_jobs STATIC ${sources})
target_include_directories(akd_jobs PUBLIC .)
target_link_libraries(akd_jobs PUBLIC akd_base akd_kernel_headers m)
