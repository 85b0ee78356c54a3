/* The OpenCL driver. A vendor's runtime stages host memory itself, so nothing is pinned. */
#include "gpu/drivers/opencl.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/drivers/library.h"

static struct opencl_device *own(struct gpu_device *device) {
    return (struct opencl_device *)device;
}

static akd_status check(cl_int code, const char *call, struct failure *failure) {
    if (code == CL_SUCCESS)
        return AKD_OK;
    /* Memory may be taken only at its first use, so any call can run out. */
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return fail(failure, AKD_NO_MEMORY, "%s ran out of memory (OpenCL error %d)", call, code);
    if (code == CL_INVALID_WORK_GROUP_SIZE || code == CL_INVALID_WORK_ITEM_SIZE)
        return fail(failure, AKD_NO_DEVICE, "the device cannot run so many threads of this kernel");
    return fail(failure, AKD_DEVICE_FAILED, "%s failed with OpenCL error %d", call, code);
}

#define CALL(name, ...) check(cl.name(__VA_ARGS__), "cl" #name, failure)

static void close_device(struct gpu_device *device) {
    struct opencl_device *opencl = own(device);
    for (int event = 0; event < EVENT_COUNT; event++)
        if (opencl->events[event])
            cl.ReleaseEvent(opencl->events[event]);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        if (opencl->queues[queue])
            cl.ReleaseCommandQueue(opencl->queues[queue]);
    if (opencl->context)
        cl.ReleaseContext(opencl->context);
    free(opencl);
}

static akd_status start(int index, struct opencl_device *opencl, struct failure *failure) {
    TRY(opencl_describe(index, opencl, failure));
    cl_platform_id platform;
    TRY(CALL(GetDeviceInfo, opencl->id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int code;
    opencl->context = cl.CreateContext(properties, 1, &opencl->id, NULL, NULL, &code);
    TRY(check(code, "clCreateContext", failure));
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        cl_command_queue_properties timed = queue == QUEUE_COMPUTE ? CL_QUEUE_PROFILING_ENABLE : 0;
        opencl->queues[queue] = cl.CreateCommandQueue(opencl->context, opencl->id, timed, &code);
        TRY(check(code, "clCreateCommandQueue", failure));
    }
    return AKD_OK;
}

static akd_status open_device(int index, struct gpu_device **device, struct failure *failure) {
    struct opencl_device *opencl = calloc(1, sizeof *opencl);
    if (!opencl)
        return fail_errno(failure, "cannot open opencl:%d", index);
    *device = &opencl->device;
    akd_status status = start(index, opencl, failure);
    if (status != AKD_OK)
        close_device(*device);
    return status;
}

static akd_status allocate(struct gpu_device *device, enum memory_kind kind, size_t bytes,
                           void **memory, struct failure *failure) {
    if (kind == MEMORY_STAGING)
        return (*memory = malloc(bytes)) ? AKD_OK : fail_errno(failure, "malloc");
    cl_int code;
    *memory = cl.CreateBuffer(own(device)->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    bool too_much = code == CL_OUT_OF_RESOURCES || code == CL_INVALID_BUFFER_SIZE;
    return check(too_much ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code, "clCreateBuffer", failure);
}

static void release(struct gpu_device *device, enum memory_kind kind, void *memory) {
    (void)device;
    if (kind == MEMORY_STAGING)
        free(memory);
    else
        cl.ReleaseMemObject(memory);
}

static akd_status fail_with_log(struct opencl_device *opencl, cl_program program,
                                struct failure *failure) {
    size_t bytes = 0;
    cl.GetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(1, bytes + 1);
    if (log)
        cl.GetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    akd_status status = fail_to_compile(failure, log ? log : "");
    free(log);
    return status;
}

/* Releases the program if it fails. */
static akd_status finish_program(struct opencl_device *opencl, cl_program program,
                                 struct failure *failure) {
    cl_int code = cl.BuildProgram(program, 1, &opencl->id, opencl->options, NULL, NULL);
    akd_status status = code == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(opencl, program, failure)
                                                         : check(code, "clBuildProgram", failure);
    if (status != AKD_OK)
        cl.ReleaseProgram(program);
    return status;
}

static struct binary binary_of(cl_program program) {
    struct binary binary = {0};
    cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary.bytes, &binary.bytes, NULL);
    binary.data = binary.bytes ? malloc(binary.bytes) : NULL;
    if (binary.data && cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.data,
                                         &binary.data, NULL) == CL_SUCCESS)
        return binary;
    free(binary.data);
    return (struct binary){0};
}

static akd_status build(struct gpu_device *device, const char *source, void **module,
                        struct binary *binary, struct failure *failure) {
    struct opencl_device *opencl = own(device);
    cl_int code;
    *module = cl.CreateProgramWithSource(opencl->context, 1, &source, NULL, &code);
    TRY(check(code, "clCreateProgramWithSource", failure));
    TRY(finish_program(opencl, *module, failure));
    if (opencl->keeps_binaries)
        *binary = binary_of(*module);
    return AKD_OK;
}

static akd_status load(struct gpu_device *device, struct binary binary, void **module,
                       struct failure *failure) {
    struct opencl_device *opencl = own(device);
    const unsigned char *data = binary.data;
    cl_int code;
    *module = cl.CreateProgramWithBinary(opencl->context, 1, &opencl->id, &binary.bytes, &data,
                                         NULL, &code);
    TRY(check(code, "clCreateProgramWithBinary", failure));
    return finish_program(opencl, *module, failure);
}

static void unload(struct gpu_device *device, void *module) {
    (void)device;
    cl.ReleaseProgram(module);
}

