/* libcuda's front. */
#pragma GCC visibility push(default)
#include <cuda.h>
/* The header now names a second version of this call. The library has both. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent earlier, CUevent later);
#pragma GCC visibility pop

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

/* A kernel has this much dynamic shared memory unless it asks for more. */
enum {
    USUAL_SHARED_BYTES = 48 << 10
};

static bool initialised;

const char *standin_chip(void) {
    return standin_text("STANDIN_CHIP", "sm_90");
}

static int capability_of(const char *chip) {
    return strncmp(chip, "sm_", 3) == 0 ? (int)strtol(chip + 3, NULL, 10) : 0;
}

bool standin_runs(const char *chip) {
    int own = capability_of(standin_chip()), other = capability_of(chip);
    return other / 10 == own / 10 && other <= own;
}

CUresult cuGetErrorString(CUresult code, const char **text) {
    *text = card_explain((int)code);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    int count;
    initialised = true;
    return flags ? CUDA_ERROR_INVALID_VALUE : (CUresult)card_count(&count);
}

CUresult cuDriverGetVersion(int *version) {
    *version = (int)standin_number("STANDIN_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    return initialised ? (CUresult)card_count(count) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *card, int index) {
    *card = index;
    return card_check(index);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice card) {
    snprintf(name, (size_t)size, "Stand-in %s", standin_chip());
    return card_check(card);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice card) {
    *bytes = card_memory();
    return card_check(card);
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice card) {
    return card_address(text, size, card);
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice card) {
    return card_uuid(uuid->bytes, sizeof uuid->bytes, card);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice card) {
    if (attribute == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = card_traits().max_threads;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *value = card_traits().multiprocessors;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
        *value = card_traits().shared_bytes;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = capability_of(standin_chip()) / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = capability_of(standin_chip()) % 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
        *value = standin_number("STANDIN_EXCLUSIVE", 0) ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
                                                        : CU_COMPUTEMODE_DEFAULT;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return card_check(card);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice card) {
    _Static_assert((int)CUDA_ERROR_DEVICE_UNAVAILABLE == STANDIN_DEVICE_UNAVAILABLE &&
                       (int)CUDA_ERROR_SYSTEM_NOT_READY == STANDIN_SYSTEM_NOT_READY,
                   "CUDA numbers its errors otherwise");
    int code = card_check(card) ? card_check(card) : card_claim(card);
    if (code == 0)
        *context = (CUcontext)card_at(card);
    return code;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice card) {
    return card_check(card);
}

CUresult cuCtxSetCurrent(CUcontext context) {
    card_enter((struct standin_card *)context);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = (CUcontext)card_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *card) {
    *card = card_current_index();
    return *card < 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr memory) {
    int card, code = card_holding(memory, &card);
    if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)value = card < 0 ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
        *(unsigned *)value = 0;
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)value = card < 0 ? 0 : card;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return code;
}

CUresult cuMemAllocAsync(CUdeviceptr *memory, size_t bytes, CUstream stream) {
    uint64_t address = 0;
    CUresult result = card_allocate_in_order(&address, bytes, (struct card_stream *)stream);
    *memory = address;
    return result;
}

CUresult cuMemFreeAsync(CUdeviceptr memory, CUstream stream) {
    return card_release_in_order(memory, (struct card_stream *)stream);
}

CUresult cuMemAlloc(CUdeviceptr *memory, size_t bytes) {
    uint64_t address = 0;
    CUresult result = card_allocate(&address, bytes);
    *memory = address;
    return result;
}

CUresult cuMemFree(CUdeviceptr memory) {
    return card_release(memory);
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    return flags ? CUDA_ERROR_INVALID_VALUE : (CUresult)card_allocate_host(memory, bytes);
}

CUresult cuMemFreeHost(void *memory) {
    return card_release_host(memory);
}

CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned flags) {
    return flags ? CUDA_ERROR_INVALID_VALUE : (CUresult)card_pin(memory, bytes);
}

CUresult cuMemHostUnregister(void *memory) {
    return card_unpin(memory);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return card_load((struct card_module **)module, image);
}

