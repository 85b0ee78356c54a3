/* libamdhip64's front, on ROCm 5's header, whose calls the later releases keep. */
#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#pragma GCC visibility pop

#include <stdio.h>
#include <string.h>

#include "standin.h"

/* Only a query of a pointer sets it here. */
static _Thread_local hipError_t last_error;

const char *standin_chip(void) {
    return standin_text("STANDIN_CHIP", "gfx90a:sramecc+:xnack-");
}

bool standin_runs(const char *chip) {
    return strcmp(chip, standin_chip()) == 0;
}

const char *hipGetErrorString(hipError_t code) {
    return card_explain((int)code);
}

hipError_t hipInit(unsigned flags) {
    return flags ? hipErrorInvalidValue : hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version) {
    *version = (int)standin_number("STANDIN_VERSION", 70051831);
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
    return card_count(count);
}

hipError_t hipDeviceGet(hipDevice_t *card, int index) {
    *card = index;
    return card_check(index);
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t card) {
    snprintf(name, (size_t)size, "Stand-in %.*s", (int)strcspn(standin_chip(), ":"),
             standin_chip());
    return card_check(card);
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t card) {
    *bytes = card_memory();
    return card_check(card);
}

hipError_t hipDeviceGetPCIBusId(char *text, int size, int card) {
    return card_address(text, size, card);
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t card) {
    return card_uuid(uuid->bytes, sizeof uuid->bytes, card);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int card) {
    struct gpu_traits traits = card_traits();
    *properties = (hipDeviceProp_t){.totalGlobalMem = card_memory(),
                                    .sharedMemPerBlock = (size_t)traits.shared_bytes,
                                    .warpSize = traits.warp_width,
                                    .maxThreadsPerBlock = traits.max_threads,
                                    .multiProcessorCount = traits.multiprocessors};
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", standin_chip());
    return card_check(card);
}

hipError_t hipSetDevice(int card) {
    if (card_check(card) == 0)
        card_enter(card_at(card));
    return card_check(card);
}

hipError_t hipGetDevice(int *card) {
    *card = card_current() ? card_current_index() : 0;
    return hipSuccess;
}

