/* The event loop that serves jobs: in akd, to every client of its socket, and in a GPU worker, to
 * akd alone. */
#ifndef AKD_SERVER_H
#define AKD_SERVER_H

#include "core/rings.h"
#include "schedule/scheduler.h"
#include "server/arrays.h"
#include "server/history.h"
#include "server/listener.h"
#include "server/metrics.h"
#include "server/reachability.h"

struct server_options {
    struct backend *backend; /* runs on this process's threads */
    const char *device;      /* its name */
    const struct systemd *systemd;

    /* The rest is for akd. A worker has no configuration, and serves CHILD_SOCKET. */
    const struct config *config;
    struct sockaddr_un address;
    bool is_users_own; /* its address is socket_address_of_user's, wherever that may move to */
    bool is_automatic; /* libakd started it, and one with higher limits may take over */
    double idle_exit_seconds;     /* with no client and no named array; 0 for never */
    void (*ready)(void *context); /* may be NULL */
    void *context;
};

struct connection;

struct server {
    struct server_options options;
    uv_loop_t loop;
    struct listener listener;
    struct reachability reachability;
    struct scheduler scheduler;
    struct device *threads;
    struct ledger ledger;
    struct buffer_store buffers;
    struct named_arrays arrays;
    struct ring_watcher rings;
    struct history history;
    struct daemon_metrics metrics;
    LIST_HEAD(, connection) connections;
    int liveness_pipe[2]; /* never written: a reader learns when akd and its workers have gone */
    uv_signal_t terminate, interrupt, hang_up;
    uv_timer_t timer;     /* until an idle exit, or the deadline for running jobs after a stop */
    uv_timer_t heartbeat; /* for systemd's watchdog */
    uv_idle_t readmit;    /* after a change in the room for workspace */
    bool stopping;

    int64_t started_ns;
    uint64_t clients, clients_ever, jobs_ever, jobs_active;
};

/* Returns once it has been stopped. */
akd_status server_run(const struct server_options *options, struct failure *failure);

/* Takes no more work, gives running jobs a few seconds to end, and cancels the rest. */
void server_stop(struct server *server);
/* Told by a connection that it has been freed. */
void server_note_departure(struct server *server);

static inline bool server_is_worker(const struct server *server) {
    return !server->options.config;
}

#endif
