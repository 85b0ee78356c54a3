/* Hands the driver a recorded command that stays on the device: a launch, a call of the vendor's
 * BLAS, a fill or a copy. Its buffers must have their memory, and its kernel be loaded. */
#ifndef AKD_GPU_ISSUE_H
#define AKD_GPU_ISSUE_H

#include "gpu/recording.h"

struct device_address device_address_of(struct gpu_pointer pointer, int64_t further);

struct issued_part {
    int64_t size; /* of the command's. A grid that is too large for one launch takes several */
    bool by_blas;
};

/* Puts the next part of the command, after `done` of its size, on QUEUE_COMPUTE. */
akd_status issue_command(struct gpu_device *device, const struct command *command, int64_t done,
                         struct issued_part *part, struct failure *failure);

#endif
