/* A channel on the event loop: to a client, or to a child process. */
#ifndef AKD_LINK_H
#define AKD_LINK_H

#include <uv.h>

#include "channel.h"

/* In place of a descriptor, for a message that came by the ring beside the link. */
enum {
    LINK_BY_RING = -2
};

struct link;

struct link_handlers {
    const ProtobufCMessageDescriptor *type; /* of the messages that arrive */
    uint32_t max_length;
    /* The descriptor is the handler's, or is negative. */
    void (*message)(struct link *link, const ProtobufCMessage *message, int descriptor);
    /* Nothing more will arrive. Called once at most, and never from within link_send. */
    void (*broken)(struct link *link, const struct failure *failure);
    /* After link_close: the link's memory may be freed. */
    void (*closed)(struct link *link);
};

struct link {
    struct channel channel;
    const struct link_handlers *handlers;
    uv_poll_t poll;
    uv_work_t closing;
    int events; /* those being polled for */
    bool reading;
    bool in_batch;               /* replies wait, to leave in one write */
    struct failure send_failure; /* why messages are being dropped */
};

/* On success the link owns the socket. */
akd_status link_open(struct link *link, uv_loop_t *loop, int socket,
                     const struct link_handlers *handlers, struct failure *failure);
/* A message that cannot be sent breaks the link. `descriptor` stays the caller's, and may be -1. */
void link_send(struct link *link, const ProtobufCMessage *message, int descriptor);
/* Hands over all that has already arrived. */
void link_read_all(struct link *link);
void link_stop_reading(struct link *link);
/* Drops what the socket had no room for. `last_word` may be NULL, and goes even after a failure. */
void link_close(struct link *link, const ProtobufCMessage *last_word);

#endif
