#include "user/cpu_compiler.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "gpu/drivers/sim_compiler.h"
#include "user/blocks.h"

/* Arithmetic is never reordered, and as on a GPU it has no errno or traps. It is fused, as a C
 * compiler would have it, since a chain of products and sums otherwise takes twice as long. */
static const char *const options[] = {
    "-std=gnu11",
    "-O3",
    "-pipe",
    "-fPIC",
    "-shared",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-Werror=implicit-function-declaration",
    "-Werror=incompatible-pointer-types",
    "-Werror=int-conversion",
    "-Werror=return-type",
#ifndef __clang__
    /* An error within a macro is put where the user wrote the macro. */
    "-ftrack-macro-expansion=0",
    /* A long kernel, too, gets a loop of its own for the blocks that are wholly in range. */
    "--param=max-unswitch-insns=1000",
#endif
    "-lm",
    NULL,
};

/* Not -march=native, since machines may share a cache. */
static const char *const isa_options[][3] = {
    {NULL},
    {"-march=x86-64-v3", NULL},
    {"-march=x86-64-v4", "-mprefer-vector-width=512", NULL},
};

static void unload(struct gpu_device *device, void *module) {
    (void)device;
    sim_module_unload(module);
    free(module);
}

static akd_status load(struct gpu_device *device, struct binary binary, void **module,
                       struct failure *failure) {
    struct sim_module *loaded = malloc(sizeof *loaded);
    akd_status status = loaded ? sim_module_load(loaded, binary, failure)
                               : fail_errno(failure, "cannot load a module");
    if (status != AKD_OK) {
        free(loaded);
        return status;
    }
    cpu_barrier_function **barrier = dlsym(loaded->library, "cpu_barrier");
    if (!barrier) {
        unload(device, loaded);
        return fail(failure, AKD_NO_DEVICE, "it was not compiled with device/user.h");
    }
    *barrier = blocks_barrier;
    *module = loaded;
    return AKD_OK;
}

static akd_status build(struct gpu_device *device, const char *source, void **module,
                        struct binary *binary, struct failure *failure) {
    TRY(sim_compile(((struct cpu_compiler *)device)->options, source, binary, failure));
    return load(device, *binary, module, failure);
}

static akd_status find(struct gpu_device *device, void *module, const char *entry, int threads,
                       void **kernel, struct failure *failure) {
    (void)device, (void)threads;
    *kernel = sim_module_find(module, entry);
    return *kernel ? AKD_OK : fail(failure, AKD_NO_DEVICE, "there is no such entry");
}

akd_status cpu_compiler_init(struct cpu_compiler *compiler, enum isa isa, struct failure *failure) {
    static const struct driver driver = {
        .name = "cpu", .build = build, .load = load, .unload = unload, .find = find};
    *compiler = (struct cpu_compiler){
        .device = {.driver = &driver, .info.traits = {.has_f64 = true, .has_atomics_64 = true}}};
    const char **next = compiler->options;
    for (const char *const *option = isa_options[isa]; *option; option++)
        *next++ = *option;
    for (const char *const *option = options; *option; option++)
        *next++ = *option;
    struct gpu_device *device = &compiler->device;
    if (sim_compiler_describe(compiler->options, device->target, sizeof device->target, failure) !=
        AKD_OK)
        return fail(failure, AKD_NO_DEVICE, "cpu cannot run users' code: %s", failure->message);
    return AKD_OK;
}
