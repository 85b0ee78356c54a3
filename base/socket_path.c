#include "socket_path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "variables.h"

const char *batch_job(void) {
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};
    const char *id = NULL;
    for (size_t at = 0; !id && at < sizeof names / sizeof *names; at++)
        id = setting(names[at]);
    return id;
}

akd_status socket_address(const char *path, struct sockaddr_un *address, struct failure *failure) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof address->sun_path)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the socket path \"%s\" has %zu bytes, but must have from 1 to %zu", path,
                    length, sizeof address->sun_path - 1);
    memcpy(address->sun_path, path, length);
    return AKD_OK;
}

akd_status socket_connect(const struct sockaddr_un *address, int *connected, struct ucred *peer,
                          struct failure *failure) {
    const char *path = address->sun_path;
    int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (opened < 0)
        return fail_errno(failure, "cannot make a socket");
    if (connect(opened, (const struct sockaddr *)address, sizeof *address) == 0 &&
        getsockopt(opened, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) == 0) {
        *connected = opened;
        return AKD_OK;
    }
    if (errno == ENOENT || errno == ECONNREFUSED)
        failure_set(failure, AKD_NO_DAEMON, "no akd is running at %s", path);
    else if (errno == EAGAIN)
        failure_set(failure, AKD_TIMED_OUT, "the akd at %s accepts no connection", path);
    else
        failure_set_errno(failure, "cannot connect to %s", path);
    close(opened);
    return failure_status(failure);
}

/* ---- The user's own ---- */

/* Whether it is the user's, and has none of these permissions. */
static bool is_own_directory(const char *path, mode_t forbidden) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & forbidden);
}

static bool is_private_directory(const char *path) {
    return is_own_directory(path, S_IRWXG | S_IRWXO);
}

/* False if there is no directory for it to be in. */
static bool name_folder(enum user_folder which, char path[PATH_MAX]) {
    if (which == FOLDER_IN_TMP)
        return snprintf(path, PATH_MAX, "/tmp/akd-%u", geteuid()) > 0;
    char login[32];
    snprintf(login, sizeof login, "/run/user/%u", geteuid());
    const char *parent = which == FOLDER_OF_LOGIN ? login : setting("XDG_RUNTIME_DIR");
    /* After `su`, the variable still names the first user's directory. */
    return parent && parent[0] == '/' && is_own_directory(parent, 0) &&
           snprintf(path, PATH_MAX, "%s/akd", parent) < PATH_MAX;
}

bool socket_find_folder(enum user_folder which, char path[PATH_MAX]) {
    return name_folder(which, path) && is_private_directory(path);
}

static akd_status make_folder(char path[PATH_MAX], struct failure *failure) {
    for (enum user_folder which = 0; !name_folder(which, path);)
        which++;
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return fail(
            failure, AKD_NO_DAEMON,
            "cannot make %s for akd's socket: %m; set XDG_RUNTIME_DIR to a directory of your own",
            path);
    if (!is_private_directory(path))
        return fail(failure, AKD_NO_DAEMON,
                    "%s must be a directory that only user %u can enter, to hold akd's socket",
                    path, geteuid());
    return AKD_OK;
}

static akd_status address_in(const char *folder, const char *name, struct sockaddr_un *address,
                             struct failure *failure) {
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (socket_address(path, address, failure) != AKD_OK)
        return failure->status = AKD_NO_DAEMON;
    return AKD_OK;
}

static akd_status own_address_in(const char *folder, struct sockaddr_un *address,
                                 struct failure *failure) {
    char name[NAME_MAX] = AKD_VERSION ".sock";
    const char *job = batch_job();
    if (job)
        snprintf(name, sizeof name, AKD_VERSION "-job-%08x.sock", XXH32(job, strlen(job), 0));
    return address_in(folder, name, address, failure);
}

akd_status socket_address_of_user(struct sockaddr_un *address, struct failure *failure) {
    char folder[PATH_MAX];
    TRY(make_folder(folder, failure));
    return own_address_in(folder, address, failure);
}

bool socket_address_while_logged_out(const struct sockaddr_un *usual, struct sockaddr_un *address) {
    char folder[PATH_MAX];
    struct failure failure;
    return name_folder(FOLDER_OF_LOGIN, folder) &&
           strncmp(usual->sun_path, folder, strlen(folder)) == 0 &&
           socket_find_folder(FOLDER_IN_TMP, folder) &&
           own_address_in(folder, address, &failure) == AKD_OK;
}

bool socket_address_of_user_unit(struct sockaddr_un *address) {
    char folder[PATH_MAX];
    struct failure failure;
    return !batch_job() && make_folder(folder, &failure) == AKD_OK &&
           address_in(folder, UNIT_SOCKET_NAME, address, &failure) == AKD_OK;
}
