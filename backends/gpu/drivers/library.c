#include "gpu/drivers/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Glob patterns for the folders of libraries: in Python's packages, and under a prefix. */
#define IN_PACKAGES "{nvidia/*,_rocm_sdk_core}/lib"
#define IN_PREFIX "{lib64,lib,targets/*/lib,lib/python3*/*-packages/" IN_PACKAGES "}"

struct library_query {
    const char *name;
    library_acceptor *accept;
    void *context;
    struct failure *failure;
};

akd_status library_open(const char *name, void **library, struct failure *failure) {
    *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return *library ? AKD_OK : fail(failure, AKD_NO_DEVICE, "%s", dlerror());
}

static bool offer(const struct library_query *search, const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library && *path == '/')
        failure_set(search->failure, AKD_NO_DEVICE, "%s", dlerror());
    return library && search->accept(library, search->context, search->failure) == AKD_OK;
}

/* `base` is a folder's own name, and `folders` a pattern. A relative base would depend on who
 * started akd, so it is passed over. */
static bool search_under(const struct library_query *search, const char *base, size_t length,
                         const char *folders) {
    if (length >= PATH_MAX || *base != '/')
        return false;
    char pattern[3 * PATH_MAX];
    size_t end = 0;
    for (size_t at = 0; at < length; at++) {
        if (strchr("*?[{\\", base[at]))
            pattern[end++] = '\\';
        pattern[end++] = base[at];
    }
    snprintf(pattern + end, sizeof pattern - end, "/%s/%s", folders, search->name);
    glob_t matches = {0};
    bool taken = false;
    if (glob(pattern, GLOB_BRACE, NULL, &matches) == 0)
        for (size_t at = 0; at < matches.gl_pathc && !taken; at++)
            taken = offer(search, matches.gl_pathv[at]);
    globfree(&matches);
    return taken;
}

/* Where the environment points. Beside each folder of PATH is the rest of its installation. */
static bool search_environment(const struct library_query *search) {
    static const char *const places[][2] = {
        {"CUDA_HOME", IN_PREFIX},    {"CUDA_PATH", IN_PREFIX},
        {"ROCM_PATH", IN_PREFIX},    {"VIRTUAL_ENV", IN_PREFIX},
        {"CONDA_PREFIX", IN_PREFIX}, {"PYTHONPATH", IN_PACKAGES},
        {"PATH", "../" IN_PREFIX},   {"HOME", "{.local,.pyenv/versions/*}/" IN_PREFIX}};
    for (size_t at = 0; at < sizeof places / sizeof *places; at++) {
        for (const char *list = secure_getenv(places[at][0]); list && *list;) {
            size_t length = strcspn(list, ":");
            if (search_under(search, list, length, places[at][1]))
                return true;
            list += length + (list[length] == ':');
        }
    }
    return false;
}

/* The wheel puts akd in PACKAGES/akd/bin, and `cmake --install` in PREFIX/bin. */
static bool search_own_packages(const struct library_query *search) {
    char program[PATH_MAX] = "";
    const char *slash =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    return slash && search_under(search, program, (size_t)(slash - program),
                                 "../{../" IN_PACKAGES "," IN_PREFIX "}");
}

/* In a caller's process, this code is the wheel's PACKAGES/akd/lib/akd/libakd-gpu.so.0. */
static bool search_callers_packages(const struct library_query *search) {
    static const char own_data;
    Dl_info self;
    const char *slash = dladdr(&own_data, &self) ? strrchr(self.dli_fname, '/') : NULL;
    return slash && search_under(search, self.dli_fname, (size_t)(slash - self.dli_fname),
                                 "../../../" IN_PACKAGES);
}

bool library_search(const char *name, library_acceptor *accept, void *context,
                    struct failure *failure) {
    const struct library_query search = {name, accept, context, failure};
    return offer(&search, name) || search_own_packages(&search) ||
           search_callers_packages(&search) || search_environment(&search) ||
           search_under(&search, "/", 0,
                        "{usr/local/cuda*,opt/cuda,opt/rocm*,opt/conda,usr/local}/" IN_PREFIX);
}

void *library_open_beside(void *library, const char *name) {
    char folder[PATH_MAX], path[2 * PATH_MAX];
    if (dlinfo(library, RTLD_DI_ORIGIN, folder) != 0)
        return NULL;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

akd_status library_bind(void *library, const struct symbol *symbols, void *functions,
                        struct failure *failure) {
    for (; symbols->name; symbols++) {
        void *address = dlsym(library, symbols->name);
        if (!address)
            return fail(failure, AKD_NO_DEVICE, "it has no %s", symbols->name);
        memcpy((char *)functions + symbols->offset, &address, sizeof address);
    }
    return AKD_OK;
}

akd_status fail_to_compile(struct failure *failure, const char *log) {
    const char *start = strstr(log, "error");
    for (start = start ? start : log; start > log && start[-1] != '\n';)
        start--;
    /* A message is one line, and has no room for the runs of spaces that point at a column. */
    char text[FAILURE_MESSAGE_SIZE];
    size_t length = 0;
    for (; *start && length + 1 < sizeof text; start++)
        if ((unsigned char)*start > ' ')
            text[length++] = *start;
        else if (length > 0 && text[length - 1] != ' ')
            text[length++] = ' ';
    return fail(failure, AKD_NO_DEVICE, "it does not compile: %.*s", (int)length, text);
}
