file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(akd_base STATIC ${sources})
target_include_directories(akd_base PUBLIC .)
target_link_libraries(akd_base PUBLIC Threads::Threads)
