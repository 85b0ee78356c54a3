#include "workers/own_libraries.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of the form " /proc/PID/fd/N /proc/PID/fd/M". */
static char preload[512];

/* The copies of other projects' libraries have names that start with "akd". */
static int hold_if_own(struct dl_phdr_info *library, size_t size, void *folder) {
    (void)size;
    const char *name = basename(library->dlpi_name);
    if (strstr(name, "akd") != name && strstr(name, "libakd") != name)
        return 0;
    int descriptor = open(library->dlpi_name, O_RDONLY | O_CLOEXEC);
    size_t used = strlen(preload);
    if (descriptor >= 0)
        snprintf(preload + used, sizeof preload - used, " %s/%d", (char *)folder, descriptor);
    return 0;
}

void own_libraries_hold(void) {
    char folder[PATH_MAX];
    if (realpath("/proc/self/fd", folder))
        dl_iterate_phdr(hold_if_own, folder);
}

const char *own_libraries_preload(void) {
#ifdef __SANITIZE_ADDRESS__ /* Its run time refuses to be loaded after another library. */
    return "";
#else
    return preload;
#endif
}

void own_libraries_end_preload(void) {
    const char *list = getenv("LD_PRELOAD"), *added = list ? strstr(list, " /proc/") : NULL;
    char *inherited = added ? strndup(list, (size_t)(added - list)) : NULL;
    if (inherited)
        setenv("LD_PRELOAD", inherited, 1);
    free(inherited);
}
