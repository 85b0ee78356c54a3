#include "caller.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STREAM_NON_BLOCKING = 1
};

const char *caller_driver(void) {
    const char *name = getenv("AKD_TEST_DRIVER");
    ck_assert_msg(name, "AKD_TEST_DRIVER must be cuda or hip");
    return name;
}

const char *caller_card_name(int card) {
    static char name[32];
    snprintf(name, sizeof name, "%s:%d", caller_driver(), card);
    return name;
}

static bool is_cuda(void) {
    return strcmp(caller_driver(), "cuda") == 0;
}

static void *find(const char *cuda, const char *hip) {
    const char *newest = is_cuda() ? "libcuda.so.1" : "libamdhip64.so.7";
    const char *chosen = getenv("AKD_TEST_LIBRARY");
    void *library = dlopen(chosen ? chosen : newest, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    void *function = dlsym(library, is_cuda() ? cuda : hip);
    ck_assert_msg(function, "%s", dlerror());
    return function;
}

/* The two libraries' calls take the same arguments. */
#define CALL(cuda, hip, parameters, ...) \
    assert_succeeded(((int(*) parameters)find(#cuda, #hip))(__VA_ARGS__))

static void assert_succeeded(int code) {
    ck_assert_int_eq(code, 0);
}

void caller_enter(int card) {
    CALL(cuInit, hipInit, (unsigned), 0);
    void *context;
    if (is_cuda()) {
        CALL(cuDevicePrimaryCtxRetain, , (void **, int), &context, card);
        CALL(cuCtxSetCurrent, , (void *), context);
    } else {
        CALL(, hipSetDevice, (int), card);
    }
}

int caller_current_card(void) {
    int card;
    return ((int (*)(int *))find("cuCtxGetDevice", "hipGetDevice"))(&card) == 0 ? card : -1;
}

int caller_last_error(void) {
    return is_cuda() ? 0 : ((int (*)(void))find("", "hipGetLastError"))();
}

void *caller_new_stream(void) {
    void *stream = NULL;
    CALL(cuStreamCreate, hipStreamCreateWithFlags, (void **, unsigned), &stream,
         STREAM_NON_BLOCKING);
    return stream;
}

void caller_wait(void *stream) {
    CALL(cuStreamSynchronize, hipStreamSynchronize, (void *), stream);
}

void *caller_allocate(size_t bytes) {
    void *memory = NULL;
    CALL(cuMemAlloc_v2, hipMalloc, (void **, size_t), &memory, bytes);
    return memory;
}

void *caller_allocate_pinned(size_t bytes) {
    void *memory = NULL;
    CALL(cuMemHostAlloc, hipHostMalloc, (void **, size_t, unsigned), &memory, bytes, 0);
    return memory;
}

void caller_upload(void *to, const void *from, size_t bytes, void *stream) {
    void *pinned = caller_allocate_pinned(bytes);
    memcpy(pinned, from, bytes);
    CALL(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, (void *, void *, size_t, void *), to, pinned,
         bytes, stream);
}

void *caller_copy_of(const void *from, size_t bytes, void *stream) {
    void *copy = caller_allocate(bytes);
    caller_upload(copy, from, bytes, stream);
    return copy;
}

void caller_download(void *to, const void *from, size_t bytes, void *stream) {
    void *pinned = caller_allocate_pinned(bytes);
    CALL(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, (void *, const void *, size_t, void *), pinned,
         from, bytes, stream);
    caller_wait(stream);
    memcpy(to, pinned, bytes);
}

void caller_begin_capture(void *stream) {
    CALL(cuStreamBeginCapture_v2, hipStreamBeginCapture, (void *, int), stream, 0);
}

void *caller_end_capture(void *stream) {
    void *graph, *executable;
    CALL(cuStreamEndCapture, hipStreamEndCapture, (void *, void **), stream, &graph);
    CALL(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,
         (void **, void *, unsigned long long), &executable, graph, 0);
    return executable;
}

void caller_replay(void *graph, void *stream) {
    CALL(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph, stream);
}

void caller_destroy_graph(void *graph) {
    CALL(cuGraphDestroy, hipGraphDestroy, (void *), graph);
}

struct standin_counts caller_take_counts(void) {
    struct standin_counts *counts =
        ((__typeof__(standin_counts) *)find("standin_counts", "standin_counts"))();
    struct standin_counts so_far = *counts;
    *counts = (struct standin_counts){0};
    return so_far;
}
