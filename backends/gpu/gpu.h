/* The GPU back end, as the daemon sees it. gpu_discover and gpu_open load a vendor's libraries, so
 * they are called only in a child process, and each child uses one driver. */
#ifndef AKD_GPU_H
#define AKD_GPU_H

#include "backend.h"
#include "gpu/traits.h"

enum {
    GPU_MAX_DEVICES = 64
};

struct gpu_info {
    char name[128];
    char bus_address[16]; /* "0000:3b:00", the same through every API; empty if unknown */
    char serial[72];      /* tells apart the partitions of one card; empty if unknown */
    char problem[512];    /* why it is unusable and what to install; empty if it is usable */
    bool emulated;
    bool is_exclusive; /* a process that opens it shuts out every other */
    uint64_t memory_bytes;
    struct gpu_traits traits;
};

/* "cuda", "opencl" and so on, the most preferred first; NULL past the last. Loads nothing. */
const char *gpu_driver_name(int index);

/* The device memory that a job's plan takes beside its operands, found by a dry run of its planner.
 * It reads no operand, loads nothing and takes microseconds. `pool` holds the plan meanwhile. */
int64_t gpu_scratch_bytes(const struct gpu_traits *traits, const struct job *job,
                          struct block_pool *pool);

/* Lists a driver's devices, usable or not. Fails, with what to install, if it has none. */
akd_status gpu_discover(const char *driver, struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                        struct failure *failure);

/* The back end has one thread. After AKD_DEVICE_FAILED from any call on it, only a new process can
 * use the device. */
akd_status gpu_open(const char *driver, int index, struct backend **backend,
                    struct failure *failure);
/* From now on it takes no more device memory than this in all. */
void gpu_limit_memory(struct backend *backend, uint64_t bytes);

/* Given one line for each tunable as it is settled, with no newline. */
typedef void gpu_tune_report(void *context, const char *line);

/* Searches for the tile sizes that are fastest on this device, and keeps them on disk, where each
 * later gpu_open of the same model finds them. It takes minutes, in which no other call may be made
 * on the back end. A failure keeps the earlier values. */
akd_status gpu_tune(struct backend *backend, gpu_tune_report *report, void *context,
                    struct failure *failure);

#endif
