pkg_check_modules(PROTOBUF_C REQUIRED libprotobuf-c)
find_program(PROTOC_C NAMES protoc-c protoc REQUIRED)
# The archive where there is one, so that libakd needs nothing but libc.
find_library(PROTOBUF_C_LIBRARY NAMES libprotobuf-c.a protobuf-c HINTS ${PROTOBUF_C_LIBRARY_DIRS}
             REQUIRED)

add_custom_command(
  OUTPUT akd.pb-c.c akd.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. akd.proto
  DEPENDS akd.proto)

add_library(akd_wire STATIC akd.pb-c.c array_file.c channel.c job_message.c ring.c)
target_include_directories(akd_wire SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}
                                                  ${PROTOBUF_C_INCLUDE_DIRS})
target_include_directories(akd_wire PUBLIC .)
target_compile_definitions(akd_wire PUBLIC AKD_VERSION="${PROJECT_VERSION}")
target_link_libraries(akd_wire PUBLIC akd_jobs ${PROTOBUF_C_LIBRARY})
