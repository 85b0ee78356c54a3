/* The back end for a caller's stream. Its `plan` enqueues the whole job, and leaves no steps. */
#ifndef AKD_GPU_STREAM_BACKEND_H
#define AKD_GPU_STREAM_BACKEND_H

#include "gpu/programs.h"
#include "gpu/stream/faults.h"
#include "gpu/stream/library.h"

struct stream_backend {
    struct backend backend;
    struct gpu_device *device; /* borrowed */
    int card;
    const struct callers_stream *stream; /* libakd's, which may change it between calls */
    struct settings settings;
    struct programs programs;
    struct block_pool plans; /* host memory */
    struct fault_report faults;
    bool has_loaded_blas;
    const struct stream_job *current; /* while it is being enqueued */
};

/* The device must have been entered. */
akd_status stream_enqueue(struct stream_backend *backend, const struct stream_job *job,
                          struct profile *profile, struct failure *failure);

#endif
