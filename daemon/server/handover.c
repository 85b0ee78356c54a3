#include "server/handover.h"

#include <poll.h>
#include <unistd.h>

#include "core/log.h"
#include "server/connection.h"

/* How long either daemon waits for the other, which may have been stopped. */
enum {
    HANDOVER_PATIENCE_MS = 5000
};

static akd_status await_socket(const struct channel *channel, short events,
                               struct failure *failure) {
    struct pollfd watched = {channel->socket, events, 0};
    if (TEMP_FAILURE_RETRY(poll(&watched, 1, HANDOVER_PATIENCE_MS)) > 0)
        return AKD_OK;
    return fail(failure, AKD_TIMED_OUT, "the other akd does not answer");
}

static akd_status send_question(struct channel *channel, uint64_t id, Akd__Question question,
                                int descriptor, struct failure *failure) {
    Akd__Request request = question_request(&question);
    request.id = id;
    TRY(channel_queue(channel, &request.base, descriptor, failure));
    akd_status status;
    while ((status = channel_flush(channel, failure)) == AKD_PENDING)
        TRY(await_socket(channel, POLLOUT, failure));
    return status;
}

static akd_status ask(struct channel *channel, uint64_t id, Akd__Question question, int descriptor,
                      struct failure *failure) {
    TRY(send_question(channel, id, question, descriptor, failure));
    ProtobufCMessage *reply;
    int attached;
    akd_status status;
    while ((status = channel_next(channel, &akd__reply__descriptor, &reply, &attached, failure)) ==
           AKD_PENDING) {
        TRY(await_socket(channel, POLLIN, failure));
        status = channel_receive(channel, failure);
        TRY(status == AKD_PENDING ? AKD_OK : status);
    }
    TRY(status);
    if (attached >= 0)
        close(attached);
    return reply_status((const Akd__Reply *)reply, failure);
}

static akd_status send_arrays(struct server *server, struct channel *channel,
                              struct failure *failure) {
    const struct named_array *first = TAILQ_FIRST(&server->arrays.list);
    /* The successor would take them for this user's. */
    for (const struct named_array *each = first; each; each = TAILQ_NEXT(each, siblings))
        if (each->buffer->account->user != geteuid())
            return fail(failure, AKD_PERMISSION, "user %u has named arrays here",
                        each->buffer->account->user);
    /* The socket is given up only to a successor that is still there. */
    uint64_t id = 1;
    TRY(ask(channel, id, QUESTION_OF_KIND(STATUS), -1, failure));
    listener_close(&server->listener);

    Akd__Put how = AKD__PUT__INIT;
    how.has_if_absent = how.if_absent = true;
    Akd__Question put = QUESTION_OF_KIND(PUT);
    put.put = &how;
    for (const struct named_array *each = first; each; each = TAILQ_NEXT(each, siblings))
        TRY(ask(channel, ++id, put, each->buffer->descriptor, failure));
    return AKD_OK;
}

akd_status handover_give(struct server *server, int socket, struct failure *failure) {
    struct channel channel;
    channel_open(&channel, socket, FRAME_MAX_REPLY);
    akd_status status = send_arrays(server, &channel, failure);
    channel_close(&channel);
    uv_update_time(&server->loop);
    if (status != AKD_OK)
        return fail(failure, status, "cannot hand over to another akd: %s", failure->message);
    log_line("stopping: another akd has taken over");
    arrays_close(&server->arrays);
    server_stop(server);
    return AKD_OK;
}

/* The old daemon gets one end of a new connection, and the server the other. */
static akd_status invite(struct server *server, struct channel *old, struct failure *failure) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(failure, "cannot make a socket");
    akd_status status = connection_open(server, ends[0], failure);
    if (status == AKD_OK)
        status = send_question(old, 1, QUESTION_OF_KIND(HAND_OVER), ends[1], failure);
    else
        close(ends[0]);
    close(ends[1]);
    return status;
}

static void on_patience_over(uv_timer_t *timer) {
    struct server *server = timer->data;
    if (!LIST_EMPTY(&server->connections))
        connection_abandon(LIST_FIRST(&server->connections));
}

void handover_take(struct server *server) {
    struct failure failure;
    struct ucred peer;
    struct channel old;
    int socket;
    if (socket_connect(&server->listener.address, &socket, &peer, &failure) != AKD_OK)
        return;
    channel_open(&old, socket, FRAME_MAX_REPLY);
    if (peer.uid == geteuid() && invite(server, &old, &failure) != AKD_OK)
        log_line("cannot take over from process %d: %s", peer.pid, failure.message);
    uv_update_time(&server->loop);
    uv_timer_start(&server->timer, on_patience_over, HANDOVER_PATIENCE_MS, 0);
    while (!LIST_EMPTY(&server->connections))
        uv_run(&server->loop, UV_RUN_ONCE);
    uv_timer_stop(&server->timer);
    channel_close(&old);
}
