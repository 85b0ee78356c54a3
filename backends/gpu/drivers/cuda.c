/* The CUDA driver: NVIDIA's driver API, on each card's primary context. */
#include <dlfcn.h>
#include <stdio.h>

#include "gpu/drivers/cuda_like.h"

enum attribute {
    CARD_MAX_THREADS = 1,
    CARD_MULTIPROCESSORS = 16,
    CARD_COMPUTE_MODE = 20,
    CARD_CAPABILITY_MAJOR = 75,
    CARD_CAPABILITY_MINOR = 76,
    CARD_MOST_SHARED_BYTES = 97,
    FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8
};

enum {
    MEMORY_TYPE_DEVICE = 2,
    COMPUTE_PROHIBITED = 2,
    COMPUTE_EXCLUSIVE = 3,
    /* Volta: look-back needs its memory model. */
    OLDEST_CAPABILITY = 70
};

static struct cuda_calls {
    struct cuda_like_calls common;
    int (*error_string)(int code, const char **text);
    int (*attribute)(int *value, int attribute, int card);
    int (*retain_context)(void **context, int card);
    int (*release_context)(int card);
    int (*enter_context)(void *context);
    int (*current_context)(void **context);
    int (*current_card)(int *card);
    int (*find_global)(void **address, size_t *bytes, void *module, const char *name);
    int (*read)(void *to, void *from, size_t bytes);
    int (*configure)(void *function, int attribute, int value);
} cuda;

#define CHECKED(action, code) cuda_like_check(&nvidia_vendor, code, action, failure)

static akd_status load_library(struct failure *failure) {
    /* Each name carries the version of the call that is declared here. */
    static const struct symbol symbols[] = {
        {"cuGetErrorString", offsetof(struct cuda_calls, error_string)},
        {"cuDeviceGetAttribute", offsetof(struct cuda_calls, attribute)},
        {"cuDevicePrimaryCtxRetain", offsetof(struct cuda_calls, retain_context)},
        {"cuDevicePrimaryCtxRelease_v2", offsetof(struct cuda_calls, release_context)},
        {"cuCtxSetCurrent", offsetof(struct cuda_calls, enter_context)},
        {"cuCtxGetCurrent", offsetof(struct cuda_calls, current_context)},
        {"cuCtxGetDevice", offsetof(struct cuda_calls, current_card)},
        {"cuModuleGetGlobal_v2", offsetof(struct cuda_calls, find_global)},
        {"cuMemcpyDtoH_v2", offsetof(struct cuda_calls, read)},
        {"cuFuncSetAttribute", offsetof(struct cuda_calls, configure)},
#define X(member, name, ...) {#name, offsetof(struct cuda_like_calls, member)},
        CUDA_LIKE_CALLS(X){0}
#undef X
    };
    void *library;
    if (library_open("libcuda.so.1", &library, failure) != AKD_OK ||
        library_bind(library, symbols, &cuda, failure) != AKD_OK)
        return fail(failure, AKD_NO_DEVICE,
                    "no NVIDIA driver (%s): for an NVIDIA card, install version 525 or later",
                    failure->message);
    cuda.common.card_uuid = dlsym(library, "cuDeviceGetUuid_v2");
    return AKD_OK;
}

static const char *error_string(int code) {
    const char *text = NULL;
    return cuda.error_string(code, &text) == 0 ? text : NULL;
}

