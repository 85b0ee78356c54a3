#include "gpu/drivers/rtc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/drivers/library.h"

enum {
    RTC_OUT_OF_MEMORY = 1,
    MAX_CAPABILITIES = 256,
    FILE_NAME_SIZE = 64
};

#define RTC_SYMBOL(name, member) \
    { name, offsetof(struct rtc_calls, member) }
#define RTC_SYMBOLS(prefix, output)                                                                \
    RTC_SYMBOL(prefix "CreateProgram", create), RTC_SYMBOL(prefix "CompileProgram", compile),      \
        RTC_SYMBOL(prefix "GetProgramLogSize", log_size), RTC_SYMBOL(prefix "GetProgramLog", log), \
        RTC_SYMBOL(prefix "Get" output "Size", binary_size),                                       \
        RTC_SYMBOL(prefix "Get" output, binary), RTC_SYMBOL(prefix "DestroyProgram", destroy),     \
        RTC_SYMBOL(prefix "GetErrorString", error_string)

struct nvrtc_request {
    int cuda_major, capability;
    struct rtc *rtc;
};

struct nvrtc_queries {
    int (*version)(int *major, int *minor);
    int (*capability_count)(int *count);
    int (*capabilities)(int *capabilities);
};

/* A cubin also runs on the later chips of its family: sm_80's on sm_89. 0 if there is none. */
static int nearest_capability(const struct nvrtc_queries *nvrtc, int wanted) {
    int count, known[MAX_CAPABILITIES], best = 0;
    if (nvrtc->capability_count(&count) != 0 || count > MAX_CAPABILITIES ||
        nvrtc->capabilities(known) != 0)
        return 0;
    for (int at = 0; at < count; at++)
        if (known[at] / 10 == wanted / 10 && known[at] <= wanted && known[at] > best)
            best = known[at];
    return best;
}

static akd_status accept_nvrtc(void *library, void *context, struct failure *failure) {
    static const struct symbol calls[] = {RTC_SYMBOLS("nvrtc", "CUBIN"), {0}};
    static const struct symbol queries[] = {
        {"nvrtcVersion", offsetof(struct nvrtc_queries, version)},
        {"nvrtcGetNumSupportedArchs", offsetof(struct nvrtc_queries, capability_count)},
        {"nvrtcGetSupportedArchs", offsetof(struct nvrtc_queries, capabilities)},
        {0}};
    const struct nvrtc_request *request = context;
    struct rtc *rtc = request->rtc;
    struct nvrtc_queries nvrtc;
    TRY(library_bind(library, calls, &rtc->calls, failure));
    TRY(library_bind(library, queries, &nvrtc, failure));
    int major = 0, minor = 0, capability = nearest_capability(&nvrtc, request->capability);
    nvrtc.version(&major, &minor);
    snprintf(rtc->version, sizeof rtc->version, "NVRTC %d.%d", major, minor);
    if (major > request->cuda_major)
        return fail(failure, AKD_NO_DEVICE,
                    "%s needs a driver for CUDA %d, and this is for CUDA %d", rtc->version, major,
                    request->cuda_major);
    if (!capability)
        return fail(failure, AKD_NO_DEVICE, "%s does not know sm_%d", rtc->version,
                    request->capability);
    snprintf(rtc->chip_option, sizeof rtc->chip_option, "--gpu-architecture=sm_%d", capability);

    /* NVRTC opens libnvrtc-builtins by name alone, which works off the loader's path only if it is
     * already open. */
    char builtins[FILE_NAME_SIZE];
    snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", major, minor);
    library_open_beside(library, builtins);
    return AKD_OK;
}

static bool open_chosen(const char *path, library_acceptor *accept, void *context,
                        struct failure *failure) {
    void *library;
    return library_open(path, &library, failure) == AKD_OK &&
           accept(library, context, failure) == AKD_OK;
}

akd_status nvrtc_open(int cuda_major, int capability, struct rtc *rtc, struct failure *failure) {
    *rtc = (struct rtc){.options = {"--fmad=false"}};
    struct nvrtc_request request = {cuda_major, capability, rtc};
    failure_set(failure, AKD_NO_DEVICE, "there is none for CUDA %d or earlier", cuda_major);
    const char *chosen = secure_getenv("AKD_NVRTC");
    if (chosen && open_chosen(chosen, accept_nvrtc, &request, failure))
        return AKD_OK;
    for (int major = cuda_major; !chosen && major >= OLDEST_CUDA; major--) {
        char name[FILE_NAME_SIZE];
        snprintf(name, sizeof name, "libnvrtc.so.%d", major);
        if (library_search(name, accept_nvrtc, &request, failure))
            return AKD_OK;
    }
    /* CUDA 13 starts at sm_75. */
    bool old = cuda_major == OLDEST_CUDA || capability < 75;
    return fail(failure, AKD_NO_DEVICE,
                "it needs NVRTC (%s): run `pip install nvidia-cuda-nvrtc%s`, install the CUDA %d "
                "toolkit, or set AKD_NVRTC to the library's path",
                failure->message, old ? "-cu12" : "", old ? OLDEST_CUDA : cuda_major);
}

