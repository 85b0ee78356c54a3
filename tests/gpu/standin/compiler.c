/* What the stand-ins for NVRTC and hiprtc share. An image is a module for `sim`, behind a header.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/cache.h"
#include "gpu/drivers/sim_compiler.h"
#include "standin.h"

struct standin_program *standin_program_create(const char *source) {
    struct standin_program *program = calloc(1, sizeof *program);
    standin_require(program && (program->source = strdup(source)), "the host must have memory");
    return program;
}

/* Through `sim`'s own entries in the cache, since it compiles the very same sources. */
static akd_status compile(const char *source, struct binary *module, struct failure *failure) {
    struct gpu_device sim;
    TRY(sim_compiler_describe(sim_options, sim.target, sizeof sim.target, failure));
    struct cache cache = cache_open();
    akd_status status = AKD_OK;
    *module = cache_read(cache, sim.target, source);
    if (!module->data && (status = sim_compile(sim_options, source, module, failure)) == AKD_OK)
        cache_write(cache, sim.target, source, *module);
    cache_close(cache);
    return status;
}

bool standin_program_compile(struct standin_program *program, int count, const char *const *options,
                             const char *chip_flag, const char *exact) {
    const char *chip = NULL;
    bool is_exact = false;
    for (int at = 0; at < count; at++) {
        if (strncmp(options[at], chip_flag, strlen(chip_flag)) == 0)
            chip = options[at] + strlen(chip_flag);
        is_exact |= strcmp(options[at], exact) == 0;
    }
    standin_require(chip != NULL, "a compilation must name its chip");
    standin_require(is_exact, "a compilation must forbid fused multiply-adds");
    standin_log("compile %s", chip);

    struct binary module;
    if (compile(program->source, &module, &program->log) != AKD_OK)
        return false;
    struct standin_image *image = program->image = malloc(sizeof *image + module.bytes);
    standin_require(image != NULL, "the host must have memory");
    *image = (struct standin_image){.magic = STANDIN_MAGIC, .bytes = module.bytes};
    snprintf(image->chip, sizeof image->chip, "%s", chip);
    memcpy(image->module, module.data, module.bytes);
    free(module.data);
    return true;
}

size_t standin_program_size(const struct standin_program *program) {
    standin_require(program->image != NULL, "only a compiled program has a binary");
    return sizeof *program->image + program->image->bytes;
}

void standin_program_destroy(struct standin_program *program) {
    free(program->source);
    free(program->image);
    free(program);
}
