/* All that the CUDA and HIP drivers share. HIP copies CUDA's driver API call for call, with the
 * same flags and error codes, so cuda.c and hip.c give only the names and describe the cards.
 *
 * The declarations are akd's own, so that it builds with no toolkit. The tests run them against
 * libraries that are built on the vendors' headers. */
#ifndef AKD_GPU_CUDA_LIKE_H
#define AKD_GPU_CUDA_LIKE_H

#include "gpu/borrowed.h"
#include "gpu/drivers/library.h"
#include "gpu/drivers/rtc.h"
#include "gpu/drivers/vendor_blas.h"

enum {
    UUID_BYTES = 16
};

/* X(member, CUDA's symbol, HIP's symbol, parameters...). Each returns an error code. A device's
 * address is a pointer here and in HIP, and a 64-bit integer in CUDA. */
/* clang-format off */
#define CUDA_LIKE_CALLS(X)                                                                         \
    X(init, cuInit, hipInit, unsigned flags)                                                       \
    X(version, cuDriverGetVersion, hipRuntimeGetVersion, int *version)                             \
    X(card_count, cuDeviceGetCount, hipGetDeviceCount, int *count)                                 \
    X(card, cuDeviceGet, hipDeviceGet, int *card, int index)                                       \
    X(card_name, cuDeviceGetName, hipDeviceGetName, char *name, int size, int card)                \
    X(card_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem, size_t *bytes, int card)                \
    X(card_address, cuDeviceGetPCIBusId, hipDeviceGetPCIBusId, char *text, int size, int card)     \
    X(allocate, cuMemAlloc_v2, hipMalloc, void **memory, size_t bytes)                             \
    X(release, cuMemFree_v2, hipFree, void *memory)                                                \
    X(allocate_host, cuMemHostAlloc, hipHostMalloc, void **memory, size_t bytes, unsigned flags)   \
    X(release_host, cuMemFreeHost, hipHostFree, void *memory)                                      \
    X(pin, cuMemHostRegister_v2, hipHostRegister, void *memory, size_t bytes, unsigned flags)      \
    X(unpin, cuMemHostUnregister, hipHostUnregister, void *memory)                                 \
    X(allocate_in_order, cuMemAllocAsync, hipMallocAsync, void **memory, size_t bytes,             \
      void *stream)                                                                                \
    X(release_in_order, cuMemFreeAsync, hipFreeAsync, void *memory, void *stream)                  \
    X(locate, cuPointerGetAttribute, hipPointerGetAttribute, int *value, int attribute,            \
      const void *memory)                                                                          \
    X(load, cuModuleLoadData, hipModuleLoadData, void **module, const void *image)                 \
    X(unload, cuModuleUnload, hipModuleUnload, void *module)                                       \
    X(find, cuModuleGetFunction, hipModuleGetFunction, void **function, void *module,              \
      const char *name)                                                                            \
    X(inspect, cuFuncGetAttribute, hipFuncGetAttribute, int *value, int attribute, void *function) \
    X(upload, cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, void *to, void *from, size_t bytes,        \
      void *stream)                                                                                \
    X(download, cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, void *to, void *from, size_t bytes,      \
      void *stream)                                                                                \
    X(copy, cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, void *to, void *from, size_t bytes,          \
      void *stream)                                                                                \
    X(fill, cuMemsetD8Async, hipMemsetD8Async, void *to, unsigned char value, size_t bytes,        \
      void *stream)                                                                                \
    X(launch, cuLaunchKernel, hipModuleLaunchKernel, void *function, unsigned blocks_x,            \
      unsigned blocks_y, unsigned blocks_z, unsigned threads_x, unsigned threads_y,                \
      unsigned threads_z, unsigned shared_bytes, void *stream, void **arguments, void **extra)     \
    X(create_stream, cuStreamCreate, hipStreamCreateWithFlags, void **stream, unsigned flags)      \
    X(destroy_stream, cuStreamDestroy_v2, hipStreamDestroy, void *stream)                          \
    X(is_capturing, cuStreamIsCapturing, hipStreamIsCapturing, void *stream, int *state)           \
    X(synchronize, cuStreamSynchronize, hipStreamSynchronize, void *stream)                        \
    X(follow, cuStreamWaitEvent, hipStreamWaitEvent, void *stream, void *event, unsigned flags)    \
    X(create_event, cuEventCreate, hipEventCreateWithFlags, void **event, unsigned flags)          \
    X(destroy_event, cuEventDestroy_v2, hipEventDestroy, void *event)                              \
    X(record, cuEventRecord, hipEventRecord, void *event, void *stream)                            \
    X(query, cuEventQuery, hipEventQuery, void *event)                                             \
    X(elapsed, cuEventElapsedTime, hipEventElapsedTime, float *ms, void *earlier, void *later)
