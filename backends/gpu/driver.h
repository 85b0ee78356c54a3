/* What the GPU back end needs from a vendor's API. A driver holds no algorithm.
 *
 * Work is put on one of three queues, each of which runs in order, and events order one queue after
 * another. One thread at a time does that; memory, modules and kernels may be made and freed on
 * any thread. AKD_DEVICE_FAILED means that the device is lost to this process. */
#ifndef AKD_GPU_DRIVER_H
#define AKD_GPU_DRIVER_H

#include "gpu/gemm.h"
#include "gpu/gpu.h"

enum gpu_queue {
    QUEUE_COMPUTE,
    QUEUE_UPLOAD,
    QUEUE_DOWNLOAD,
    QUEUE_COUNT
};

/* A device's events are numbered. Those from FIRST_TIMER also note the time, which costs more. */
enum {
    EVENTS_PER_QUEUE = 64,
    FIRST_TIMER = QUEUE_COUNT * EVENTS_PER_QUEUE,
    EVENT_COUNT = FIRST_TIMER + EVENTS_PER_QUEUE
};

enum {
    GPU_MAX_ARGUMENTS = 20,
    GPU_ALIGNMENT = 128 /* of an allocation, at least */
};

enum memory_kind {
    MEMORY_DEVICE, /* a handle that only the driver understands */
    MEMORY_STAGING /* host memory that the device copies at full speed */
};

struct device_address {
    void *memory; /* NULL for a null pointer */
    int64_t offset;
};

enum copy_kind {
    COPY_TO_DEVICE,
    COPY_TO_HOST,
    COPY_WITHIN_DEVICE
};

/* The host's end of a copy is an address too, whose `memory` is an ordinary pointer. */
struct device_copy {
    enum copy_kind kind;
    struct device_address to, from;
    size_t bytes;
};

struct device_argument {
    struct device_address address; /* if `bytes` is 0 */
    const void *value;
    size_t bytes;
};

/* Runs `blocks` blocks from `first_block`, of a grid of `grid_blocks`. */
struct device_launch {
    void *kernel;
    uint32_t threads, first_block, blocks, grid_blocks;
    int argument_count;
    const struct device_argument *arguments;
};

/* From malloc. */
struct binary {
    void *data;
    size_t bytes;
};

/* A driver's own state has this as its first member. */
struct gpu_device {
    const struct driver *driver;
    struct gpu_info info;
    /* All that a binary depends on but its source: the chip, the compiler and its options. */
    char target[512];
    uint64_t traffic_bytes; /* read and written by kernels so far, if the driver can count it */
};

struct driver {
    const char *name;
    akd_status (*discover)(struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                           struct failure *failure);
    akd_status (*open)(int index, struct gpu_device **device, struct failure *failure);
    void (*close)(struct gpu_device *device);

    akd_status (*allocate)(struct gpu_device *device, enum memory_kind kind, size_t bytes,
                           void **memory, struct failure *failure);
    void (*release)(struct gpu_device *device, enum memory_kind kind, void *memory);
    /* May be NULL. Device memory passes to a new user, who may touch its first `bytes`. */
    void (*recycle)(struct gpu_device *device, void *memory, size_t bytes);
    /* Makes host memory as good as staging, if it can. NULL if all of it is. */
    bool (*pin)(struct gpu_device *device, void *memory, size_t bytes);
    void (*unpin)(struct gpu_device *device, void *memory);

    /* Compiles and loads a source. It also gives a binary for `load`, if one is worth keeping. */
    akd_status (*build)(struct gpu_device *device, const char *source, void **module,
                        struct binary *binary, struct failure *failure);
    akd_status (*load)(struct gpu_device *device, struct binary binary, void **module,
                       struct failure *failure);
    void (*unload)(struct gpu_device *device, void *module);
    /* Refuses a kernel that the device cannot launch with that many threads. */
    akd_status (*find)(struct gpu_device *device, void *module, const char *entry, int threads,
                       void **kernel, struct failure *failure);
    /* May be NULL. */
    void (*forget)(struct gpu_device *device, void *kernel);

    akd_status (*copy)(struct gpu_device *device, enum gpu_queue queue,
                       const struct device_copy *copy, struct failure *failure);
    /* These two go on QUEUE_COMPUTE. */
    akd_status (*fill)(struct gpu_device *device, struct device_address to, uint8_t value,
                       size_t bytes, struct failure *failure);
    akd_status (*launch)(struct gpu_device *device, const struct device_launch *launch,
                         struct failure *failure);

    /* Both are NULL where the vendor has no BLAS. Loading it takes up to seconds, the first time,
     * so any thread may do that ahead of need. A missing library is no failure. */
    akd_status (*load_blas)(struct gpu_device *device, struct failure *failure);
    /* Goes on QUEUE_COMPUTE, after `load_blas`. AKD_NO_DEVICE if the library is not installed, or
     * does not offer that product. */
    akd_status (*gemm)(struct gpu_device *device, const struct gemm *gemm,
                       const struct device_address operands[GEMM_OPERANDS],
                       struct failure *failure);

    /* The event happens once what is on the queue now has run. */
    akd_status (*record)(struct gpu_device *device, enum gpu_queue queue, int event,
                         struct failure *failure);
    /* What is put on the queue from now on runs after the event. */
    akd_status (*follow)(struct gpu_device *device, enum gpu_queue queue, int event,
                         struct failure *failure);
    /* AKD_PENDING if the event has not happened and `block` is false. */
    akd_status (*wait)(struct gpu_device *device, int event, bool block, struct failure *failure);
    /* Between two timers that have happened; 0 if it is not known. */
    int64_t (*elapsed_ns)(struct gpu_device *device, int earlier, int later);
};

/* For `find`, given the most threads that the compiled kernel allows, and its shared memory. */
static inline akd_status device_check_kernel(const struct gpu_device *device, int threads,
                                             int64_t most_threads, int64_t shared_bytes,
                                             struct failure *failure) {
    if (threads > most_threads)
        return fail(failure, AKD_NO_DEVICE, "it has %d threads, and the device runs %lld of it",
                    threads, (long long)most_threads);
    if (shared_bytes > device->info.traits.shared_bytes)
        return fail(failure, AKD_NO_DEVICE,
                    "it has %lld bytes of shared memory, and the device has %d",
                    (long long)shared_bytes, device->info.traits.shared_bytes);
    return AKD_OK;
}

extern const struct driver cuda_driver, hip_driver, opencl_driver, sim_driver;

#endif
