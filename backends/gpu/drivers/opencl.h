/* The two halves of the OpenCL driver: opencl_devices.c finds and describes devices, and opencl.c
 * runs work on one. */
#ifndef AKD_GPU_OPENCL_H
#define AKD_GPU_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "gpu/driver.h"

/* clang-format off */
#define OPENCL_FUNCTIONS(X)                                                                 \
    X(GetPlatformIDs) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(ReleaseContext)   \
    X(CreateCommandQueue) X(ReleaseCommandQueue) X(CreateBuffer) X(ReleaseMemObject)        \
    X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo) \
    X(GetProgramBuildInfo) X(ReleaseProgram) X(CreateKernel) X(GetKernelWorkGroupInfo)      \
    X(SetKernelArg) X(ReleaseKernel) X(EnqueueWriteBuffer) X(EnqueueReadBuffer)             \
    X(EnqueueCopyBuffer) X(EnqueueFillBuffer) X(EnqueueNDRangeKernel)                       \
    X(EnqueueMarkerWithWaitList) X(EnqueueBarrierWithWaitList) X(Flush) X(WaitForEvents)    \
    X(GetEventInfo) X(GetEventProfilingInfo) X(ReleaseEvent)
/* clang-format on */

/* Filled in by opencl_describe. */
extern struct opencl_functions {
#define X(name) __typeof__(cl##name) *name; /* NOLINT(bugprone-macro-parentheses): a member */
    OPENCL_FUNCTIONS(X)
#undef X
} cl;

enum {
    OPENCL_OPTIONS_SIZE = 128
};

struct opencl_device {
    struct gpu_device device;
    cl_device_id id;
    char options[OPENCL_OPTIONS_SIZE];
    bool keeps_binaries;

    cl_context context;
    cl_command_queue queues[QUEUE_COUNT];
    cl_event events[EVENT_COUNT];
};

/* For clBuildProgram, given CL_DEVICE_VERSION and whether the device has
 * CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT for f32. */
void opencl_build_options(const char *version, bool rounds_f32, char options[OPENCL_OPTIONS_SIZE]);

akd_status opencl_discover(struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                           struct failure *failure);
/* Fills in all that comes before the context. Fails if the device is unusable. */
akd_status opencl_describe(int index, struct opencl_device *opencl, struct failure *failure);

#endif