/* clang-format on */

struct cuda_like_calls {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member */
#define X(member, cuda, hip, ...) int (*member)(__VA_ARGS__);
    CUDA_LIKE_CALLS(X)
#undef X
    /* NULL where the library lacks it. It only tells apart the parts of one card. */
    int (*card_uuid)(uint8_t uuid[UUID_BYTES], int card);
};

struct cuda_like_device {
    struct gpu_device device;
    const struct vendor *vendor;
    int card;
    struct rtc compiler;

    void *context; /* CUDA's */
    bool has_retained_context;
    bool is_borrowed; /* its one stream is the caller's */
    void *streams[QUEUE_COUNT], *events[EVENT_COUNT];
    struct vendor_blas blas;
};

struct cuda_like_kernel {
    void *function;
    unsigned dynamic_shared_bytes;
};

struct vendor {
    const struct driver *driver;
    const struct cuda_like_calls *calls;
    /* Opens the library and fills in the calls, or says what to install. */
    akd_status (*load)(struct failure *failure);
    /* NULL for a code that it does not know. */
    const char *(*error_string)(int code);
    /* Fills in the traits and the compiler, or says why the card is unusable. */
    akd_status (*describe)(struct cuda_like_device *gpu, struct failure *failure);
    /* Makes the card the calling thread's own, and returns an error code. */
    int (*enter)(struct cuda_like_device *gpu);
    /* These two give an error code too. */
    int (*get_current)(struct callers_context *current);
    int (*set_current)(struct callers_context current);
    /* Given what `locate` says of a pointer's type of memory. */
    bool (*is_device_memory)(int type);

    /* The rest may be NULL. */
    /* Forgets the thread's last error, which the caller would take for its own. */
    void (*clear_error)(void);
    akd_status (*create_context)(struct cuda_like_device *gpu, struct failure *failure);
    void (*destroy_context)(struct cuda_like_device *gpu);
    /* Gives a kernel the shared memory that its launches must ask for. */
    akd_status (*size_kernel)(struct cuda_like_device *gpu, void *module, const char *entry,
                              struct cuda_like_kernel *kernel, struct failure *failure);
};

extern const struct vendor nvidia_vendor, amd_vendor;

static inline char *cuda_like_pointer(struct device_address address) {
    return address.memory ? (char *)address.memory + address.offset : NULL;
}

/* Turns an error code into a failure that says what akd was doing, such as "load a module". */
akd_status cuda_like_check(const struct vendor *vendor, int code, const char *action,
                           struct failure *failure);

/* Loads and starts the vendor's library. */
akd_status cuda_like_count(const struct vendor *vendor, int *count, struct failure *failure);
/* A card that is described, and has no context yet. */
akd_status cuda_like_new(const struct vendor *vendor, int index, struct cuda_like_device **made,
                         struct failure *failure);
akd_status cuda_like_discover(const struct vendor *vendor, struct gpu_info devices[GPU_MAX_DEVICES],
                              int *count, struct failure *failure);
akd_status cuda_like_open(const struct vendor *vendor, int index, struct gpu_device **device,
                          struct failure *failure);

/* The rest of `struct driver`, and an initialiser for it. */
/* clang-format off */
#define CUDA_LIKE_MEMBERS(X)                                                                     \
    X(close) X(allocate) X(release) X(pin) X(unpin) X(build) X(load) X(unload) X(find) X(forget) \
    X(copy) X(fill) X(launch) X(load_blas) X(gemm) X(record) X(follow) X(wait) X(elapsed_ns)
/* clang-format on */

#define X(member) __typeof__(*((struct driver *)0)->member) cuda_like_##member;
CUDA_LIKE_MEMBERS(X)
#undef X

#define CUDA_LIKE_MEMBER(member) .member = cuda_like_##member,

#endif
