/* Frames over a non-blocking Unix stream socket, buffered in both directions. A frame is a header
 * and one protobuf message, and may carry a descriptor. */
#ifndef AKD_CHANNEL_H
#define AKD_CHANNEL_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "failure.h"

/* Little-endian, as are all the machines that akd runs on. */
struct frame_header {
    uint16_t magic;
    uint16_t descriptors; /* 0 or 1, sent with the frame's first byte */
    uint32_t length;      /* of the message that follows */
};

enum {
    FRAME_MAGIC = 0x014b, /* 'K', then the protocol's version */
    FRAME_MAX_REQUEST = 4096,
    FRAME_MAX_REPLY = 4 << 20,
    /* One for a frame that is partly here and one for the next; room for more shows a surplus. */
    CHANNEL_MAX_DESCRIPTORS = 4,
    /* Jobs that a connection may have sent without an answer. */
    CONNECTION_MAX_JOBS = 4096,
};

struct byte_queue {
    uint8_t *bytes;
    size_t start, end, capacity;
};

struct channel {
    int socket;
    uint32_t max_length; /* of a message that arrives */
    struct byte_queue input, output;
    struct byte_queue arena; /* holds the latest message */
    int arrived[CHANNEL_MAX_DESCRIPTORS];
    int arrived_count;
    STAILQ_HEAD(, leaving_descriptor) leaving;
    uint64_t bytes_sent;
    bool is_mid_frame; /* part of a frame may have been sent */
};

/* The channel owns the socket, and must not move. */
void channel_open(struct channel *channel, int socket, uint32_t max_length);
/* Once its socket has been set to -1, it closes no descriptor at all. */
void channel_close(struct channel *channel);

/* Reads once. AKD_PENDING: nothing was there. AKD_NO_DAEMON: the other end has gone. */
akd_status channel_receive(struct channel *channel, struct failure *failure);
/* Takes a frame from what has been read, or gives AKD_PENDING. The message lasts until the next
 * call. The descriptor is the caller's, or -1. */
akd_status channel_next(struct channel *channel, const ProtobufCMessageDescriptor *type,
                        ProtobufCMessage **message, int *descriptor, struct failure *failure);

/* Parses bytes that nobody else can change. The message lasts until the channel's next. */
akd_status channel_parse(struct channel *channel, const ProtobufCMessageDescriptor *type,
                         const uint8_t *bytes, uint32_t length, ProtobufCMessage **message,
                         struct failure *failure);

/* Sends a copy of `descriptor` with the message, unless it is -1. */
akd_status channel_queue(struct channel *channel, const ProtobufCMessage *message, int descriptor,
                         struct failure *failure);
/* AKD_PENDING: the socket is full. AKD_NO_DAEMON: the other end has gone. */
akd_status channel_flush(struct channel *channel, struct failure *failure);

/* Sends a last, short message in place of any that are queued, if the socket has room. It needs no
 * memory, so it can say that there is none. */
void channel_say_last(struct channel *channel, const ProtobufCMessage *message);

static inline size_t channel_unsent_bytes(const struct channel *channel) {
    return channel->output.end - channel->output.start;
}

#endif
