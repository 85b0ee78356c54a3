#include "gpu/issue.h"

#include "gpu/pool.h"

/* HIP's limit for one launch is just under twice this. */
#define LAUNCH_THREADS (INT64_C(1) << 31)

struct device_address device_address_of(struct gpu_pointer pointer, int64_t further) {
    if (!pointer.buffer)
        return (struct device_address){0};
    return (struct device_address){pointer.buffer->allocation->memory, pointer.offset + further};
}

static akd_status issue_launch(struct gpu_device *device, const struct command *command,
                               int64_t done, struct issued_part *part, struct failure *failure) {
    const struct launch *launch = command->launch;
    struct device_argument arguments[GPU_MAX_ARGUMENTS];
    for (int at = 0; at < launch->argument_count; at++) {
        const struct gpu_argument *given = &launch->arguments[at];
        arguments[at] = (struct device_argument){device_address_of(given->pointer, 0), given->value,
                                                 given->bytes};
    }
    part->size = smaller(part->size, LAUNCH_THREADS / launch->program.threads);
    struct device_launch slice = {.kernel = launch->kernel,
                                  .threads = (uint32_t)launch->program.threads,
                                  .first_block = (uint32_t)done,
                                  .blocks = (uint32_t)part->size,
                                  .grid_blocks = (uint32_t)command->size,
                                  .argument_count = launch->argument_count,
                                  .arguments = arguments};
    return device->driver->launch(device, &slice, failure);
}

static akd_status issue_gemm(struct gpu_device *device, const struct gemm_call *call,
                             struct failure *failure) {
    struct device_address operands[GEMM_OPERANDS];
    for (int at = 0; at < GEMM_OPERANDS; at++)
        operands[at] = device_address_of(call->operands[at], 0);
    return device->driver->gemm(device, &call->gemm, operands, failure);
}

akd_status issue_command(struct gpu_device *device, const struct command *command, int64_t done,
                         struct issued_part *part, struct failure *failure) {
    *part = (struct issued_part){.size = command->size - done};
    if (command->kind == COMMAND_GEMM && device->driver->gemm && done == 0) {
        akd_status status = issue_gemm(device, command->gemm_call, failure);
        part->by_blas = status != AKD_NO_DEVICE;
        if (part->by_blas)
            return status;
    }
    if (command->launch)
        return issue_launch(device, command, done, part, failure);
    struct device_copy copy = {COPY_WITHIN_DEVICE, device_address_of(command->to, 0),
                               device_address_of(command->from, 0), (size_t)command->size};
    if (command->kind == COMMAND_FILL)
        return device->driver->fill(device, copy.to, command->value, copy.bytes, failure);
    return device->driver->copy(device, QUEUE_COMPUTE, &copy, failure);
}
