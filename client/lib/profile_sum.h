/* The cost of several jobs together, for an accumulator and for akctl. */
#ifndef AKD_PROFILE_SUM_H
#define AKD_PROFILE_SUM_H

#include <string.h>

#include "akd.h"

static inline void profile_add_kernel(akd_profile *total, const akd_kernel_time *time) {
    for (int at = 0; at < total->kernel_count; at++) {
        if (strcmp(total->kernels[at].name, time->name) == 0) {
            total->kernels[at].launches += time->launches;
            total->kernels[at].us += time->us;
            return;
        }
    }
    if (total->kernel_count < AKD_MAX_KERNELS)
        total->kernels[total->kernel_count++] = *time;
}

static inline void profile_add(akd_profile *total, const akd_profile *part) {
    memcpy(total->device, part->device, sizeof total->device);
    memcpy(total->reason, part->reason, sizeof total->reason);
    double run_us = total->run_us + part->run_us;
    if (run_us > 0)
        total->bytes_per_second +=
            (part->bytes_per_second - total->bytes_per_second) * part->run_us / run_us;
    for (int at = 0; at < part->kernel_count; at++)
        profile_add_kernel(total, &part->kernels[at]);
    total->queued_us += part->queued_us;
    total->copy_us += part->copy_us;
    total->run_us += part->run_us;
    total->launches += part->launches;
    total->traffic_bytes += part->traffic_bytes;
    if (part->workspace_bytes > total->workspace_bytes)
        total->workspace_bytes = part->workspace_bytes;
}

#endif
