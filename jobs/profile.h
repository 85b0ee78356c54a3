/* What a job cost. */
#ifndef AKD_PROFILE_H
#define AKD_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PROFILE_MAX_KERNELS = 16,
    KERNEL_NAME_SIZE = 32
};

struct profile {
    int64_t queued_ns, copy_ns, run_ns;
    int64_t busy_ns; /* what it would have taken with the device to itself */
    uint64_t launches, traffic_bytes, workspace_bytes;
    uint32_t batch;     /* the jobs that ran as one with it; 0 if it ran alone */
    bool wants_restart; /* its worker holds memory that only its end would give back */
    uint32_t kernel_count;
    struct kernel_time {
        char name[KERNEL_NAME_SIZE];
        uint32_t launches;
        int64_t ns;
    } kernels[PROFILE_MAX_KERNELS];
};

/* Leaves the list of kernels alone, since clearing it would slow a small job. */
static inline void profile_reset(struct profile *profile) {
    __builtin_memset(profile, 0, offsetof(struct profile, kernels));
}

#endif
