/* Runs work on a card of CUDA's or HIP's. */
#include "gpu/drivers/cuda_like.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "clock.h"

enum {
    ERROR_INVALID_VALUE = 1,
    ERROR_OUT_OF_MEMORY = 2,
    ERROR_INVALID_IMAGE = 200,
    ERROR_NO_BINARY_FOR_GPU = 209,
    ERROR_NOT_FOUND = 500,
    ERROR_NOT_READY = 600,
    ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
};

enum {
    FUNCTION_MAX_THREADS = 0,
    FUNCTION_STATIC_SHARED_BYTES = 1,
    /* A blocking-sync event costs more to record, so a long wait sleeps between polls instead. */
    POLL_SLEEP_NS = 100000
};

struct cuda_like_module {
    void *handle;
    /* HIP goes on reading the image after it is loaded. */
    _Alignas(max_align_t) char image[];
};

static struct cuda_like_device *own(struct gpu_device *device) {
    return (struct cuda_like_device *)device;
}

/* A code that is not known to leave the context whole is taken to have ended it. */
static akd_status status_of(int code) {
    switch (code) {
    case ERROR_OUT_OF_MEMORY:
        return AKD_NO_MEMORY;
    case ERROR_INVALID_VALUE:
    case ERROR_INVALID_IMAGE:
    case ERROR_NO_BINARY_FOR_GPU:
    case ERROR_NOT_FOUND:
    case ERROR_LAUNCH_OUT_OF_RESOURCES:
        return AKD_NO_DEVICE;
    default:
        return AKD_DEVICE_FAILED;
    }
}

akd_status cuda_like_check(const struct vendor *vendor, int code, const char *action,
                           struct failure *failure) {
    if (code == 0)
        return AKD_OK;
    const char *text = vendor->error_string(code);
    failure_set(failure, status_of(code), "%s could not %s: %s (error %d)", vendor->driver->name,
                action, text ? text : "an unknown error", code);
    return failure_status(failure);
}

/* Each thread has its own current card, and any thread may make a call. */
#define CALL(member, ...)                                                    \
    ({                                                                       \
        int refused = own(device)->vendor->enter(own(device));               \
        refused ? refused : own(device)->vendor->calls->member(__VA_ARGS__); \
    })
#define CHECKED(action, ...) \
    cuda_like_check(own(device)->vendor, CALL(__VA_ARGS__), action, failure)

akd_status cuda_like_allocate(struct gpu_device *device, enum memory_kind kind, size_t bytes,
                              void **memory, struct failure *failure) {
    if (kind == MEMORY_STAGING)
        return CHECKED("pin host memory", allocate_host, memory, bytes, 0);
    return CHECKED("allocate", allocate, memory, bytes);
}

void cuda_like_release(struct gpu_device *device, enum memory_kind kind, void *memory) {
    if (kind == MEMORY_STAGING)
        CALL(release_host, memory);
    else
        CALL(release, memory);
}

bool cuda_like_pin(struct gpu_device *device, void *memory, size_t bytes) {
    return CALL(pin, memory, bytes, 0) == 0;
}

void cuda_like_unpin(struct gpu_device *device, void *memory) {
    CALL(unpin, memory);
}

akd_status cuda_like_load(struct gpu_device *device, struct binary binary, void **module,
                          struct failure *failure) {
    struct cuda_like_module *loaded = malloc(sizeof *loaded + binary.bytes);
    if (!loaded)
        return fail(failure, AKD_NO_MEMORY, "no memory for a module");
    memcpy(loaded->image, binary.data, binary.bytes);
    akd_status status = CHECKED("load a module", load, &loaded->handle, loaded->image);
    if (status == AKD_OK)
        *module = loaded;
    else
        free(loaded);
    return status;
}

akd_status cuda_like_build(struct gpu_device *device, const char *source, void **module,
                           struct binary *binary, struct failure *failure) {
    TRY(rtc_compile(&own(device)->compiler, source, binary, NULL, failure));
    return cuda_like_load(device, *binary, module, failure);
}

void cuda_like_unload(struct gpu_device *device, void *module) {
    CALL(unload, ((struct cuda_like_module *)module)->handle);
    free(module);
}