static akd_status describe(struct cuda_like_device *gpu, struct failure *failure) {
    int version = 0;
    TRY(CHECKED("tell its version", cuda.common.version(&version)));
    if (version / 1000 < OLDEST_CUDA)
        return fail(failure, AKD_NO_DEVICE,
                    "its driver is for CUDA %d.%d, and akd needs CUDA %d: install NVIDIA's driver "
                    "525 or later",
                    version / 1000, version % 1000 / 10, OLDEST_CUDA);

    struct gpu_traits *traits = &gpu->device.info.traits;
    traits->warp_width = 32;
    traits->look_back = true;
    int major = 0, minor = 0, mode = 0;
    const struct {
        enum attribute attribute;
        int *value;
    } wanted[] = {{CARD_MAX_THREADS, &traits->max_threads},
                  {CARD_MULTIPROCESSORS, &traits->multiprocessors},
                  {CARD_MOST_SHARED_BYTES, &traits->shared_bytes},
                  {CARD_CAPABILITY_MAJOR, &major},
                  {CARD_CAPABILITY_MINOR, &minor},
                  {CARD_COMPUTE_MODE, &mode}};
    for (size_t at = 0; at < sizeof wanted / sizeof *wanted; at++)
        TRY(CHECKED("describe the card",
                    cuda.attribute(wanted[at].value, (int)wanted[at].attribute, gpu->card)));
    gpu->device.info.is_exclusive = mode == COMPUTE_EXCLUSIVE;
    int capability = major * 10 + minor;
    if (capability < OLDEST_CAPABILITY)
        return fail(failure, AKD_NO_DEVICE,
                    "it is an sm_%d, and akd's CUDA kernels need sm_%d: use it through OpenCL",
                    capability, OLDEST_CAPABILITY);
    if (mode == COMPUTE_PROHIBITED)
        return fail(
            failure, AKD_NO_DEVICE,
            "its compute mode is Prohibited: `nvidia-smi --compute-mode=DEFAULT` allows it");
    return nvrtc_open(version / 1000, capability, &gpu->compiler, failure);
}

static akd_status create_context(struct cuda_like_device *gpu, struct failure *failure) {
    void *context;
    TRY(CHECKED("make a context", cuda.retain_context(&context, gpu->card)));
    gpu->context = context;
    gpu->has_retained_context = true;
    return AKD_OK;
}

/* Entering no context would pop one of a caller's own. */
static void destroy_context(struct cuda_like_device *gpu) {
    if (!gpu->is_borrowed)
        cuda.enter_context(NULL);
    cuda.release_context(gpu->card);
}

static int enter(struct cuda_like_device *gpu) {
    return cuda.enter_context(gpu->context);
}

static int get_current(struct callers_context *current) {
    *current = (struct callers_context){.card = -1};
    int code = cuda.current_context(&current->context);
    return code || !current->context ? code : cuda.current_card(&current->card);
}

static int set_current(struct callers_context current) {
    return cuda.enter_context(current.context);
}

static bool is_device_memory(int type) {
    return type == MEMORY_TYPE_DEVICE;
}

/* The dialect leaves the size in a variable of the module. Past 48 KB, a kernel must opt in. */
static akd_status size_kernel(struct cuda_like_device *gpu, void *module, const char *entry,
                              struct cuda_like_kernel *kernel, struct failure *failure) {
    char name[256];
    snprintf(name, sizeof name, "%s_shared_bytes", entry);
    void *address;
    size_t size;
    uint32_t bytes = 0;
    TRY(CHECKED("find its size", cuda.find_global(&address, &size, module, name)));
    TRY(CHECKED("read its size", cuda.read(&bytes, address, sizeof bytes)));
    TRY(device_check_kernel(&gpu->device, 0, 0, bytes, failure));
    kernel->dynamic_shared_bytes = bytes;
    return CHECKED("give it shared memory",
                   cuda.configure(kernel->function, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, (int)bytes));
}

const struct vendor nvidia_vendor = {
    .driver = &cuda_driver,
    .calls = &cuda.common,
    .load = load_library,
    .error_string = error_string,
    .describe = describe,
    .enter = enter,
    .get_current = get_current,
    .set_current = set_current,
    .is_device_memory = is_device_memory,
    .create_context = create_context,
    .destroy_context = destroy_context,
    .size_kernel = size_kernel,
};

static akd_status discover(struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                           struct failure *failure) {
    return cuda_like_discover(&nvidia_vendor, devices, count, failure);
}

static akd_status open_device(int index, struct gpu_device **device, struct failure *failure) {
    return cuda_like_open(&nvidia_vendor, index, device, failure);
}

const struct driver cuda_driver = {
    .name = "cuda", .discover = discover, .open = open_device, CUDA_LIKE_MEMBERS(CUDA_LIKE_MEMBER)};
