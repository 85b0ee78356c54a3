/* libakd-gpu: the GPU planners and kernels in the caller's own process, for arrays that are on a
 * card already. libakd opens it on demand, and this header is all that the two share. They must
 * come from one build. */
#ifndef AKD_GPU_STREAM_LIBRARY_H
#define AKD_GPU_STREAM_LIBRARY_H

#include "device/stream/arguments.h"
#include "failure.h"
#include "job.h"

#define GPU_LIBRARY_FILE "libakd-gpu.so.0"
#define GPU_LIBRARY_SYMBOL "akd_gpu_library"

/* A card, with its loaded kernels. One thread at a time may use it. */
struct stream_backend;

/* Where work goes, and where its scratch comes from. The functions are as in akd_stream_options. */
struct callers_stream {
    void *handle;
    void *(*allocate)(size_t bytes, void *stream, void *context);
    void (*release)(void *memory, void *stream, void *context);
    void *allocator_context;
};

/* A checked job whose operands are device pointers, but for its offsets and `host_inputs`. */
struct stream_job {
    const struct job *job;
    uint32_t host_inputs; /* a bit for each input that is a small table in the host's memory */
    /* NULL, or the first input's real layout. The job then describes a contiguous copy. */
    const struct strided_view *scattered;
};

struct gpu_library {
    const char *version;
    size_t job_bytes;

    /* An `index` of -1 becomes the current card's. */
    akd_status (*open)(const char *driver, int *index, const struct callers_stream *stream,
                       struct stream_backend **backend, struct failure *failure);
    void (*close)(struct stream_backend *backend);
    /* Both report a fault that an earlier job has met on the device. `enqueue` then does no more.
     */
    akd_status (*enqueue)(struct stream_backend *backend, const struct stream_job *job,
                          struct profile *profile, struct failure *failure);
    akd_status (*synchronize)(struct stream_backend *backend, struct failure *failure);
    /* For the self-test. It runs a job whose operands lie in `image`, in the host's memory, on a
     * copy of that on the card. Then it waits, and copies the whole image back. */
    akd_status (*run_on_copy)(struct stream_backend *backend, const struct job *job,
                              struct extent image, struct failure *failure);
    akd_status (*find_card)(const char *driver, const void *memory, int *index,
                            struct failure *failure);
};

#endif
