#include "gpu/drivers/sim_compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "gpu/drivers/library.h"

enum {
    LOG_SIZE = 8192,
    MAX_WORDS = 48
};

/* See kernels/device/dialect/sim_hooks.h for what the sanitizers' options are for. */
const char *const sim_options[] = {
    "-std=gnu11",
    "-O1",
    "-gdwarf-4", /* with version 5, addr2line 2.40 misnames a module's first file */
    "-pipe",
    "-fPIC",
    "-shared",
    "-nostdlib",
    "-ffreestanding",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fno-stack-protector",
    "-Werror=implicit-function-declaration",
    "-Werror=incompatible-pointer-types",
    "-Werror=int-conversion",
    "-Werror=return-type",
#ifdef SIM_ADDRESS_SANITIZER
    "-DSIM_ADDRESS_SANITIZER",
    "-fsanitize=address",
    "-Wl,--wrap=__asan_load1,--wrap=__asan_load2,--wrap=__asan_load4,--wrap=__asan_load8",
    "-Wl,--wrap=__asan_store1,--wrap=__asan_store2,--wrap=__asan_store4,--wrap=__asan_store8",
    "-Wl,--wrap=__asan_load16,--wrap=__asan_loadN,--wrap=__asan_store16,--wrap=__asan_storeN",
#ifdef __clang__
    "-fsanitize-address-outline-instrumentation",
    "-fsanitize-address-use-after-return=never",
#else
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-use-after-return=0",
#endif
#else
    "-fsanitize=thread",
#ifdef __clang__
    "-fno-sanitize-thread-func-entry-exit",
    "-mllvm",
    "-tsan-instrument-read-before-write",
#else
    "--param=tsan-instrument-func-entry-exit=0",
#endif
#endif
    /* The compiler's helpers, such as popcount, which -nostdlib would leave out. */
    "-lgcc",
    NULL,
};

static int memory_file(const void *data, size_t bytes) {
    int file = memfd_create("akd-sim", MFD_CLOEXEC);
    if (file >= 0 && pwrite(file, data, bytes, 0) != (ssize_t)bytes) {
        close(file);
        return -1;
    }
    return file;
}

/* Runs a program to its end, and keeps the start of what it prints. Returns its wait status, or -1
 * with errno set. */
static int run_program(const char *const *words, const char *input, char *log, size_t size) {
    int in = memory_file(input, strlen(input)), out = memory_file("", 0), status = -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDERR_FILENO);
    pid_t child = 0;
    int error = in < 0 || out < 0
                    ? errno
                    : posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    if (!error && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        error = errno;
    ssize_t length = error ? 0 : pread(out, log, size - 1, 0);
    log[length > 0 ? length : 0] = '\0';
    posix_spawn_file_actions_destroy(&actions);
    close(in);
    close(out);
    errno = error;
    return status;
}

akd_status sim_compiler_describe(const char *const *options, char *text, size_t size,
                                 struct failure *failure) {
    char log[LOG_SIZE];
    if (run_program((const char *[]){SIM_COMPILER, "--version", NULL}, "", log, sizeof log) != 0)
        return fail(failure, AKD_NO_DEVICE, "it needs a C compiler: install %s", SIM_COMPILER);
    XXH64_hash_t hash = 0;
    for (int at = 0; options[at]; at++)
        hash = XXH3_64bits_withSeed(options[at], strlen(options[at]), hash);
    snprintf(text, size, "%.*s; options %llx", (int)strcspn(log, "\n"), log,
             (unsigned long long)hash);
    return AKD_OK;
}

static akd_status read_binary(const char *path, struct binary *binary, struct failure *failure) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    off_t bytes = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    void *data = bytes > 0 ? malloc((size_t)bytes) : NULL;
    akd_status status = AKD_OK;
    if (data && pread(file, data, (size_t)bytes, 0) == bytes) {
        *binary = (struct binary){data, (size_t)bytes};
    } else {
        status = fail_errno(failure, "cannot read the compiler's output");
        free(data);
    }
    if (file >= 0)
        close(file);
    return status;
}

akd_status sim_compile(const char *const *options, const char *source, struct binary *binary,
                       struct failure *failure) {
    const char *temporary = secure_getenv("TMPDIR");
    char folder[PATH_MAX], path[PATH_MAX + sizeof "/module.so"], log[LOG_SIZE];
    snprintf(folder, sizeof folder, "%s/akd-sim-XXXXXX", temporary ? temporary : P_tmpdir);
    if (!mkdtemp(folder))
        return fail_errno(failure, "cannot make %s", folder);
    snprintf(path, sizeof path, "%s/module.so", folder);

    const char *words[MAX_WORDS] = {SIM_COMPILER, "-o", path, "-xc", "-"};
    for (int at = 0; options[at]; at++)
        words[5 + at] = options[at];
    int result = run_program(words, source, log, sizeof log);
    akd_status status = result < 0   ? fail_errno(failure, "cannot run %s", SIM_COMPILER)
                        : result > 0 ? fail_to_compile(failure, log)
                                     : read_binary(path, binary, failure);
    unlink(path);
    rmdir(folder);
    return status;
}

akd_status sim_module_load(struct sim_module *module, struct binary binary,
                           struct failure *failure) {
    module->file = memory_file(binary.data, binary.bytes);
    if (module->file < 0)
        return fail_errno(failure, "cannot hold a module");
    /* Not /proc/self, which would mean something else to a debugger. */
    char self[32] = "", path[64];
    if (readlink("/proc/self", self, sizeof self - 1) < 0)
        snprintf(self, sizeof self, "self");
    snprintf(path, sizeof path, "/proc/%s/fd/%d", self, module->file);
    module->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (module->library)
        return AKD_OK;
    close(module->file);
    return fail(failure, AKD_NO_DEVICE, "cannot load a module: %s", dlerror());
}

void sim_module_unload(struct sim_module *module) {
    dlclose(module->library);
    close(module->file);
}

void *sim_module_find(const struct sim_module *module, const char *entry) {
    char name[256];
    snprintf(name, sizeof name, "%s_kernel", entry);
    return dlsym(module->library, name);
}

void sim_locate(const void *caller, char *text, size_t size) {
    Dl_info module;
    snprintf(text, size, "an unknown line");
    if (!dladdr(caller, &module))
        return;
    char offset[32], log[LOG_SIZE];
    snprintf(offset, sizeof offset, "%tx", (const char *)caller - 1 - (char *)module.dli_fbase);
    const char *words[] = {"addr2line",      "--inlines", "--basenames", "-e",
                           module.dli_fname, offset,      NULL};
    if (run_program(words, "", log, sizeof log) != 0)
        return;
    for (char *end = log; (end = strchr(end, '\n'));)
        *end = end[1] ? ' ' : '\0';
    snprintf(text, size, "%.*s", (int)size - 1, log);
}
