/* The host's C compiler, as just enough of a device for gpu/programs.h to compile and cache with.
 * Each kernel that it finds is a `struct cpu_kernel`. */
#ifndef AKD_USER_CPU_COMPILER_H
#define AKD_USER_CPU_COMPILER_H

#include "gpu/driver.h"
#include "simd/isa.h"

enum {
    CPU_COMPILER_MAX_OPTIONS = 32
};

struct cpu_compiler {
    struct gpu_device device;
    const char *options[CPU_COMPILER_MAX_OPTIONS];
};

/* Fails if there is no compiler. */
akd_status cpu_compiler_init(struct cpu_compiler *compiler, enum isa isa, struct failure *failure);

#endif
