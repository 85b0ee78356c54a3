/* The HIP driver: ROCm's runtime, from 5.7 on. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "gpu/drivers/cuda_like.h"

enum {
    /* A version is its major times 10^7, plus its minor times 10^5, plus a patch number. */
    VERSION_MAJOR = 10000000,
    VERSION_MINOR = 100000,
    OLDEST_VERSION = 5 * VERSION_MAJOR + 7 * VERSION_MINOR
};

/* ROCm 5's hipDeviceProp_t, which the symbol hipGetDeviceProperties fills in every later release
 * too. Nothing else names the chip. */
struct hip_properties {
    char name[256];
    size_t memory_bytes, shared_bytes;
    int registers, warp_width, max_threads;
    char sizes_and_clocks[52];
    int multiprocessors;
    char abilities[56];
    char chip[256];
    char rest[1024];
};

static struct hip_calls {
    struct cuda_like_calls common;
    const char *(*error_string)(int code);
    int (*properties)(struct hip_properties *properties, int card);
    int (*enter)(int card);
    int (*current_card)(int *card);
    int (*take_last_error)(void);
    void *library;
} hip;

static akd_status accept_library(void *library, void *context, struct failure *failure) {
    (void)context;
    static const struct symbol symbols[] = {
        {"hipGetErrorString", offsetof(struct hip_calls, error_string)},
        {"hipGetDeviceProperties", offsetof(struct hip_calls, properties)},
        {"hipSetDevice", offsetof(struct hip_calls, enter)},
        {"hipGetDevice", offsetof(struct hip_calls, current_card)},
        {"hipGetLastError", offsetof(struct hip_calls, take_last_error)},
#define X(member, cuda_name, name, ...) {#name, offsetof(struct cuda_like_calls, member)},
        CUDA_LIKE_CALLS(X){0}
#undef X
    };
    hip.library = library;
    hip.common.card_uuid = dlsym(library, "hipDeviceGetUuid");
    return library_bind(library, symbols, &hip, failure);
}

static akd_status load_library(struct failure *failure) {
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
    failure_set(failure, AKD_NO_DEVICE, "there is no libamdhip64.so.7, .6 or .5");
    /* A caller's pointers and streams mean nothing to any runtime but the one that it has loaded.
     * PyTorch brings its own, which may be older than the machine's. */
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        void *loaded = dlopen(names[at], RTLD_NOW | RTLD_NOLOAD);
        if (loaded && accept_library(loaded, NULL, failure) == AKD_OK)
            return AKD_OK;
    }
    for (size_t at = 0; at < sizeof names / sizeof *names; at++)
        if (library_search(names[at], accept_library, NULL, failure))
            return AKD_OK;
    return fail(failure, AKD_NO_DEVICE,
                "no HIP runtime (%s): for an AMD card, install ROCm's hip-runtime-amd",
                failure->message);
}

static const char *error_string(int code) {
    return hip.error_string(code);
}

static akd_status describe(struct cuda_like_device *gpu, struct failure *failure) {
    int version = 0;
    TRY(cuda_like_check(&amd_vendor, hip.common.version(&version), "tell its version", failure));
    int major = version / VERSION_MAJOR, minor = version % VERSION_MAJOR / VERSION_MINOR;
    if (version < OLDEST_VERSION)
        return fail(failure, AKD_NO_DEVICE,
                    "its runtime is ROCm %d.%d, and akd needs 5.7: install a newer hip-runtime-amd",
                    major, minor);

    struct hip_properties card = {0};
    TRY(cuda_like_check(&amd_vendor, hip.properties(&card, gpu->card), "describe the card",
                        failure));
    card.chip[sizeof card.chip - 1] = '\0';
    if (strncmp(card.chip, "gfx", 3) != 0 || (card.warp_width != 32 && card.warp_width != 64))
        return fail(
            failure, AKD_NO_DEVICE,
            "ROCm %d.%d describes it in a way that akd does not know: use it through OpenCL", major,
            minor);
    /* Without libdrm's table of names, a card has none. */
    struct gpu_info *info = &gpu->device.info;
    if (!*info->name)
        snprintf(info->name, sizeof info->name, "AMD %.*s", (int)strcspn(card.chip, ":"),
                 card.chip);
    struct gpu_traits *traits = &gpu->device.info.traits;
    traits->warp_width = card.warp_width;
    traits->multiprocessors = card.multiprocessors;
    traits->max_threads = card.max_threads;
    traits->shared_bytes = (int)card.shared_bytes;
    return hiprtc_open(hip.library, major, minor, card.chip, &gpu->compiler, failure);
}

static int enter(struct cuda_like_device *gpu) {
    return hip.enter(gpu->card);
}

static int get_current(struct callers_context *current) {
    *current = (struct callers_context){.card = -1};
    return hip.current_card(&current->card);
}

static int set_current(struct callers_context current) {
    return current.card < 0 ? 0 : hip.enter(current.card);
}

/* ROCm 6 renumbered hipMemoryType to match CUDA's. */
static bool is_device_memory(int type) {
    int version = 0;
    hip.common.version(&version);
    return type == (version < 6 * VERSION_MAJOR ? 1 : 2);
}

static void clear_error(void) {
    hip.take_last_error();
}

const struct vendor amd_vendor = {
    .driver = &hip_driver,
    .calls = &hip.common,
    .load = load_library,
    .error_string = error_string,
    .describe = describe,
    .enter = enter,
    .get_current = get_current,
    .set_current = set_current,
    .is_device_memory = is_device_memory,
    .clear_error = clear_error,
};

static akd_status discover(struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                           struct failure *failure) {
    return cuda_like_discover(&amd_vendor, devices, count, failure);
}

static akd_status open_device(int index, struct gpu_device **device, struct failure *failure) {
    return cuda_like_open(&amd_vendor, index, device, failure);
}

const struct driver hip_driver = {
    .name = "hip", .discover = discover, .open = open_device, CUDA_LIKE_MEMBERS(CUDA_LIKE_MEMBER)};