CUresult cuModuleUnload(CUmodule module) {
    return card_unload((struct card_module *)module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return card_find((struct card_kernel **)function, (struct card_module *)module, name);
}

/* A module's only variables are its kernels' sizes, and cuMemcpyDtoH reads nothing else. */
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    const char *suffix = strstr(name, "_shared_bytes");
    char entry[256];
    snprintf(entry, sizeof entry, "%.*s", suffix ? (int)(suffix - name) : 0, name);
    struct card_kernel *kernel;
    CUresult result = card_find(&kernel, (struct card_module *)module, entry);
    if (result == CUDA_SUCCESS) {
        *address = ~(uintptr_t)&kernel->shared_bytes;
        *bytes = sizeof kernel->shared_bytes;
    }
    return result;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
    memcpy(to, (void *)~(uintptr_t)from, bytes);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = (int)((struct card_kernel *)function)->threads;
    else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = 0;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value > card_traits().shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    ((struct card_kernel *)function)->dynamic_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return card_copy(COPY_TO_DEVICE, to, (uintptr_t)from, bytes, (struct card_stream *)stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return card_copy(COPY_TO_HOST, (uintptr_t)to, from, bytes, (struct card_stream *)stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return card_copy(COPY_WITHIN_DEVICE, to, from, bytes, (struct card_stream *)stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    return card_fill(to, value, bytes, (struct card_stream *)stream);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y,
                        unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                        unsigned threads_z, unsigned shared_bytes, CUstream stream,
                        void **arguments, void **extra) {
    struct card_kernel *kernel = (struct card_kernel *)function;
    standin_require(shared_bytes >= kernel->shared_bytes,
                    "a launch must ask for its shared memory");
    if (extra ||
        (int)shared_bytes > (kernel->dynamic_limit ? kernel->dynamic_limit : USUAL_SHARED_BYTES))
        return CUDA_ERROR_INVALID_VALUE;
    return card_launch(kernel, (unsigned[]){blocks_x, blocks_y, blocks_z},
                       (unsigned[]){threads_x, threads_y, threads_z}, (struct card_stream *)stream,
                       arguments);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    return card_create_stream((struct card_stream **)stream, flags == CU_STREAM_NON_BLOCKING);
}

CUresult cuStreamDestroy(CUstream stream) {
    return card_destroy_stream((struct card_stream *)stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
    return card_synchronize((struct card_stream *)stream);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *state) {
    bool is_capturing = false;
    CUresult result = card_is_capturing((struct card_stream *)stream, &is_capturing);
    *state = is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return result;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    (void)mode;
    return card_begin_capture((struct card_stream *)stream);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    return card_end_capture((struct card_stream *)stream, (struct card_graph **)graph);
}

/* A graph serves as its own executable. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    *executable = (CUgraphExec)graph;
    return flags ? STANDIN_INVALID_VALUE : 0;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    return card_launch_graph((struct card_graph *)executable, (struct card_stream *)stream);
}

CUresult cuGraphDestroy(CUgraph graph) {
    return card_destroy_graph((struct card_graph *)graph);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    if (flags != CU_EVENT_WAIT_DEFAULT)
        return CUDA_ERROR_INVALID_VALUE;
    return card_follow((struct card_stream *)stream, (struct card_event *)event);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    if (flags != CU_EVENT_DEFAULT && flags != CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_VALUE;
    return card_create_event((struct card_event **)event, flags == CU_EVENT_DEFAULT);
}

CUresult cuEventDestroy(CUevent event) {
    return card_destroy_event((struct card_event *)event);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return card_record((struct card_event *)event, (struct card_stream *)stream);
}

CUresult cuEventQuery(CUevent event) {
    return card_query((struct card_event *)event);
}

CUresult cuEventElapsedTime(float *ms, CUevent earlier, CUevent later) {
    return card_elapsed(ms, (struct card_event *)earlier, (struct card_event *)later);
}

STANDIN_SAME_CODES(CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU,
                   CUDA_ERROR_NOT_FOUND, CUDA_ERROR_NOT_READY, CUDA_ERROR_ILLEGAL_ADDRESS);
