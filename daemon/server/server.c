#include "server/server.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "container.h"
#include "core/log.h"
#include "machine.h"
#include "server/connection.h"
#include "server/handover.h"
#include "server/reports.h"
#include "workers/batcher.h"
#include "workers/threads.h"

enum {
    STOP_PATIENCE_MS = 5000
};

static void close_handle(uv_handle_t *handle) {
    if (handle->loop)
        uv_close(handle, NULL);
}

static void shut_down(struct server *server) {
    if (!TAILQ_EMPTY(&server->arrays.list) && !server->options.systemd->notify)
        log_line("dropping the named arrays");
    arrays_close(&server->arrays);
    scheduler_close(&server->scheduler);
    if (server->rings.poll.loop)
        rings_close(&server->rings);
    close_handle((uv_handle_t *)&server->timer);
    close_handle((uv_handle_t *)&server->heartbeat);
    close_handle((uv_handle_t *)&server->readmit);
    close_handle((uv_handle_t *)&server->terminate);
    close_handle((uv_handle_t *)&server->interrupt);
    close_handle((uv_handle_t *)&server->hang_up);
}

static void cancel_all(uv_timer_t *timer) {
    struct server *server = timer->data;
    if (server->jobs_active > 0)
        log_line("cancelling the jobs that are left, for their clients to send again");
    struct connection *each = LIST_FIRST(&server->connections);
    for (; each; each = LIST_NEXT(each, siblings))
        connection_abandon(each);
}

void server_stop(struct server *server) {
    if (server->stopping)
        return;
    server->stopping = true;
    systemd_notify(server->options.systemd, "STOPPING=1");
    listener_close(&server->listener);
    close_handle((uv_handle_t *)&server->reachability.timer);
    uv_timer_start(&server->timer, cancel_all, STOP_PATIENCE_MS, 0);
    struct connection *each = LIST_FIRST(&server->connections);
    if (!each)
        shut_down(server);
    for (; each; each = LIST_NEXT(each, siblings))
        connection_drain(each);
}

static void on_idle(uv_timer_t *timer) {
    log_line("stopping: no client is left");
    server_stop(timer->data);
}

void server_note_departure(struct server *server) {
    if (!LIST_EMPTY(&server->connections))
        return;
    if (server->stopping)
        shut_down(server);
    else if (server_is_worker(server))
        server_stop(server);
    else if (server->options.idle_exit_seconds > 0 && TAILQ_EMPTY(&server->arrays.list))
        uv_timer_start(&server->timer, on_idle,
                       (uint64_t)(server->options.idle_exit_seconds * 1000), 0);
}

