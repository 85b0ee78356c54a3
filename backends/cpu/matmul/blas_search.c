#include "cpu/matmul/blas_search.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A wheel puts libakd and akd in its package. These lead from the folder of either to pip's NumPy's
 * copy, and then to conda's. */
#define FROM_PACKAGES "{numpy.libs/*openblas*,../../" BLAS_SONAME "}"
static const struct {
    const char *folder, *pattern;
} layouts[] = {
    {"*-packages/akd/lib/akd", "../../../" FROM_PACKAGES},
    {"*-packages/akd/bin", "../../" FROM_PACKAGES},
};

static bool take_a_match(const char *folder, const char *pattern, bool (*take)(const char *)) {
    char whole[2 * PATH_MAX + 128], *end = whole;
    for (; *folder; *end++ = *folder++)
        if (strchr("\\*?[]{},", *folder))
            *end++ = '\\';
    snprintf(end, (size_t)(whole + sizeof whole - end), "/%s", pattern);
    glob_t matches;
    if (glob(whole, GLOB_BRACE, NULL, &matches) != 0)
        return false;
    bool taken = false;
    for (size_t at = 0; at < matches.gl_pathc && !taken; at++)
        taken = take(matches.gl_pathv[at]);
    globfree(&matches);
    return taken;
}

static bool search_environment(bool (*take)(const char *)) {
    char path[PATH_MAX];
    struct link_map *self;
    if (!dladdr1(layouts, &(Dl_info){0}, (void **)&self, RTLD_DL_LINKMAP) ||
        !realpath(*self->l_name ? self->l_name : "/proc/self/exe", path))
        return false;
    const char *folder = dirname(path);
    for (size_t at = 0; at < sizeof layouts / sizeof *layouts; at++)
        if (fnmatch(layouts[at].folder, folder, 0) == 0)
            return take_a_match(folder, layouts[at].pattern, take);
    return false;
}

/* conda's is loaded through a link, such as libcblas.so.3. */
static int note_if_openblas(struct dl_phdr_info *library, size_t size, void *path) {
    (void)size;
    return strstr(library->dlpi_name, "blas") && realpath(library->dlpi_name, path) &&
           strstr(strrchr(path, '/'), "openblas");
}

bool blas_search(bool (*take)(const char *path)) {
    char path[PATH_MAX];
    return search_environment(take) || (dl_iterate_phdr(note_if_openblas, path) && take(path));
}

void blas_search_runtimes(const char *path, bool (*take)(const char *path)) {
    char copy[PATH_MAX];
    if (strchr(path, '/') && realpath(path, copy))
        take_a_match(dirname(copy), "lib{quadmath,gfortran}-*.so*", take);
}
