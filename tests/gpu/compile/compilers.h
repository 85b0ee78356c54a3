/* The vendors' real compilers, each set up for one chip as its driver would. None needs a GPU. */
#ifndef AKD_TEST_COMPILERS_H
#define AKD_TEST_COMPILERS_H

#include "gpu/drivers/rtc.h"

#define CHIP_NAMES "sm_75|sm_90|gfx90a|gfx942|gfx1100|nvidia-opencl"

enum compiler_kind {
    COMPILER_NVRTC,
    COMPILER_HIPRTC,
    COMPILER_NVIDIA_OPENCL /* the library that $AKD_NVIDIA_OPENCL names. It makes PTX */
};

struct chip {
    const char *name; /* as its driver gives it */
    enum compiler_kind kind;
    int capability; /* NVRTC's */
    struct gpu_traits traits;
};

struct vendor_compiler {
    const struct chip *chip;
    struct rtc rtc;
    bool
        opencl_rounds_f32; /* whether the device offers correctly rounded division; true at first */
    int (*compile_opencl)(const char **sources, unsigned count, const size_t *lengths,
                          const char *options, char **log, char **ptx);
    void (*free_log)(char *log), (*free_ptx)(char *ptx);
};

/* AKD_BAD_ARGUMENT for a name that is not one of CHIP_NAMES. */
akd_status vendor_compiler_open(const char *chip, struct vendor_compiler *compiler,
                                struct failure *failure);

/* As rtc_compile. NVRTC's log has each kernel's registers and spills. */
akd_status vendor_compile(const struct vendor_compiler *compiler, const char *source,
                          struct binary *binary, char **log, struct failure *failure);

#endif
