/* Finding every daemon that the user has, of any version or batch job. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "akd.h"
#include "last_error.h"
#include "socket_path.h"

typedef void visitor(const char *socket, int64_t pid, void *context);

static void visit_socket(const char *folder, const char *name, visitor *visit, void *context) {
    char path[PATH_MAX + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    struct sockaddr_un address;
    struct failure failure;
    struct ucred peer = {0};
    int socket;
    akd_status status = socket_address(path, &address, &failure);
    if (status == AKD_OK && (status = socket_connect(&address, &socket, &peer, &failure)) == AKD_OK)
        close(socket);
    if (status == AKD_OK || status == AKD_TIMED_OUT)
        visit(path, peer.pid, context);
}

static void visit_folder(const char *path, visitor *visit, void *context) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    /* To connect to the unit's socket would start its daemon. */
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch("*.sock", entry->d_name, 0) == 0 &&
            strcmp(entry->d_name, UNIT_SOCKET_NAME) != 0)
            visit_socket(path, entry->d_name, visit, context);
    closedir(folder);
}

akd_status akd_own_daemons(void (*visit)(const char *socket, int64_t pid, void *context),
                           void *context) {
    struct failure failure;
    if (!visit)
        return publish(fail(&failure, AKD_BAD_ARGUMENT, "`visit` is NULL"), &failure);
    struct stat last = {0}, status;
    char path[PATH_MAX];
    for (enum user_folder which = 0; which < FOLDER_COUNT; which++) {
        /* The first two are usually one. */
        if (!socket_find_folder(which, path) || stat(path, &status) != 0 ||
            (status.st_dev == last.st_dev && status.st_ino == last.st_ino))
            continue;
        visit_folder(path, visit, context);
        last = status;
    }
    return AKD_OK;
}