static akd_status find(struct gpu_device *device, void *module, const char *entry, int threads,
                       void **kernel, struct failure *failure) {
    cl_int code;
    *kernel = cl.CreateKernel(module, entry, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return fail(failure, AKD_NO_DEVICE, "there is no such entry");
    TRY(check(code, "clCreateKernel", failure));
    /* The kernel was compiled for its size of block. Some drivers still give a general, lower limit
     * as its CL_KERNEL_WORK_GROUP_SIZE, so only a launch is taken to refuse that size. */
    cl_ulong shared_bytes = 0;
    cl.GetKernelWorkGroupInfo(*kernel, own(device)->id, CL_KERNEL_LOCAL_MEM_SIZE,
                              sizeof shared_bytes, &shared_bytes, NULL);
    akd_status status = device_check_kernel(device, threads, device->info.traits.max_threads,
                                            (int64_t)shared_bytes, failure);
    if (status != AKD_OK)
        cl.ReleaseKernel(*kernel);
    return status;
}

static void forget(struct gpu_device *device, void *kernel) {
    (void)device;
    cl.ReleaseKernel(kernel);
}

static akd_status copy(struct gpu_device *device, enum gpu_queue queue,
                       const struct device_copy *copy, struct failure *failure) {
    cl_command_queue on = own(device)->queues[queue];
    size_t to = (size_t)copy->to.offset, from = (size_t)copy->from.offset;
    if (copy->kind == COPY_TO_DEVICE)
        return CALL(EnqueueWriteBuffer, on, copy->to.memory, CL_FALSE, to, copy->bytes,
                    (char *)copy->from.memory + from, 0, NULL, NULL);
    if (copy->kind == COPY_TO_HOST)
        return CALL(EnqueueReadBuffer, on, copy->from.memory, CL_FALSE, from, copy->bytes,
                    (char *)copy->to.memory + to, 0, NULL, NULL);
    return CALL(EnqueueCopyBuffer, on, copy->from.memory, copy->to.memory, from, to, copy->bytes, 0,
                NULL, NULL);
}

static akd_status fill(struct gpu_device *device, struct device_address to, uint8_t value,
                       size_t bytes, struct failure *failure) {
    /* A runtime stores one pattern at a time, so the wider the faster. */
    uint8_t pattern[16];
    memset(pattern, value, sizeof pattern);
    size_t width = (size_t)1 << __builtin_ctzll((size_t)to.offset | bytes | sizeof pattern);
    return CALL(EnqueueFillBuffer, own(device)->queues[QUEUE_COMPUTE], to.memory, pattern, width,
                (size_t)to.offset, bytes, 0, NULL, NULL);
}

static akd_status launch(struct gpu_device *device, const struct device_launch *launch,
                         struct failure *failure) {
    cl_kernel kernel = launch->kernel;
    cl_uint next = 0;
    TRY(CALL(SetKernelArg, kernel, next++, sizeof launch->first_block, &launch->first_block));
    TRY(CALL(SetKernelArg, kernel, next++, sizeof launch->grid_blocks, &launch->grid_blocks));
    for (int at = 0; at < launch->argument_count; at++) {
        const struct device_argument *argument = &launch->arguments[at];
        if (argument->bytes) {
            TRY(CALL(SetKernelArg, kernel, next++, argument->bytes, argument->value));
        } else {
            TRY(CALL(SetKernelArg, kernel, next++, sizeof(cl_mem), &argument->address.memory));
            TRY(CALL(SetKernelArg, kernel, next++, sizeof(cl_long), &argument->address.offset));
        }
    }
    size_t local = launch->threads, global = local * launch->blocks;
    return CALL(EnqueueNDRangeKernel, own(device)->queues[QUEUE_COMPUTE], kernel, 1, NULL, &global,
                &local, 0, NULL, NULL);
}

static akd_status record(struct gpu_device *device, enum gpu_queue queue, int event,
                         struct failure *failure) {
    struct opencl_device *opencl = own(device);
    cl_event marker;
    TRY(CALL(EnqueueMarkerWithWaitList, opencl->queues[queue], 0, NULL, &marker));
    if (opencl->events[event])
        cl.ReleaseEvent(opencl->events[event]);
    opencl->events[event] = marker;
    /* Neither polling nor another queue's wait would start the work. */
    return CALL(Flush, opencl->queues[queue]);
}

static akd_status follow(struct gpu_device *device, enum gpu_queue queue, int event,
                         struct failure *failure) {
    struct opencl_device *opencl = own(device);
    return CALL(EnqueueBarrierWithWaitList, opencl->queues[queue], 1, &opencl->events[event], NULL);
}

static akd_status wait_for(struct gpu_device *device, int event, bool block,
                           struct failure *failure) {
    cl_event marker = own(device)->events[event];
    if (block)
        return CALL(WaitForEvents, 1, &marker);
    cl_int state;
    TRY(CALL(GetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state > CL_COMPLETE ? AKD_PENDING : check(state, "a queued command", failure);
}

static int64_t elapsed_ns(struct gpu_device *device, int earlier, int later) {
    cl_ulong times[2];
    for (int at = 0; at < 2; at++)
        if (cl.GetEventProfilingInfo(own(device)->events[at ? later : earlier],
                                     CL_PROFILING_COMMAND_END, sizeof *times, &times[at],
                                     NULL) != CL_SUCCESS)
            return 0;
    return (int64_t)(times[1] - times[0]);
}

const struct driver opencl_driver = {
    .name = "opencl",
    .discover = opencl_discover,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .build = build,
    .load = load,
    .unload = unload,
    .find = find,
    .forget = forget,
    .copy = copy,
    .fill = fill,
    .launch = launch,
    .record = record,
    .follow = follow,
    .wait = wait_for,
    .elapsed_ns = elapsed_ns,
};
