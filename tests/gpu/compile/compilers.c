#include "compilers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/drivers/library.h"
#include "gpu/drivers/opencl.h"

enum {
    CUDA_MAJOR = 13,
    ROCM_MAJOR = 6,
    ROCM_MINOR = 3
};

#define TRAITS(warp, waits, count, kilobytes)                                                \
    {                                                                                        \
        .warp_width = (warp), .look_back = (waits), .has_f64 = true, .has_atomics_64 = true, \
        .multiprocessors = (count), .max_threads = 1024, .shared_bytes = (kilobytes) << 10   \
    }

static const struct chip chips[] = {
    {"sm_75", COMPILER_NVRTC, 75, TRAITS(32, true, 40, 64)},
    {"sm_90", COMPILER_NVRTC, 90, TRAITS(32, true, 132, 227)},
    {"gfx90a:sramecc+:xnack-", COMPILER_HIPRTC, 0, TRAITS(64, false, 104, 64)},
    {"gfx942:sramecc+:xnack-", COMPILER_HIPRTC, 0, TRAITS(64, false, 304, 64)},
    {"gfx1100", COMPILER_HIPRTC, 0, TRAITS(32, false, 48, 64)},
    {"nvidia-opencl", COMPILER_NVIDIA_OPENCL, 0, TRAITS(0, false, 132, 48)},
};

static akd_status open_nvrtc(struct vendor_compiler *compiler, struct failure *failure) {
    TRY(nvrtc_open(CUDA_MAJOR, compiler->chip->capability, &compiler->rtc, failure));
    const char **option = compiler->rtc.options;
    while (*option)
        option++;
    *option = "--ptxas-options=-v";
    return AKD_OK;
}

static akd_status open_opencl(struct vendor_compiler *compiler, struct failure *failure) {
    static const struct symbol symbols[] = {
        {"NvCliCompileProgram", offsetof(struct vendor_compiler, compile_opencl)},
        {"NvCliCompileLogFree", offsetof(struct vendor_compiler, free_log)},
        {"NvCliCompiledProgramFree", offsetof(struct vendor_compiler, free_ptx)},
        {0}};
    const char *path = getenv("AKD_NVIDIA_OPENCL");
    void *library;
    TRY(library_open(path ? path : "libnvidia-nvvm.so.4", &library, failure));
    strcpy(compiler->rtc.version, "NVIDIA's OpenCL");
    compiler->opencl_rounds_f32 = true;
    return library_bind(library, symbols, compiler, failure);
}

akd_status vendor_compiler_open(const char *chip, struct vendor_compiler *compiler,
                                struct failure *failure) {
    for (const struct chip *each = chips; each < chips + sizeof chips / sizeof *chips; each++) {
        if (strlen(chip) != strcspn(each->name, ":") ||
            strncmp(chip, each->name, strlen(chip)) != 0)
            continue;
        *compiler = (struct vendor_compiler){.chip = each};
        if (each->kind == COMPILER_HIPRTC)
            return hiprtc_open(NULL, ROCM_MAJOR, ROCM_MINOR, each->name, &compiler->rtc, failure);
        return (each->kind == COMPILER_NVRTC ? open_nvrtc : open_opencl)(compiler, failure);
    }
    return fail(failure, AKD_BAD_ARGUMENT, "the chip must be one of " CHIP_NAMES);
}

akd_status vendor_compile(const struct vendor_compiler *compiler, const char *source,
                          struct binary *binary, char **log, struct failure *failure) {
    if (compiler->chip->kind != COMPILER_NVIDIA_OPENCL)
        return rtc_compile(&compiler->rtc, source, binary, log, failure);
    /* What NVIDIA's driver adds, and then akd's own options, whose -cl-std has the last word. */
    char options[2 * OPENCL_OPTIONS_SIZE] = "-cl-nv-arch sm_90 -cl-nv-cstd=CL3.0 -nv-m64 ";
    opencl_build_options("OpenCL 3.0 CUDA", compiler->opencl_rounds_f32, options + strlen(options));
    char *printed = NULL, *ptx = NULL;
    int code =
        compiler->compile_opencl(&source, 1, &(size_t){strlen(source)}, options, &printed, &ptx);
    akd_status status = code ? fail_to_compile(failure, printed ? printed : "") : AKD_OK;
    if (status == AKD_OK)
        *binary = (struct binary){strdup(ptx), strlen(ptx) + 1};
    compiler->free_log(printed);
    compiler->free_ptx(ptx);
    return status;
}
