#include "core/link.h"

#include <sys/socket.h>

#include "container.h"

/* Far more than the answers to all the jobs that a connection may have under way. */
enum {
    MAX_UNREAD_MIB = 16
};

static void on_ready(uv_poll_t *poll, int status, int events);

static void update_events(struct link *link) {
    bool writing = link->send_failure.status == AKD_OK && channel_unsent_bytes(&link->channel) > 0;
    int events = (link->reading ? UV_READABLE : 0) | (writing ? UV_WRITABLE : 0);
    if (events == link->events || uv_is_closing((uv_handle_t *)&link->poll))
        return;
    link->events = events;
    uv_poll_start(&link->poll, events, on_ready);
}

/* The socket becomes readable, so the handler hears of it from the loop. */
static void give_up_sending(struct link *link, const struct failure *failure) {
    link->send_failure = *failure;
    shutdown(link->channel.socket, SHUT_RD);
}

static void flush(struct link *link) {
    struct failure failure;
    akd_status status =
        link->send_failure.status == AKD_OK ? channel_flush(&link->channel, &failure) : AKD_OK;
    if (status == AKD_PENDING && channel_unsent_bytes(&link->channel) > MAX_UNREAD_MIB << 20)
        status =
            fail(&failure, AKD_LIMIT, "more than %d MiB of replies went unread", MAX_UNREAD_MIB);
    if (status != AKD_OK && status != AKD_PENDING)
        give_up_sending(link, &failure);
    update_events(link);
}

static akd_status hand_over_messages(struct link *link, struct failure *failure) {
    TRY(channel_receive(&link->channel, failure));
    while (link->reading) {
        ProtobufCMessage *message;
        int descriptor;
        akd_status status =
            channel_next(&link->channel, link->handlers->type, &message, &descriptor, failure);
        if (status != AKD_OK)
            return status == AKD_PENDING ? AKD_OK : status;
        link->handlers->message(link, message, descriptor);
    }
    return AKD_OK;
}

/* Whether anything arrived. */
static bool read_once(struct link *link) {
    struct failure failure;
    link->in_batch = true;
    akd_status status = hand_over_messages(link, &failure);
    link->in_batch = false;
    flush(link);
    if (status != AKD_OK && status != AKD_PENDING) {
        if (status == AKD_NO_DAEMON && link->send_failure.status != AKD_OK)
            failure = link->send_failure;
        link_stop_reading(link);
        link->handlers->broken(link, &failure);
    }
    return status == AKD_OK;
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    struct link *link = CONTAINER_OF(poll, struct link, poll);
    /* libuv stops polling on an error, which the next read or write then names. */
    if (status < 0)
        link->events = 0;
    if (link->reading && (status < 0 || events & UV_READABLE))
        read_once(link);
    else
        flush(link);
}

akd_status link_open(struct link *link, uv_loop_t *loop, int socket,
                     const struct link_handlers *handlers, struct failure *failure) {
    *link = (struct link){.handlers = handlers, .reading = true};
    int error = uv_poll_init(loop, &link->poll, socket);
    if (error)
        return fail(failure, AKD_SYSTEM, "cannot watch a socket: %s", uv_strerror(error));
    channel_open(&link->channel, socket, handlers->max_length);
    update_events(link);
    return AKD_OK;
}

void link_send(struct link *link, const ProtobufCMessage *message, int descriptor) {
    if (link->send_failure.status != AKD_OK)
        return;
    struct failure failure;
    if (channel_queue(&link->channel, message, descriptor, &failure) != AKD_OK)
        give_up_sending(link, &failure);
    if (!link->in_batch)
        flush(link);
}

void link_read_all(struct link *link) {
    while (link->reading && read_once(link))
        continue;
}

void link_stop_reading(struct link *link) {
    link->reading = false;
    update_events(link);
}

/* Off the loop, since the last close of a descriptor that a client sent can take any time. */
static void close_channel(uv_work_t *work) {
    channel_close(&CONTAINER_OF(work, struct link, closing)->channel);
}

static void report_closed(uv_work_t *work, int status) {
    (void)status;
    struct link *link = CONTAINER_OF(work, struct link, closing);
    link->handlers->closed(link);
}

static void on_poll_closed(uv_handle_t *poll) {
    struct link *link = CONTAINER_OF(poll, struct link, poll);
    uv_queue_work(poll->loop, &link->closing, close_channel, report_closed);
}

void link_close(struct link *link, const ProtobufCMessage *last_word) {
    link->reading = false;
    flush(link);
    if (last_word)
        channel_say_last(&link->channel, last_word);
    link->send_failure.status = AKD_NO_DAEMON;
    uv_close((uv_handle_t *)&link->poll, on_poll_closed);
}
