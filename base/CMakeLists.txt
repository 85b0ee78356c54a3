find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(akd_base STATIC ${sources})
target_include_directories(akd_base PUBLIC .)
target_include_directories(akd_base SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_compile_definitions(akd_base PRIVATE AKD_VERSION="${PROJECT_VERSION}")
target_link_libraries(akd_base PUBLIC Threads::Threads)
