#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/state.h"
#include "operations.h"

enum {
    /* An emulated device runs a whole launch within one step, which is short only up to this. */
    EMULATED_STEP_BYTES = 4096,
    IDLE_STAGING_BYTES = 64 << 20,
    IDLE_DRY_RUN_BYTES = 4 << 20
};

static const struct driver *const drivers[] = {&cuda_driver, &hip_driver, &opencl_driver,
                                               &sim_driver};

enum {
    DRIVER_COUNT = sizeof drivers / sizeof *drivers
};

const char *gpu_driver_name(int index) {
    return index >= 0 && index < DRIVER_COUNT ? drivers[index]->name : NULL;
}

static akd_status find_driver(const char *name, const struct driver **driver,
                              struct failure *failure) {
    for (int index = 0; index < DRIVER_COUNT; index++) {
        *driver = drivers[index];
        if (strcmp((*driver)->name, name) == 0)
            return AKD_OK;
    }
    return fail(failure, AKD_NO_DEVICE, "there is no driver \"%s\"", name);
}

akd_status gpu_discover(const char *driver, struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                        struct failure *failure) {
    const struct driver *found;
    *count = 0;
    TRY(find_driver(driver, &found, failure));
    return found->discover(devices, count, failure);
}

static akd_status load_ahead(void *context, const struct command *command,
                             struct failure *failure) {
    void *kernel;
    TRY(programs_load_command(context, command, &kernel, failure));
    programs_release(context, &command->launch->program);
    return AKD_OK;
}

static akd_status prepare(struct backend *backend, const struct job *job, struct failure *failure) {
    struct gpu_backend *gpu = (struct gpu_backend *)backend;
    return gpu_dry_run(&gpu->target, job, &gpu->dry_run_pool, load_ahead, &gpu->programs, failure);
}

/* A call to a vendor's library may stall at any time, to load more of it. */
static akd_status check_loaded(void *context, const struct command *command,
                               struct failure *failure) {
    (void)failure;
    const struct launch *launch = command->launch;
    return command->kind == COMMAND_LAUNCH && programs_has(context, &launch->program, launch->entry)
               ? AKD_OK
               : AKD_PENDING;
}

/* Which kernels ragged rows need is known only once their offsets are read. */
static bool is_prepared(struct backend *backend, const struct job *job) {
    struct gpu_backend *gpu = (struct gpu_backend *)backend;
    struct failure failure;
    return !job_has(job, JOB_RAGGED) &&
           (!gpu->device->info.emulated || job_work(job) <= EMULATED_STEP_BYTES) &&
           gpu_dry_run(&gpu->target, job, &gpu->dry_run_pool, check_loaded, &gpu->programs,
                       &failure) == AKD_OK;
}

static void attach(struct backend *backend, void *memory, size_t bytes) {
    pins_add(&((struct gpu_backend *)backend)->pins, memory, bytes);
}

static void detach(struct backend *backend, void *memory) {
    mirrors_remove(&((struct gpu_backend *)backend)->mirrors, memory);
    pins_remove(&((struct gpu_backend *)backend)->pins, memory);
}

static void trim(struct backend *backend) {
    struct gpu_backend *gpu = (struct gpu_backend *)backend;
    pool_trim(&gpu->memory);
    pool_trim(&gpu->staging);
    block_pool_trim(&gpu->dry_run_pool);
}

static void close_gpu(struct backend *backend) {
    struct gpu_backend *gpu = (struct gpu_backend *)backend;
    mirrors_close(&gpu->mirrors);
    trim(backend);
    pins_close(&gpu->pins);
    programs_close(&gpu->programs);
    cache_close(gpu->cache);
    gpu->device->driver->close(gpu->device);
    free(gpu);
}

akd_status gpu_open(const char *driver, int index, struct backend **backend,
                    struct failure *failure) {
    const struct driver *found;
    struct gpu_device *device;
    TRY(find_driver(driver, &found, failure));
    TRY(found->open(index, &device, failure));
    struct gpu_backend *gpu = malloc(sizeof *gpu);
    if (!gpu) {
        found->close(device);
        return fail(failure, AKD_NO_MEMORY, "no memory to open %s:%d", driver, index);
    }
    *gpu = (struct gpu_backend){
        .backend = {.threads = 1,
                    .plan = execution_start,
                    .is_committing = execution_is_committing,
                    .prepare = prepare,
                    .is_prepared = is_prepared,
                    .attach = attach,
                    .detach = detach,
                    .trim = trim,
                    .close = close_gpu},
        .device = device,
        .target = {.traits = &device->info.traits,
                   .settings = &gpu->settings,
                   .keeps_misalignment = device->info.emulated},
        .cache = cache_open(),
    };
    snprintf(gpu->backend.description, sizeof gpu->backend.description, "%s", device->info.name);
    settings_load(&gpu->settings, gpu->cache, device);
    programs_init(&gpu->programs, device, gpu->cache);
    /* Other programs use the card too, and an emulated device's memory is the host's. */
    size_t idle_bytes = device->info.memory_bytes / (device->info.emulated ? 16 : 4);
    pool_init(&gpu->memory, device, MEMORY_DEVICE, idle_bytes);
    pool_init(&gpu->staging, device, MEMORY_STAGING, IDLE_STAGING_BYTES);
    mirrors_init(&gpu->mirrors, &gpu->memory);
    pins_init(&gpu->pins, device);
    block_pool_init(&gpu->dry_run_pool, IDLE_DRY_RUN_BYTES);
    *backend = &gpu->backend;
    return AKD_OK;
}

void gpu_limit_memory(struct backend *backend, uint64_t bytes) {
    ((struct gpu_backend *)backend)->memory.limit = bytes;
}