static void on_stop_signal(uv_signal_t *handle, int number) {
    struct server *server = handle->data;
    if (server->stopping)
        cancel_all(&server->timer);
    else
        log_line("stopping: %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    server_stop(server);
}

/* Whoever sends it expects a daemon to go on, and its named arrays with it. */
static void on_hang_up(uv_signal_t *handle, int number) {
    (void)number;
    struct server *server = handle->data;
    log_reopen_beside(server->listener.address.sun_path);
    log_line("going on after SIGHUP: only a restart reads the configuration again");
}

static void watch_signal(struct server *server, uv_signal_t *handle, uv_signal_cb action,
                         int number) {
    uv_signal_init(&server->loop, handle);
    handle->data = server;
    uv_signal_start(handle, action, number);
}

/* Tells a client why it is not served, and closes its socket. */
static void turn_away(struct listener *listener, int socket, const struct failure *failure) {
    struct server *server = CONTAINER_OF(listener, struct server, listener);
    metrics_count_refusal(&server->metrics, NULL, "a connection", failure);
    struct channel channel;
    Akd__Reply reply = reply_to(0, failure);
    channel_open(&channel, socket, 0);
    channel_say_last(&channel, &reply.base);
    channel_close(&channel);
}

static void on_accepted(struct listener *listener, int socket) {
    struct server *server = CONTAINER_OF(listener, struct server, listener);
    struct failure failure;
    if (connection_open(server, socket, &failure) == AKD_OK)
        uv_timer_stop(&server->timer);
    else
        turn_away(listener, socket, &failure);
}

static void on_discovered(struct scheduler *scheduler) {
    struct server *server = CONTAINER_OF(scheduler, struct server, scheduler);
    struct connection *each = LIST_FIRST(&server->connections);
    for (; each; each = LIST_NEXT(each, siblings))
        report_devices(each);
}

static void readmit(uv_idle_t *idle) {
    struct server *server = CONTAINER_OF(idle, struct server, readmit);
    uv_idle_stop(idle);
    scheduler_admit(&server->scheduler);
}

/* Tasks are admitted later, from the loop, since a buffer may be released anywhere. */
static void on_room_changed(struct ledger *ledger) {
    struct server *server = CONTAINER_OF(ledger, struct server, ledger);
    threads_limit_workspace(server->threads, ledger_workspace_room(ledger));
    uv_idle_start(&server->readmit, readmit);
}

static void beat(uv_timer_t *timer) {
    systemd_notify(CONTAINER_OF(timer, struct server, heartbeat)->options.systemd, "WATCHDOG=1");
}

static akd_status listen_for_clients(struct server *server, struct failure *failure) {
    const struct systemd *systemd = server->options.systemd;
    server->listener = (struct listener){
        .address = server->options.address,
        .group = server->options.config->group,
        .limits = server->options.is_automatic ? process_limits_measure() : process_limits_none(),
        .socket = systemd->socket,
        .accepted = on_accepted,
        .refused = turn_away};
    arrays_init(&server->arrays, systemd);
    if (server->options.is_automatic && process_limits_beat_record(&server->options.address))
        handover_take(server);
    /* First, so that whoever sees the socket can also stop akd cleanly. */
    watch_signal(server, &server->terminate, on_stop_signal, SIGTERM);
    watch_signal(server, &server->interrupt, on_stop_signal, SIGINT);
    watch_signal(server, &server->hang_up, on_hang_up, SIGHUP);
    /* Arrays that it has taken over are not to be lost because a third daemon got the socket. */
    if (listener_open(&server->listener, &server->loop, failure) == AKD_OK)
        server->ledger.shared = listener_is_shared(&server->listener);
    else if (TAILQ_EMPTY(&server->arrays.list))
        return failure_status(failure);
    arrays_restore(&server->arrays, &server->buffers, &server->ledger);
    if (systemd->socket < 0)
        reachability_watch(server);

    uint64_t beat_ms = systemd->watchdog_us / 3000;
    uv_timer_init(&server->loop, &server->heartbeat);
    if (beat_ms)
        uv_timer_start(&server->heartbeat, beat, beat_ms, beat_ms);
    server_note_departure(server);
    return AKD_OK;
}

static akd_status start_scheduler(struct server *server, struct failure *failure) {
    const struct server_options *options = &server->options;
    TRY(threads_open(&server->loop, options->device, options->backend, &server->threads, failure));
    struct device *batcher = batcher_open(server->threads, server_is_worker(server));
    server->scheduler = (struct scheduler){
        .loop = &server->loop,
        .liveness_pipe = server->liveness_pipe[1],
        .buffers = &server->buffers,
        .rings = &server->rings,
        .own = batcher ? batcher : server->threads,
        .admission = {.ledger = &server->ledger, .threads = options->backend->threads},
        .discovered = on_discovered};
    scheduler_init(&server->scheduler);
    return AKD_OK;
}

static void do_nothing(uv_work_t *request) {
    (void)request;
}

static void exit_for_want_of_threads(int signal_number) {
    (void)signal_number;
    static const char words[] = "akd: cannot start its helper threads (see `ulimit -u`)\n";
    (void)!write(STDERR_FILENO, words, sizeof words - 1);
    _exit(EXIT_FAILURE);
}

/* libuv would start its threads on first use, when the loop might be kept to one CPU. If it cannot,
 * it aborts with no word. */
static void start_thread_pool(uv_loop_t *loop) {
    static uv_work_t first_use;
    sighandler_t usual = signal(SIGABRT, exit_for_want_of_threads);
    uv_queue_work(loop, &first_use, do_nothing, NULL);
    signal(SIGABRT, usual);
}

static akd_status start(struct server *server, struct failure *failure) {
    bool worker = server_is_worker(server);
    if (!server->history.records || (!worker && pipe2(server->liveness_pipe, O_CLOEXEC) != 0))
        return fail_errno(failure, "cannot start");
    start_thread_pool(&server->loop);
    TRY(start_scheduler(server, failure));
    uv_timer_init(&server->loop, &server->timer);
    uv_idle_init(&server->loop, &server->readmit);
    server->timer.data = server;
    on_room_changed(&server->ledger);
    server->rings = (struct ring_watcher){.cpus = machine_threads(),
                                          .bulk_jobs = &server->threads->jobs_queued};

    akd_status status = rings_init(&server->rings, &server->loop, failure);
    if (status == AKD_OK)
        status = worker ? connection_open(server, CHILD_SOCKET, failure)
                        : listen_for_clients(server, failure);
    if (status != AKD_OK)
        shut_down(server);
    return status;
}

akd_status server_run(const struct server_options *options, struct failure *failure) {
    struct server server = {.options = *options,
                            .ledger = {.config = options->config, .changed = on_room_changed},
                            .buffers = {.loop = &server.loop, .backend = options->backend},
                            .metrics.is_silent = !options->config,
                            .liveness_pipe = {-1, -1},
                            .started_ns = clock_ns()};
    int error = uv_loop_init(&server.loop);
    if (error)
        return fail(failure, AKD_SYSTEM, "cannot start the event loop: %s", uv_strerror(error));
    server.history.records = calloc(HISTORY_LENGTH, sizeof(struct job_record));
    akd_status status = start(&server, failure);
    if (status == AKD_OK && options->ready)
        options->ready(options->context);
    if (status == AKD_OK && server.listener.found_stale_socket)
        log_line("the last akd here did not stop cleanly. If it logged no cause, SIGKILL ended it, "
                 "as the out-of-memory killer does");
    uv_run(&server.loop, UV_RUN_DEFAULT);
    uv_loop_close(&server.loop);
    scheduler_free(&server.scheduler);
    ledger_free(&server.ledger);
    free(server.history.records);
    /* The liveness pipe stays open until the process has gone. */
    return status;
}
