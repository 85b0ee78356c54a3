# The `fuzz` preset builds these with Clang, and scripts/fuzz runs them. Any other build only lists
# their sources, for the linter.
set(akctl ${PROJECT_SOURCE_DIR}/client/akctl)
set(libakd ${PROJECT_SOURCE_DIR}/client/lib)

add_library(fuzz_common OBJECT EXCLUDE_FROM_ALL fuzz.c)
target_include_directories(fuzz_common PUBLIC ${akctl} ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(fuzz_common PUBLIC akd_wire akd_reference)
add_library(fuzz_akctl STATIC EXCLUDE_FROM_ALL)
target_link_libraries(fuzz_akctl PRIVATE fuzz_common PkgConfig::ZLIB)
target_sources(fuzz_akctl PRIVATE text_harness.c)
if(AKD_FUZZ)
  file(GLOB parsers CONFIGURE_DEPENDS ${akctl}/table/*.c ${akctl}/text/*.c)
  foreach(name decoder items npy sink source temporary transfer)
    list(APPEND parsers ${akctl}/files/${name}.c)
  endforeach()
  target_sources(fuzz_akctl PRIVATE ${parsers} ${akctl}/date.c ${akctl}/escape.c ${akctl}/options.c
                 ${akctl}/report.c ${libakd}/last_error.c ${libakd}/names.c
                 ${PROJECT_SOURCE_DIR}/kernels/simd/isa.c)
endif()

add_executable(fuzz-seeds EXCLUDE_FROM_ALL seeds.c)
target_link_libraries(fuzz-seeds PRIVATE fuzz_common fuzz_akctl akd_suite)
add_custom_target(fuzzers DEPENDS fuzz-seeds)

foreach(name expression frames npy ring text)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}.c)
  target_link_libraries(fuzz-${name} PRIVATE fuzz_common fuzz_akctl)
  # At a fixed address, a seed gives the same run each time.
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer -no-pie)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
target_link_options(fuzz-text PRIVATE
  LINKER:--wrap=die,--wrap=die_of_usage,--wrap=note,--wrap=progress,--wrap=isa_best)
