/* libakd-gpu's entry points. Each leaves the thread's current context as it found it. */
#include <stdlib.h>
#include <string.h>

#include "gpu/borrowed.h"
#include "gpu/stream/backend.h"

enum {
    IDLE_PLAN_BYTES = 4 << 20
};

/* Evaluates `work`, a status, with the card's context current. */
#define IN_CONTEXT(backend, failure, work)                                                 \
    ({                                                                                     \
        const struct driver *entered = (backend)->device->driver;                          \
        struct callers_context saved = {.card = -1};                                       \
        akd_status outcome =                                                               \
            borrowed_enter((backend)->device, (backend)->stream->handle, &saved, failure); \
        outcome = outcome == AKD_OK ? (work) : outcome;                                    \
        borrowed_leave(entered, saved, outcome);                                           \
        outcome;                                                                           \
    })

static akd_status refuse_capture(struct gpu_device *device, const char *action,
                                 struct failure *failure) {
    bool is_capturing;
    TRY(borrowed_is_capturing(device, &is_capturing, failure));
    return is_capturing ? fail(failure, AKD_BAD_ARGUMENT,
                               "the stream is being captured, so akd cannot %s", action)
                        : AKD_OK;
}

static akd_status start(struct stream_backend *backend, struct failure *failure) {
    struct gpu_device *device = backend->device;
    TRY(refuse_capture(device, "start on it: make the same call once before the capture", failure));
    void *word;
    TRY(device->driver->allocate(device, MEMORY_STAGING, sizeof(uint64_t), &word, failure));
    backend->faults.word = word;
    *backend->faults.word = 0;
    return AKD_OK;
}

/* The caller's streams may be gone by now. Freeing pinned memory waits for the whole card, so the
 * kernels have ended before they are unloaded. */
static void close_backend(struct stream_backend *backend) {
    struct gpu_device *device = backend->device;
    const struct driver *driver = device->driver;
    struct callers_context saved = {.card = -1};
    akd_status status = borrowed_enter(device, NULL, &saved, &(struct failure){0});
    if (backend->faults.word)
        driver->release(device, MEMORY_STAGING, backend->faults.word);
    programs_close(&backend->programs);
    driver->close(device);
    borrowed_leave(driver, saved, status);
    cache_close(backend->programs.cache);
    block_pool_trim(&backend->plans);
    free(backend);
}

static akd_status open_backend(const char *driver, int *index, const struct callers_stream *stream,
                               struct stream_backend **opened, struct failure *failure) {
    struct stream_backend *backend = calloc(1, sizeof *backend);
    if (!backend)
        return fail_errno(failure, "cannot open %s", driver);
    if (borrowed_open(driver, index, &backend->device, failure) != AKD_OK) {
        free(backend);
        return failure_status(failure);
    }
    backend->card = *index;
    backend->stream = stream;
    programs_init(&backend->programs, backend->device, cache_open());
    /* The stream or a graph may run a kernel at any later time. */
    backend->programs.keeps_all = true;
    settings_load(&backend->settings, backend->programs.cache, backend->device);
    block_pool_init(&backend->plans, IDLE_PLAN_BYTES);
    akd_status status = IN_CONTEXT(backend, failure, start(backend, failure));
    if (status == AKD_OK)
        *opened = backend;
    else
        close_backend(backend);
    return status;
}

static akd_status enqueue(struct stream_backend *backend, const struct stream_job *job,
                          struct profile *profile, struct failure *failure) {
    return IN_CONTEXT(backend, failure, stream_enqueue(backend, job, profile, failure));
}

static akd_status wait_for_stream(struct stream_backend *backend, struct failure *failure) {
    TRY(refuse_capture(backend->device, "wait for it", failure));
    TRY(borrowed_synchronize(backend->device, failure));
    return fault_report_take(&backend->faults, failure);
}

static akd_status synchronize(struct stream_backend *backend, struct failure *failure) {
    return IN_CONTEXT(backend, failure, wait_for_stream(backend, failure));
}

/* The operands stay as far from a boundary as they are in the image. */
static akd_status run_copied(struct stream_backend *backend, struct job job, struct extent image,
                             void *pinned, void *on_card, struct failure *failure) {
    struct gpu_device *device = backend->device;
    struct device_address host = {pinned, 0},
                          card = {on_card, (int64_t)((uintptr_t)image.start % GPU_ALIGNMENT)};
    FOR_EACH_OPERAND (slot, &job) {
        char *data = job.operands[slot].data;
        if (slot != SLOT_OFFSETS && data)
            job.operands[slot].data = (char *)on_card + card.offset + (data - image.start);
    }
    memcpy(pinned, image.start, image.bytes);
    TRY(device->driver->copy(device, QUEUE_COMPUTE,
                             &(struct device_copy){COPY_TO_DEVICE, card, host, image.bytes},
                             failure));
    TRY(stream_enqueue(backend, &(struct stream_job){.job = &job}, &(struct profile){0}, failure));
    TRY(device->driver->copy(device, QUEUE_COMPUTE,
                             &(struct device_copy){COPY_TO_HOST, host, card, image.bytes},
                             failure));
    TRY(wait_for_stream(backend, failure));
    memcpy(image.start, pinned, image.bytes);
    return AKD_OK;
}

static akd_status run_on_copy(struct stream_backend *backend, const struct job *job,
                              struct extent image, struct failure *failure) {
    struct gpu_device *device = backend->device;
    const struct driver *driver = device->driver;
    struct callers_context saved = {.card = -1};
    void *pinned = NULL, *on_card = NULL;
    akd_status status = borrowed_enter(device, backend->stream->handle, &saved, failure);
    if (status == AKD_OK)
        status = driver->allocate(device, MEMORY_STAGING, image.bytes, &pinned, failure);
    if (status == AKD_OK)
        status =
            driver->allocate(device, MEMORY_DEVICE, image.bytes + GPU_ALIGNMENT, &on_card, failure);
    if (status == AKD_OK)
        status = run_copied(backend, *job, image, pinned, on_card, failure);
    if (on_card)
        driver->release(device, MEMORY_DEVICE, on_card);
    if (pinned)
        driver->release(device, MEMORY_STAGING, pinned);
    borrowed_leave(driver, saved, status);
    return status;
}

static akd_status find_card(const char *driver, const void *memory, int *index,
                            struct failure *failure) {
    TRY(borrowed_find_card(driver, memory, index, failure));
    if (*index == CARD_NONE)
        return fail(failure, AKD_BAD_ARGUMENT, "%p is not in the memory of any %s card", memory,
                    driver);
    *index = *index == CARD_ANY ? -1 : *index;
    return AKD_OK;
}

__attribute__((visibility("default"))) const struct gpu_library akd_gpu_library = {
    .version = AKD_VERSION,
    .job_bytes = sizeof(struct job),
    .open = open_backend,
    .close = close_backend,
    .enqueue = enqueue,
    .synchronize = synchronize,
    .run_on_copy = run_on_copy,
    .find_card = find_card,
};
