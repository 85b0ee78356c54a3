#include "server/reachability.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "container.h"
#include "core/log.h"
#include "server/handover.h"

enum {
    /* It polls, since inotify does not report that the folder's file system was unmounted lazily.
     */
    CHECK_PERIOD_MS = 500,
    /* Long enough for a successor that holds the lock to start listening. */
    RETRY_PATIENCE_MS = 3000
};

static bool is_in_use(const struct server *server) {
    return !LIST_EMPTY(&server->connections) || !TAILQ_EMPTY(&server->arrays.list);
}

/* Where clients look now. It makes the folder again. */
static akd_status find_home(const struct server *server, struct sockaddr_un *home,
                            struct failure *failure) {
    if (server->options.is_users_own)
        return socket_address_of_user(home, failure);
    struct sockaddr_un copy = *home = server->options.address;
    if (is_in_use(server))
        mkdir(dirname(copy.sun_path), S_IRWXU | S_IXGRP | S_IXOTH);
    return AKD_OK;
}

static akd_status listen_at(struct server *server, const struct sockaddr_un *address,
                            struct failure *failure) {
    listener_close(&server->listener);
    server->listener.address = *address;
    TRY(listener_open(&server->listener, &server->loop, failure));
    log_reopen_beside(address->sun_path);
    log_line("now serving %s", address->sun_path);
    return AKD_OK;
}

static akd_status settle_at(struct server *server, const struct sockaddr_un *home,
                            struct failure *failure) {
    int socket;
    struct ucred peer;
    /* A socket of its own may be left there, if only the lock file was removed. */
    listener_close(&server->listener);
    if (socket_connect(home, &socket, &peer, failure) != AKD_OK)
        return listen_at(server, home, failure);
    if (peer.uid == geteuid())
        return handover_give(server, socket, failure);
    close(socket);
    return fail(failure, AKD_PERMISSION, "user %u now serves %s", peer.uid, home->sun_path);
}

static akd_status step_aside(struct server *server, const struct sockaddr_un *home,
                             struct failure *failure) {
    struct sockaddr_un copy = *home, aside;
    char path[sizeof copy + 32];
    snprintf(path, sizeof path, "%s/pid-%d.sock", dirname(copy.sun_path), getpid());
    TRY(socket_address(path, &aside, failure));
    return listen_at(server, &aside, failure);
}

static void check(uv_timer_t *timer) {
    struct server *server = CONTAINER_OF(timer, struct server, reachability.timer);
    struct reachability *state = &server->reachability;
    log_trim();
    bool is_reachable = listener_is_reachable(&server->listener);
    if (!is_reachable && server->options.is_automatic && !is_in_use(server)) {
        log_line("stopping: the socket has gone");
        server_stop(server);
        return;
    }
    struct sockaddr_un home;
    struct failure failure;
    bool has_home = find_home(server, &home, &failure) == AKD_OK;
    if (is_reachable && (state->is_aside || !has_home ||
                         strcmp(home.sun_path, server->listener.address.sun_path) == 0))
        return;

    state->is_aside = false;
    if (has_home && settle_at(server, &home, &failure) == AKD_OK) {
        state->give_up_ms = 0;
    } else if (state->give_up_ms == 0) {
        log_line("the socket has gone, and %s", failure.message);
        state->give_up_ms = uv_now(&server->loop) + RETRY_PATIENCE_MS;
    } else if (uv_now(&server->loop) < state->give_up_ms) {
        return;
    } else if (has_home && is_in_use(server) && step_aside(server, &home, &failure) == AKD_OK) {
        state->is_aside = true;
        state->give_up_ms = 0;
    } else if (LIST_EMPTY(&server->connections)) {
        log_line("stopping: there is nowhere to listen");
        server_stop(server);
    }
}

void reachability_watch(struct server *server) {
    uv_timer_init(&server->loop, &server->reachability.timer);
    uv_timer_start(&server->reachability.timer, check, CHECK_PERIOD_MS, CHECK_PERIOD_MS);
}
