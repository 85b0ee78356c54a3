/* Finds, opens and closes CUDA's and HIP's cards. Finding them makes no context. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/drivers/cuda_like.h"

enum {
    STREAM_NON_BLOCKING = 1,
    EVENT_WITHOUT_TIMING = 2
};

akd_status cuda_like_count(const struct vendor *vendor, int *count, struct failure *failure) {
    TRY(vendor->load(failure));
    *count = 0;
    int code = vendor->calls->init(0);
    if (cuda_like_check(vendor, code ? code : vendor->calls->card_count(count), "find a card",
                        failure) != AKD_OK)
        return fail(failure, AKD_NO_DEVICE,
                    "%s. If there is one, check that its kernel driver is loaded, matches its "
                    "libraries, and lets this user in",
                    failure->message);
    *count = *count < GPU_MAX_DEVICES ? *count : GPU_MAX_DEVICES;
    return *count > 0 ? AKD_OK
                      : fail(failure, AKD_NO_DEVICE, "there is no %s card", vendor->driver->name);
}

/* NVIDIA's MIG instances differ in their UUIDs, and AMD's partitions in their PCI functions. */
static void find_serial(struct cuda_like_device *gpu, const char *full_address) {
    uint8_t uuid[UUID_BYTES] = {0};
    if (gpu->vendor->calls->card_uuid)
        gpu->vendor->calls->card_uuid(uuid, gpu->card);
    char *end = gpu->device.info.serial;
    for (size_t at = 0; at < sizeof uuid; at++)
        end += sprintf(end, "%02x", uuid[at]);
    sprintf(end, " %.31s", full_address);
}

/* The vendors write "0000:3B:00.0", with a domain of four digits or of eight. */
static void identify(struct cuda_like_device *gpu) {
    char text[32] = "", *end = text;
    if (gpu->vendor->calls->card_address(text, sizeof text - 1, gpu->card) != 0)
        return;
    find_serial(gpu, text);
    unsigned long parts[3];
    for (int at = 0; at < 3; at++) {
        parts[at] = strtoul(end, &end, 16);
        if (at < 2 && *end++ != ':')
            return;
    }
    snprintf(gpu->device.info.bus_address, sizeof gpu->device.info.bus_address, "%04lx:%02lx:%02lx",
             parts[0] & 0xffff, parts[1] & 0xff, parts[2] & 0xff);
}

static akd_status describe(const struct vendor *vendor, int index, struct cuda_like_device *gpu,
                           struct failure *failure) {
    *gpu = (struct cuda_like_device){.device.driver = vendor->driver, .vendor = vendor};
    struct gpu_device *device = &gpu->device;
    const struct cuda_like_calls *calls = vendor->calls;
    size_t bytes = 0;
    int code = calls->card(&gpu->card, index);
    code =
        code ? code : calls->card_name(device->info.name, sizeof device->info.name - 1, gpu->card);
    code = code ? code : calls->card_memory(&bytes, gpu->card);
    TRY(cuda_like_check(vendor, code, "describe the card", failure));
    device->info.memory_bytes = bytes;
    identify(gpu);
    device->info.traits = (struct gpu_traits){
        .has_f64 = true, .has_atomics_64 = true, .largest_allocation = (int64_t)bytes};
    TRY(vendor->describe(gpu, failure));
    rtc_describe(&gpu->compiler, device->target, sizeof device->target);
    return AKD_OK;
}

akd_status cuda_like_discover(const struct vendor *vendor, struct gpu_info devices[GPU_MAX_DEVICES],
                              int *count, struct failure *failure) {
    TRY(cuda_like_count(vendor, count, failure));
    for (int index = 0; index < *count; index++) {
        struct cuda_like_device gpu;
        struct gpu_info *info = &gpu.device.info;
        if (describe(vendor, index, &gpu, failure) != AKD_OK)
            snprintf(info->problem, sizeof info->problem, "%.500s", failure->message);
        devices[index] = *info;
    }
    return AKD_OK;
}

static akd_status start(struct cuda_like_device *gpu, struct failure *failure) {
    const struct vendor *vendor = gpu->vendor;
    if (vendor->create_context)
        TRY(vendor->create_context(gpu, failure));
    int code = vendor->enter(gpu);
    for (int queue = 0; queue < QUEUE_COUNT && !code; queue++)
        code = vendor->calls->create_stream(&gpu->streams[queue], STREAM_NON_BLOCKING);
    for (int event = 0; event < EVENT_COUNT && !code; event++)
        code = vendor->calls->create_event(&gpu->events[event],
                                           event < FIRST_TIMER ? EVENT_WITHOUT_TIMING : 0);
    return cuda_like_check(vendor, code, "make its streams and events", failure);
}

akd_status cuda_like_new(const struct vendor *vendor, int index, struct cuda_like_device **made,
                         struct failure *failure) {
    const char *name = vendor->driver->name;
    int count;
    TRY(cuda_like_count(vendor, &count, failure));
    if (index < 0 || index >= count)
        return fail(failure, AKD_NO_DEVICE, "there is no %s:%d: the last is %s:%d", name, index,
                    name, count - 1);
    struct cuda_like_device described;
    if (describe(vendor, index, &described, failure) != AKD_OK)
        return fail(failure, AKD_NO_DEVICE, "%s:%d is unusable: %s", name, index, failure->message);
    struct cuda_like_device *gpu = *made = malloc(sizeof *gpu);
    if (!gpu)
        return fail_errno(failure, "cannot open %s:%d", name, index);
    *gpu = described;
    pthread_mutex_init(&gpu->blas.lock, NULL);
    return AKD_OK;
}

akd_status cuda_like_open(const struct vendor *vendor, int index, struct gpu_device **device,
                          struct failure *failure) {
    struct cuda_like_device *gpu;
    TRY(cuda_like_new(vendor, index, &gpu, failure));
    akd_status status = start(gpu, failure);
    if (status != AKD_OK) {
        cuda_like_close(&gpu->device);
        return fail(failure, status, "cannot open %s:%d: %s", vendor->driver->name, index,
                    failure->message);
    }
    *device = &gpu->device;
    return AKD_OK;
}

void cuda_like_close(struct gpu_device *device) {
    struct cuda_like_device *gpu = (struct cuda_like_device *)device;
    const struct vendor *vendor = gpu->vendor;
    vendor->enter(gpu);
    vendor_blas_close(&gpu->blas);
    for (int event = 0; event < EVENT_COUNT; event++)
        if (gpu->events[event])
            vendor->calls->destroy_event(gpu->events[event]);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        if (gpu->streams[queue] && !gpu->is_borrowed)
            vendor->calls->destroy_stream(gpu->streams[queue]);
    if (gpu->has_retained_context)
        vendor->destroy_context(gpu);
    free(gpu);
}
