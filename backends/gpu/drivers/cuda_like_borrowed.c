/* CUDA's and HIP's cards in the caller's own process. */
#include <string.h>

#include "gpu/borrowed.h"
#include "gpu/drivers/cuda_like.h"

enum {
    POINTER_MEMORY_TYPE = 2,
    POINTER_IS_MANAGED = 8,
    POINTER_CARD = 9
};

static struct cuda_like_device *own(struct gpu_device *device) {
    return (struct cuda_like_device *)device;
}

#define ON_STREAM(action, member, ...)                                                            \
    cuda_like_check(own(device)->vendor, own(device)->vendor->calls->member(__VA_ARGS__), action, \
                    failure)
#define STREAM (own(device)->streams[QUEUE_COMPUTE])

static akd_status start_vendor(const char *driver, const struct vendor **vendor,
                               struct failure *failure) {
    *vendor = strcmp(driver, hip_driver.name) == 0 ? &amd_vendor : &nvidia_vendor;
    if (strcmp(driver, (*vendor)->driver->name) != 0)
        return fail(failure, AKD_NO_DEVICE,
                    "\"%s\" has no streams that akd can use: only cuda and hip have", driver);
    return cuda_like_count(*vendor, &(int){0}, failure);
}

akd_status borrowed_open(const char *driver, int *index, struct gpu_device **device,
                         struct failure *failure) {
    const struct vendor *vendor;
    struct callers_context current;
    struct cuda_like_device *gpu;
    TRY(start_vendor(driver, &vendor, failure));
    TRY(cuda_like_check(vendor, vendor->get_current(&current), "find the current card", failure));
    if (*index < 0)
        *index = current.card < 0 ? 0 : current.card;
    TRY(cuda_like_new(vendor, *index, &gpu, failure));
    gpu->is_borrowed = true;
    gpu->context = current.card == gpu->card ? current.context : NULL;
    if (!gpu->context && vendor->create_context && vendor->create_context(gpu, failure) != AKD_OK) {
        cuda_like_close(&gpu->device);
        vendor->set_current(current);
        return failure_status(failure);
    }
    *device = &gpu->device;
    return AKD_OK;
}

akd_status borrowed_enter(struct gpu_device *device, void *stream, struct callers_context *saved,
                          struct failure *failure) {
    const struct vendor *vendor = own(device)->vendor;
    STREAM = stream;
    int code = vendor->get_current(saved);
    return cuda_like_check(vendor, code ? code : vendor->enter(own(device)), "use the card",
                           failure);
}

void borrowed_leave(const struct driver *driver, struct callers_context saved, akd_status outcome) {
    const struct vendor *vendor = driver == &hip_driver ? &amd_vendor : &nvidia_vendor;
    vendor->set_current(saved);
    if (outcome != AKD_OK && vendor->clear_error)
        vendor->clear_error();
}

/* Each query fails for memory that the library does not know. */
static int card_of(const struct vendor *vendor, const void *memory) {
    int type = 0, card = 0, is_managed = 0;
    if (vendor->calls->locate(&type, POINTER_MEMORY_TYPE, memory) != 0 ||
        vendor->calls->locate(&is_managed, POINTER_IS_MANAGED, memory) != 0)
        return CARD_NONE;
    if (is_managed)
        return CARD_ANY;
    return vendor->is_device_memory(type) && vendor->calls->locate(&card, POINTER_CARD, memory) == 0
               ? card
               : CARD_NONE;
}

int borrowed_card_of(struct gpu_device *device, const void *memory) {
    return card_of(own(device)->vendor, memory);
}

akd_status borrowed_find_card(const char *driver, const void *memory, int *card,
                              struct failure *failure) {
    const struct vendor *vendor;
    TRY(start_vendor(driver, &vendor, failure));
    *card = card_of(vendor, memory);
    if (*card == CARD_NONE && vendor->clear_error)
        vendor->clear_error();
    return AKD_OK;
}

akd_status borrowed_allocate(struct gpu_device *device, size_t bytes, void **memory,
                             struct failure *failure) {
    return ON_STREAM("allocate in stream order", allocate_in_order, memory, bytes, STREAM);
}

akd_status borrowed_release(struct gpu_device *device, void *memory, struct failure *failure) {
    return ON_STREAM("free in stream order", release_in_order, memory, STREAM);
}

akd_status borrowed_is_capturing(struct gpu_device *device, bool *is_capturing,
                                 struct failure *failure) {
    int state = 0;
    akd_status status = ON_STREAM("use the stream", is_capturing, STREAM, &state);
    *is_capturing = state != 0;
    return status;
}

akd_status borrowed_synchronize(struct gpu_device *device, struct failure *failure) {
    return ON_STREAM("finish the stream's work", synchronize, STREAM);
}