static akd_status accept_hiprtc(void *library, void *context, struct failure *failure) {
    static const struct symbol calls[] = {RTC_SYMBOLS("hiprtc", "Code"), {0}};
    return library_bind(library, calls, context, failure);
}

akd_status hiprtc_open(void *runtime, int major, int minor, const char *chip, struct rtc *rtc,
                       struct failure *failure) {
    *rtc = (struct rtc){.options = {"-O3", "-ffp-contract=off"}};
    /* hiprtcVersion gives the same answer in every release. */
    snprintf(rtc->version, sizeof rtc->version, "hiprtc of ROCm %d.%d", major, minor);
    snprintf(rtc->chip_option, sizeof rtc->chip_option, "--offload-arch=%s", chip);
    char name[FILE_NAME_SIZE];
    snprintf(name, sizeof name, "libhiprtc.so.%d", major);
    failure_set(failure, AKD_NO_DEVICE, "there is no %s", name);
    const char *chosen = secure_getenv("AKD_HIPRTC");
    void *own = runtime && !chosen ? library_open_beside(runtime, name) : NULL;
    /* Debian builds ROCm 5's hiprtc into the runtime. */
    if (runtime && !chosen && !own && dlsym(runtime, "hiprtcCreateProgram"))
        own = runtime;
    if (chosen ? open_chosen(chosen, accept_hiprtc, &rtc->calls, failure)
        : own  ? accept_hiprtc(own, &rtc->calls, failure) == AKD_OK
               : library_search(name, accept_hiprtc, &rtc->calls, failure))
        return AKD_OK;
    return fail(failure, AKD_NO_DEVICE,
                "it needs hiprtc (%s): install all of ROCm's hip-runtime-amd, or set AKD_HIPRTC to "
                "the library's path",
                failure->message);
}

void rtc_describe(const struct rtc *rtc, char *text, size_t size) {
    snprintf(text, size, "%s; %s", rtc->version, rtc->chip_option);
    for (int at = 0; at < RTC_MAX_OPTIONS && rtc->options[at]; at++)
        snprintf(text + strlen(text), size - strlen(text), " %s", rtc->options[at]);
}

static akd_status check(const struct rtc *rtc, int code, struct failure *failure) {
    if (code == 0)
        return AKD_OK;
    return fail(failure, code == RTC_OUT_OF_MEMORY ? AKD_NO_MEMORY : AKD_NO_DEVICE, "%s failed: %s",
                rtc->version, rtc->calls.error_string(code));
}

/* hiprtc's size does not count a final zero. */
static char *read_log(const struct rtc *rtc, void *program) {
    size_t bytes = 0;
    char *log = rtc->calls.log_size(program, &bytes) == 0 ? calloc(1, bytes + 1) : NULL;
    if (log && bytes)
        rtc->calls.log(program, log);
    return log;
}

static akd_status read_binary(const struct rtc *rtc, void *program, struct binary *binary,
                              struct failure *failure) {
    size_t bytes;
    TRY(check(rtc, rtc->calls.binary_size(program, &bytes), failure));
    char *data = malloc(bytes);
    akd_status status =
        check(rtc, data ? rtc->calls.binary(program, data) : RTC_OUT_OF_MEMORY, failure);
    if (status == AKD_OK)
        *binary = (struct binary){data, bytes};
    else
        free(data);
    return status;
}

akd_status rtc_compile(const struct rtc *rtc, const char *source, struct binary *binary, char **log,
                       struct failure *failure) {
    const char *options[1 + RTC_MAX_OPTIONS] = {rtc->chip_option};
    int count = 1;
    for (; count <= RTC_MAX_OPTIONS && rtc->options[count - 1]; count++)
        options[count] = rtc->options[count - 1];
    void *program;
    TRY(check(rtc, rtc->calls.create(&program, source, "akd.cu", 0, NULL, NULL), failure));
    int code = rtc->calls.compile(program, count, options);
    char *printed = read_log(rtc, program);
    akd_status status = code == 0 ? read_binary(rtc, program, binary, failure)
                        : printed && *printed && code != RTC_OUT_OF_MEMORY
                            ? fail_to_compile(failure, printed)
                            : check(rtc, code, failure);
    rtc->calls.destroy(&program);
    if (log)
        *log = printed;
    else
        free(printed);
    return status;
}
