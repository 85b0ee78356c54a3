#include "server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/config.h"

static int accept_client(const struct listener *listener) {
    return accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct listener *listener = poll->data;
    int socket = accept_client(listener);
    if (socket >= 0) {
        listener->accepted(listener, socket);
    } else if (errno == EMFILE || errno == ENFILE) {
        struct failure failure;
        failure_set_errno(&failure, "akd cannot take another connection");
        close(listener->spare);
        socket = accept_client(listener);
        if (socket >= 0)
            listener->refused(listener, socket, &failure);
        listener->spare = fcntl(listener->socket, F_DUPFD_CLOEXEC, 0);
    }
}

static bool is_at(const char *path, const struct stat *file) {
    struct stat named;
    return lstat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

/* The path may be a successor's by now, if the file was removed. */
static void remove_own(const char *path, const struct stat *file) {
    if (is_at(path, file))
        unlink(path);
}

static akd_status take_lock(struct listener *listener, struct failure *failure) {
    const char *path = listener->lock_path;
    for (;;) {
        int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
        if (lock < 0)
            return fail_errno(failure, "cannot open %s", path);
        if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
            if (errno == EWOULDBLOCK)
                failure_set(failure, AKD_SYSTEM, "another akd is serving %s",
                            listener->address.sun_path);
            else
                failure_set_errno(failure, "cannot lock %s", path);
            close(lock);
            return failure_status(failure);
        }
        /* The last daemon may have removed the file between the open and the lock. */
        if (fstat(lock, &listener->lock_file) == 0 && is_at(path, &listener->lock_file)) {
            process_limits_record(&listener->limits, lock);
            listener->lock = lock;
            return AKD_OK;
        }
        close(lock);
    }
}

/* Removes a socket that nobody listens on, and nothing else. */
static akd_status clear_path(struct listener *listener, struct failure *failure) {
    const char *path = listener->address.sun_path;
    struct stat status;
    if (lstat(path, &status) != 0)
        return AKD_OK;
    if (!S_ISSOCK(status.st_mode))
        return fail(failure, AKD_SYSTEM, "%s exists and is not a socket", path);
    const struct sockaddr *address = (const struct sockaddr *)&listener->address;
    if (connect(listener->socket, address, sizeof listener->address) == 0 || errno != ECONNREFUSED)
        return fail(failure, AKD_SYSTEM, "another program is using the socket %s", path);
    listener->found_stale_socket = true;
    return unlink(path) == 0 ? AKD_OK : fail_errno(failure, "cannot remove the old %s", path);
}

static akd_status start_listening(struct listener *listener, struct failure *failure) {
    const char *path = listener->address.sun_path;
    listener->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->socket < 0)
        return fail_errno(failure, "cannot make a socket");
    TRY(clear_path(listener, failure));
    if (bind(listener->socket, (struct sockaddr *)&listener->address, sizeof listener->address) !=
        0)
        return fail_errno(failure, "cannot listen on %s", path);
    /* Nobody can connect before the listen, by when the mode is right. */
    bool shared = listener->group != CONFIG_UNSET;
    if ((shared && lchown(path, (uid_t)-1, (gid_t)listener->group) != 0) ||
        chmod(path, S_IRUSR | S_IWUSR | (shared ? S_IRGRP | S_IWGRP : 0)) != 0 ||
        lstat(path, &listener->socket_file) != 0 || listen(listener->socket, SOMAXCONN) != 0) {
        failure_set_errno(failure, "cannot set up the socket %s", path);
        unlink(path);
        return failure_status(failure);
    }
    return AKD_OK;
}

static void release(struct listener *listener) {
    close(listener->socket);
    if (listener->lock >= 0) {
        remove_own(listener->lock_path, &listener->lock_file);
        close(listener->lock);
    }
    listener->socket = listener->lock = -1;
}

static akd_status make_socket(struct listener *listener, struct failure *failure) {
    snprintf(listener->lock_path, sizeof listener->lock_path, "%s" LOCK_FILE_SUFFIX,
             listener->address.sun_path);
    TRY(take_lock(listener, failure));
    if (start_listening(listener, failure) == AKD_OK)
        return AKD_OK;
    release(listener);
    return failure_status(failure);
}

akd_status listener_open(struct listener *listener, uv_loop_t *loop, struct failure *failure) {
    listener->lock = -1;
    if (listener->socket < 0)
        TRY(make_socket(listener, failure));
    listener->poll = malloc(sizeof *listener->poll);
    if (!listener->poll) {
        release(listener);
        return fail(failure, AKD_NO_MEMORY, "there is no memory to watch the socket");
    }
    listener->spare = fcntl(listener->socket, F_DUPFD_CLOEXEC, 0);
    uv_poll_init(loop, listener->poll, listener->socket);
    listener->poll->data = listener;
    uv_poll_start(listener->poll, UV_READABLE, on_ready);
    return AKD_OK;
}

bool listener_is_shared(const struct listener *listener) {
    struct stat status;
    return stat(listener->address.sun_path, &status) == 0 && status.st_mode & (S_IWGRP | S_IWOTH);
}

bool listener_is_reachable(const struct listener *listener) {
    return listener->poll && is_at(listener->address.sun_path, &listener->socket_file) &&
           is_at(listener->lock_path, &listener->lock_file);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void listener_close(struct listener *listener) {
    if (!listener->poll)
        return;
    if (listener->lock >= 0)
        remove_own(listener->address.sun_path, &listener->socket_file);
    uv_close((uv_handle_t *)listener->poll, free_handle);
    listener->poll = NULL;
    close(listener->spare);
    release(listener);
}
