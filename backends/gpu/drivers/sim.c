/* The `sim` driver: kernels compiled by the host's C compiler, and run on a simulated GPU as they
 * are launched. It lists one device, and opens other models by their index. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "gpu/drivers/sim_compiler.h"
#include "gpu/drivers/sim_machine.h"
#include "pages.h"

/* The first has an H100's size, so that its traffic is an H100's. The others have few
 * multiprocessors, so that small inputs make a resident block take many tiles. */
static const struct gpu_traits models[] = {
    {32, .look_back = true, .multiprocessors = 132, 1024, SIM_MAX_SHARED_BYTES},
    {64, .look_back = false, .multiprocessors = 3, 1024, 64 << 10},
    {0, .look_back = false, .multiprocessors = 2, GPU_LEAST_THREADS, GPU_LEAST_SHARED_BYTES},
    {32, .look_back = false, .multiprocessors = 3, 1024, 64 << 10},
    {64, .look_back = true, .multiprocessors = 3, 1024, 64 << 10},
    {32, .look_back = true, .multiprocessors = 3, 1024, 64 << 10},
};

enum {
    MODEL_COUNT = sizeof models / sizeof *models,
    GARBAGE = 0xcd
};

struct sim_device {
    struct gpu_device device;
    struct sim_machine *machine;
    int64_t event_times[EVENT_COUNT];
};

static struct sim_device *own(struct gpu_device *device) {
    return (struct sim_device *)device;
}

static akd_status describe(int index, struct gpu_device *device, struct failure *failure) {
    *device = (struct gpu_device){.driver = &sim_driver, .info.traits = models[index]};
    struct gpu_info *info = &device->info;
    snprintf(info->name, sizeof info->name, "simulated GPU, warp width %d, %s look-back",
             models[index].warp_width, models[index].look_back ? "with" : "no");
    info->emulated = true;
    info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    device->info.traits.has_f64 = device->info.traits.has_atomics_64 = true;
    device->info.traits.largest_allocation = (int64_t)info->memory_bytes;
    return sim_compiler_describe(sim_options, device->target, sizeof device->target, failure);
}

static akd_status discover(struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                           struct failure *failure) {
    struct gpu_device device;
    if (describe(0, &device, failure) != AKD_OK)
        snprintf(device.info.problem, sizeof device.info.problem, "%.500s", failure->message);
    devices[0] = device.info;
    *count = 1;
    return AKD_OK;
}

static akd_status open_device(int index, struct gpu_device **device, struct failure *failure) {
    if (index < 0 || index >= MODEL_COUNT)
        return fail(failure, AKD_NO_DEVICE, "there is no sim:%d: the last is sim:%d", index,
                    MODEL_COUNT - 1);
    struct gpu_device described;
    if (describe(index, &described, failure) != AKD_OK)
        return fail(failure, AKD_NO_DEVICE, "sim is unusable: %s", failure->message);
    struct sim_device *sim = calloc(1, sizeof *sim);
    if (!sim || !(sim->machine = sim_machine_create(described.info.traits.warp_width))) {
        free(sim);
        return fail(failure, AKD_NO_MEMORY, "no memory to open sim");
    }
    sim->device = described;
    *device = &sim->device;
    return AKD_OK;
}

static void close_device(struct gpu_device *device) {
    sim_machine_destroy(own(device)->machine);
    free(device);
}

/* Device memory's handle is a `struct sim_buffer`, which lies just before its bytes. */
static akd_status allocate(struct gpu_device *device, enum memory_kind kind, size_t bytes,
                           void **memory, struct failure *failure) {
    (void)device;
    *memory = aligned_alloc(GPU_ALIGNMENT, GPU_ALIGNMENT + round_up(bytes, GPU_ALIGNMENT));
    if (!*memory)
        return fail(failure, AKD_NO_MEMORY, "the host is out of memory");
    if (kind == MEMORY_DEVICE)
        *(struct sim_buffer *)*memory = (struct sim_buffer){(char *)*memory + GPU_ALIGNMENT, bytes};
    return AKD_OK;
}

static void release(struct gpu_device *device, enum memory_kind kind, void *memory) {
    (void)device, (void)kind;
    free(memory);
}

static void recycle(struct gpu_device *device, void *memory, size_t bytes) {
    (void)device;
    struct sim_buffer *buffer = memory;
    buffer->bytes = bytes;
    memset(buffer->start, GARBAGE, bytes);
}

static char *pointer_of(struct device_address address) {
    return address.memory ? ((struct sim_buffer *)address.memory)->start + address.offset : NULL;
}

static akd_status load(struct gpu_device *device, struct binary binary, void **module,
                       struct failure *failure) {
    (void)device;
    struct sim_module loaded;
    TRY(sim_module_load(&loaded, binary, failure));
    struct sim_calls *calls = dlsym(loaded.library, "sim_calls");
    if (!calls || !(*module = malloc(sizeof loaded))) {
        sim_module_unload(&loaded);
        return calls ? fail(failure, AKD_NO_MEMORY, "no memory for a module")
                     : fail(failure, AKD_NO_DEVICE, "it does not include device/dialect.h");
    }
    *calls = (struct sim_calls){sim_thread_index, sim_wait, sim_touch, sim_atomic};
    *(struct sim_module *)*module = loaded;
    return AKD_OK;
}

