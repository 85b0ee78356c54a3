/* Oclgrind forgets what it knew of a buffer whenever the host writes to a part of it, and gives a
 * new buffer what it knew of a freed one. So here kernels do the writing, and nothing is freed. */
#include "oclgrind.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 32
};

static void *write_bytes;

static akd_status launch_write(struct gpu_device *device, struct device_address to,
                               struct device_address from, uint32_t value, uint64_t bytes,
                               struct failure *failure) {
    uint32_t copies = from.memory != NULL;
    const struct device_argument arguments[] = {{.address = to},
                                                {.address = from},
                                                {.value = &copies, .bytes = sizeof copies},
                                                {.value = &value, .bytes = sizeof value},
                                                {.value = &bytes, .bytes = sizeof bytes}};
    struct device_launch launch = {write_bytes, THREADS, 0, 1, 1, COUNT_OF(arguments), arguments};
    return opencl_driver.launch(device, &launch, failure);
}

static akd_status fill(struct gpu_device *device, struct device_address to, uint8_t value,
                       size_t bytes, struct failure *failure) {
    return launch_write(device, to, (struct device_address){0}, value, bytes, failure);
}

static akd_status copy(struct gpu_device *device, enum gpu_queue queue,
                       const struct device_copy *copy, struct failure *failure) {
    ck_assert_int_eq(queue, QUEUE_COMPUTE);
    if (copy->kind == COPY_TO_HOST)
        return opencl_driver.copy(device, queue, copy, failure);
    struct device_address from = copy->from;
    if (copy->kind == COPY_TO_DEVICE) {
        struct device_copy whole = {COPY_TO_DEVICE, .from = from, .bytes = copy->bytes};
        TRY(opencl_driver.allocate(device, MEMORY_DEVICE, copy->bytes, &whole.to.memory, failure));
        TRY(opencl_driver.copy(device, queue, &whole, failure));
        from = whole.to;
    }
    return launch_write(device, copy->to, from, 0, copy->bytes, failure);
}

static void release(struct gpu_device *device, enum memory_kind kind, void *memory) {
    if (kind == MEMORY_STAGING)
        opencl_driver.release(device, kind, memory);
}

struct gpu_backend *oclgrind_open(void) {
    static const char *const switches[] = {"OCLGRIND_CHECK_API", "OCLGRIND_DATA_RACES",
                                           "OCLGRIND_UNINITIALIZED", "OCLGRIND_NUM_THREADS"};
    for (size_t at = 0; at < COUNT_OF(switches); at++)
        setenv(switches[at], "1", 1);
    /* It does not know some of the instructions that its optimiser and inliner make. */
    setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable -Dalways_inline=unused", 0);
    rig_set_path("AKD_CACHE_DIR");
    rig_set_path("OCLGRIND_LOG");
    struct gpu_backend *gpu = rig_open("opencl");
    assert_contains(gpu->device->info.name, "Oclgrind");

    static struct driver adapted;
    adapted = opencl_driver;
    adapted.copy = copy;
    adapted.fill = fill;
    adapted.release = release;
    gpu->device->driver = &adapted;
    struct gpu_program program = rig_program("bytes.c", THREADS);
    struct failure failure;
    assert_ok(programs_find(&gpu->programs, &program, "write_bytes", &write_bytes, &failure),
              &failure);
    return gpu;
}

const char *oclgrind_report(void) {
    static char report[1500];
    FILE *log = fopen(getenv("OCLGRIND_LOG"), "r");
    ck_assert_ptr_nonnull(log);
    report[fread(report, 1, sizeof report - 1, log)] = '\0';
    fclose(log);
    return report;
}