hipError_t hipGetLastError(void) {
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

/* From ROCm 6 on, each type of memory has a number that is one higher than in this header. */
hipError_t hipPointerGetAttribute(void *value, hipPointer_attribute attribute,
                                  hipDeviceptr_t memory) {
    int card, version, code = card_holding((uintptr_t)memory, &card);
    hipRuntimeGetVersion(&version);
    if (attribute == HIP_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(int *)value =
            (card < 0 ? hipMemoryTypeHost : hipMemoryTypeDevice) + (version >= 60000000);
    else if (attribute == HIP_POINTER_ATTRIBUTE_IS_MANAGED)
        *(int *)value = 0;
    else if (attribute == HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)value = card < 0 ? 0 : card;
    else
        code = hipErrorInvalidValue;
    return code ? last_error = code : hipSuccess;
}

hipError_t hipMallocAsync(void **memory, size_t bytes, hipStream_t stream) {
    uint64_t address = 0;
    hipError_t result = card_allocate_in_order(&address, bytes, (struct card_stream *)stream);
    *memory = (void *)(uintptr_t)address;
    return result;
}

hipError_t hipFreeAsync(void *memory, hipStream_t stream) {
    return card_release_in_order((uintptr_t)memory, (struct card_stream *)stream);
}

hipError_t hipMalloc(void **memory, size_t bytes) {
    uint64_t address = 0;
    hipError_t result = card_allocate(&address, bytes);
    *memory = (void *)(uintptr_t)address;
    return result;
}

hipError_t hipFree(void *memory) {
    return card_release((uintptr_t)memory);
}

hipError_t hipHostMalloc(void **memory, size_t bytes, unsigned flags) {
    if (flags != hipHostMallocDefault)
        return hipErrorInvalidValue;
    return card_allocate_host(memory, bytes);
}

hipError_t hipHostFree(void *memory) {
    return card_release_host(memory);
}

hipError_t hipHostRegister(void *memory, size_t bytes, unsigned flags) {
    if (flags != hipHostRegisterDefault)
        return hipErrorInvalidValue;
    return card_pin(memory, bytes);
}

hipError_t hipHostUnregister(void *memory) {
    return card_unpin(memory);
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    return card_load((struct card_module **)module, image);
}

hipError_t hipModuleUnload(hipModule_t module) {
    return card_unload((struct card_module *)module);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    return card_find((struct card_kernel **)function, (struct card_module *)module, name);
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute,
                               hipFunction_t function) {
    const struct card_kernel *kernel = (struct card_kernel *)function;
    if (attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = (int)kernel->threads;
    else if (attribute == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = (int)kernel->shared_bytes;
    else
        return hipErrorInvalidValue;
    return hipSuccess;
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t bytes, hipStream_t stream) {
    return card_copy(COPY_TO_DEVICE, (uintptr_t)to, (uintptr_t)from, bytes,
                     (struct card_stream *)stream);
}

hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
    return card_copy(COPY_TO_HOST, (uintptr_t)to, (uintptr_t)from, bytes,
                     (struct card_stream *)stream);
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes,
                              hipStream_t stream) {
    return card_copy(COPY_WITHIN_DEVICE, (uintptr_t)to, (uintptr_t)from, bytes,
                     (struct card_stream *)stream);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t bytes,
                            hipStream_t stream) {
    return card_fill((uintptr_t)to, value, bytes, (struct card_stream *)stream);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks_x, unsigned blocks_y,
                                 unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                                 unsigned threads_z, unsigned shared_bytes, hipStream_t stream,
                                 void **arguments, void **extra) {
    standin_require(shared_bytes == 0, "a kernel's shared memory is static, and counts once");
    if (extra || (uint64_t)blocks_x * threads_x > UINT32_MAX)
        return hipErrorInvalidValue;
    return card_launch((struct card_kernel *)function, (unsigned[]){blocks_x, blocks_y, blocks_z},
                       (unsigned[]){threads_x, threads_y, threads_z}, (struct card_stream *)stream,
                       arguments);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    return card_create_stream((struct card_stream **)stream, flags == hipStreamNonBlocking);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    return card_destroy_stream((struct card_stream *)stream);
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    return card_synchronize((struct card_stream *)stream);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *state) {
    bool is_capturing = false;
    hipError_t result = card_is_capturing((struct card_stream *)stream, &is_capturing);
    *state = is_capturing ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    return result;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    (void)mode;
    return card_begin_capture((struct card_stream *)stream);
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
    return card_end_capture((struct card_stream *)stream, (struct card_graph **)graph);
}

/* A graph serves as its own executable. */
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph,
                                        unsigned long long flags) {
    *executable = (hipGraphExec_t)graph;
    return flags ? STANDIN_INVALID_VALUE : 0;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    return card_launch_graph((struct card_graph *)executable, (struct card_stream *)stream);
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    return card_destroy_graph((struct card_graph *)graph);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    if (flags)
        return hipErrorInvalidValue;
    return card_follow((struct card_stream *)stream, (struct card_event *)event);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    if (flags != hipEventDefault && flags != hipEventDisableTiming)
        return hipErrorInvalidValue;
    return card_create_event((struct card_event **)event, flags == hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event) {
    return card_destroy_event((struct card_event *)event);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    return card_record((struct card_event *)event, (struct card_stream *)stream);
}

hipError_t hipEventQuery(hipEvent_t event) {
    return card_query((struct card_event *)event);
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t earlier, hipEvent_t later) {
    return card_elapsed(ms, (struct card_event *)earlier, (struct card_event *)later);
}

STANDIN_SAME_CODES(hipErrorOutOfMemory, hipErrorInvalidImage, hipErrorNoBinaryForGpu,
                   hipErrorNotFound, hipErrorNotReady, hipErrorIllegalAddress);
