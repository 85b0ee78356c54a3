pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
find_path(SYSTEMD_INCLUDE_DIR systemd/sd-daemon.h REQUIRED)

add_library(akd_daemon STATIC
  config.c
  link.c
  log.c
  placement.c
  systemd.c
  schedule/admission.c
  schedule/cards.c
  schedule/fair_queue.c
  schedule/ledger.c
  schedule/route.c
  schedule/scheduler.c
  server/arrays.c
  server/buffer_table.c
  server/buffers.c
  server/connection.c
  server/handover.c
  server/jobs.c
  server/listener.c
  server/reachability.c
  server/reports.c
  server/requests.c
  server/rings.c
  server/saving.c
  server/server.c
  server/tuning.c
  workers/batcher.c
  workers/child.c
  workers/discovery.c
  workers/divider.c
  workers/gpu_process.c
  workers/loans.c
  workers/self_test.c
  workers/threads.c
  workers/user_workers.c)
target_include_directories(akd_daemon PUBLIC . PRIVATE ${SYSTEMD_INCLUDE_DIR})
target_link_libraries(akd_daemon PUBLIC akd_wire akd_cpu akd_gpu akd_pieces akd_suite PkgConfig::LIBUV
                                 PRIVATE PkgConfig::INIH ${CMAKE_DL_LIBS})

add_executable(akd_program detach.c gpu_worker.c main.c)
set_target_properties(akd_program PROPERTIES OUTPUT_NAME akd)
target_link_libraries(akd_program PRIVATE akd_daemon akd_user)

# A sanitizer brings its own allocator.
if(NOT AKD_SANITIZE)
  pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(akd_program PRIVATE PkgConfig::JEMALLOC)
endif()