static akd_status build(struct gpu_device *device, const char *source, void **module,
                        struct binary *binary, struct failure *failure) {
    TRY(sim_compile(sim_options, source, binary, failure));
    return load(device, *binary, module, failure);
}

static void unload(struct gpu_device *device, void *module) {
    (void)device;
    sim_module_unload(module);
    free(module);
}

static akd_status find(struct gpu_device *device, void *module, const char *entry, int threads,
                       void **kernel, struct failure *failure) {
    const struct sim_kernel *found = *kernel = sim_module_find(module, entry);
    if (!found)
        return fail(failure, AKD_NO_DEVICE, "there is no such entry");
    return device_check_kernel(device, threads, found->threads, found->shared_bytes, failure);
}

static akd_status copy(struct gpu_device *device, enum gpu_queue queue,
                       const struct device_copy *copy, struct failure *failure) {
    (void)queue, (void)failure;
    memcpy(copy->kind == COPY_TO_HOST ? (char *)copy->to.memory + copy->to.offset
                                      : pointer_of(copy->to),
           copy->kind == COPY_TO_DEVICE ? (char *)copy->from.memory + copy->from.offset
                                        : pointer_of(copy->from),
           copy->bytes);
    if (copy->kind == COPY_WITHIN_DEVICE)
        device->traffic_bytes += 2 * copy->bytes;
    return AKD_OK;
}

static akd_status fill(struct gpu_device *device, struct device_address to, uint8_t value,
                       size_t bytes, struct failure *failure) {
    (void)failure;
    memset(pointer_of(to), value, bytes);
    device->traffic_bytes += bytes;
    return AKD_OK;
}

/* A real driver would pass the kernel whatever bytes it was given. */
static akd_status check_arguments(const struct device_launch *launch, struct failure *failure) {
    const struct sim_kernel *kernel = launch->kernel;
    for (int at = 0; at < launch->argument_count || kernel->parameter_bytes[at]; at++) {
        size_t given = at >= launch->argument_count  ? 0
                       : launch->arguments[at].bytes ? launch->arguments[at].bytes
                                                     : SIM_BUFFER;
        if (given != kernel->parameter_bytes[at])
            return fail(failure, AKD_NO_DEVICE,
                        "argument %d of kernel %s is missing, extra, or of the wrong kind or size",
                        at + 1, kernel->name);
    }
    return AKD_OK;
}

static akd_status launch(struct gpu_device *device, const struct device_launch *launch,
                         struct failure *failure) {
    TRY(check_arguments(launch, failure));
    struct sim_machine *machine = own(device)->machine;
    void *pointers[GPU_MAX_ARGUMENTS], *arguments[GPU_MAX_ARGUMENTS];
    machine->buffer_count = 0;
    for (int at = 0; at < launch->argument_count; at++) {
        const struct device_argument *argument = &launch->arguments[at];
        pointers[at] = pointer_of(argument->address);
        arguments[at] = argument->bytes ? (void *)argument->value : &pointers[at];
        if (argument->address.memory)
            machine->buffers[machine->buffer_count++] =
                *(struct sim_buffer *)argument->address.memory;
    }
    machine->kernel = launch->kernel;
    machine->grid_blocks = launch->grid_blocks;
    machine->arguments_end = arguments + launch->argument_count;
    machine->traffic_bytes = 0;
    akd_status status = sim_machine_run(machine, launch->first_block, launch->blocks, failure);
    machine->arguments_end = NULL;
    device->traffic_bytes += machine->traffic_bytes;
    return status;
}

static akd_status record(struct gpu_device *device, enum gpu_queue queue, int event,
                         struct failure *failure) {
    (void)queue, (void)failure;
    own(device)->event_times[event] = clock_ns();
    return AKD_OK;
}

/* All work is done as it is queued, so every event has happened. */
static akd_status follow(struct gpu_device *device, enum gpu_queue queue, int event,
                         struct failure *failure) {
    (void)device, (void)queue, (void)event, (void)failure;
    return AKD_OK;
}

static akd_status wait_for(struct gpu_device *device, int event, bool block,
                           struct failure *failure) {
    (void)device, (void)event, (void)block, (void)failure;
    return AKD_OK;
}

static int64_t elapsed_ns(struct gpu_device *device, int earlier, int later) {
    return own(device)->event_times[later] - own(device)->event_times[earlier];
}

const struct driver sim_driver = {
    .name = "sim",
    .discover = discover,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .recycle = recycle,
    .build = build,
    .load = load,
    .unload = unload,
    .find = find,
    .copy = copy,
    .fill = fill,
    .launch = launch,
    .record = record,
    .follow = follow,
    .wait = wait_for,
    .elapsed_ns = elapsed_ns,
};