akd_status cuda_like_find(struct gpu_device *device, void *module, const char *entry, int threads,
                          void **kernel, struct failure *failure) {
    void *handle = ((struct cuda_like_module *)module)->handle;
    struct cuda_like_kernel found = {0};
    int most_threads = 0, shared_bytes = 0;
    TRY(CHECKED("find the entry", find, &found.function, handle, entry));
    TRY(CHECKED("inspect it", inspect, &most_threads, FUNCTION_MAX_THREADS, found.function));
    TRY(CHECKED("inspect it", inspect, &shared_bytes, FUNCTION_STATIC_SHARED_BYTES,
                found.function));
    TRY(device_check_kernel(device, threads, most_threads, shared_bytes, failure));
    if (own(device)->vendor->size_kernel)
        TRY(own(device)->vendor->size_kernel(own(device), handle, entry, &found, failure));
    if (!(*kernel = malloc(sizeof found)))
        return fail(failure, AKD_NO_MEMORY, "no memory for a kernel");
    *(struct cuda_like_kernel *)*kernel = found;
    return AKD_OK;
}

void cuda_like_forget(struct gpu_device *device, void *kernel) {
    (void)device;
    free(kernel);
}

akd_status cuda_like_copy(struct gpu_device *device, enum gpu_queue queue,
                          const struct device_copy *copy, struct failure *failure) {
    char *to = cuda_like_pointer(copy->to), *from = cuda_like_pointer(copy->from);
    void *stream = own(device)->streams[queue];
    if (copy->kind == COPY_TO_DEVICE)
        return CHECKED("copy to the card", upload, to, from, copy->bytes, stream);
    if (copy->kind == COPY_TO_HOST)
        return CHECKED("copy from the card", download, to, from, copy->bytes, stream);
    return CHECKED("copy within the card", copy, to, from, copy->bytes, stream);
}

akd_status cuda_like_fill(struct gpu_device *device, struct device_address to, uint8_t value,
                          size_t bytes, struct failure *failure) {
    return CHECKED("fill memory", fill, cuda_like_pointer(to), value, bytes,
                   own(device)->streams[QUEUE_COMPUTE]);
}

akd_status cuda_like_launch(struct gpu_device *device, const struct device_launch *launch,
                            struct failure *failure) {
    const struct cuda_like_kernel *kernel = launch->kernel;
    char *pointers[GPU_MAX_ARGUMENTS];
    const void *arguments[2 + GPU_MAX_ARGUMENTS] = {&launch->first_block, &launch->grid_blocks};
    for (int at = 0; at < launch->argument_count; at++) {
        const struct device_argument *argument = &launch->arguments[at];
        pointers[at] = cuda_like_pointer(argument->address);
        arguments[2 + at] = argument->bytes ? argument->value : &pointers[at];
    }
    return CHECKED("launch a kernel", launch, kernel->function, launch->blocks, 1, 1,
                   launch->threads, 1, 1, kernel->dynamic_shared_bytes,
                   own(device)->streams[QUEUE_COMPUTE], (void **)arguments, NULL);
}

akd_status cuda_like_record(struct gpu_device *device, enum gpu_queue queue, int event,
                            struct failure *failure) {
    return CHECKED("record an event", record, own(device)->events[event],
                   own(device)->streams[queue]);
}

akd_status cuda_like_follow(struct gpu_device *device, enum gpu_queue queue, int event,
                            struct failure *failure) {
    return CHECKED("order its streams", follow, own(device)->streams[queue],
                   own(device)->events[event], 0);
}

akd_status cuda_like_wait(struct gpu_device *device, int event, bool block,
                          struct failure *failure) {
    int code;
    while ((code = CALL(query, own(device)->events[event])) == ERROR_NOT_READY) {
        if (!block)
            return AKD_PENDING;
        nanosleep(&(struct timespec){.tv_nsec = POLL_SLEEP_NS}, NULL);
    }
    /* Whatever the code, the card may still be at work on memory that is about to be reused. */
    if (cuda_like_check(own(device)->vendor, code, "finish its work", failure) != AKD_OK)
        return failure->status = AKD_DEVICE_FAILED;
    return AKD_OK;
}

int64_t cuda_like_elapsed_ns(struct gpu_device *device, int earlier, int later) {
    float ms = 0;
    if (CALL(elapsed, &ms, own(device)->events[earlier], own(device)->events[later]) != 0)
        return 0;
    return (int64_t)((double)ms * NS_PER_MS);
}
