#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pages.h"

enum {
    /* Bounds the work that one client gets before the daemon turns to the next. */
    READ_BYTES = 16384,
    /* A parsed message is larger than its bytes, but never needs more than this. */
    ARENA_BYTES_PER_BYTE = 16,
    ARENA_BASE_BYTES = 1024,
};

struct leaving_descriptor {
    STAILQ_ENTRY(leaving_descriptor) next;
    uint64_t position; /* of its frame, in the stream */
    int descriptor;
};

union control_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(CHANNEL_MAX_DESCRIPTORS * sizeof(int))];
};

static akd_status make_room(struct byte_queue *queue, size_t bytes, struct failure *failure) {
    size_t held = queue->end - queue->start;
    if (held == 0)
        queue->start = queue->end = 0;
    if (queue->capacity - queue->end >= bytes)
        return AKD_OK;
    if (held > 0)
        memmove(queue->bytes, queue->bytes + queue->start, held);
    queue->start = 0;
    queue->end = held;
    size_t capacity = 2 * held + bytes;
    if (capacity > queue->capacity) {
        uint8_t *grown = realloc(queue->bytes, capacity);
        if (!grown)
            return fail(failure, AKD_NO_MEMORY, "there is no memory for %zu bytes of messages",
                        capacity);
        queue->bytes = grown;
        queue->capacity = capacity;
    }
    return AKD_OK;
}

void channel_open(struct channel *channel, int socket, uint32_t max_length) {
    *channel = (struct channel){.socket = socket, .max_length = max_length};
    STAILQ_INIT(&channel->leaving);
}

static void drop_leaving(struct channel *channel) {
    struct leaving_descriptor *first = STAILQ_FIRST(&channel->leaving);
    STAILQ_REMOVE_HEAD(&channel->leaving, next);
    if (channel->socket >= 0)
        close(first->descriptor);
    free(first);
}

void channel_close(struct channel *channel) {
    if (channel->socket >= 0)
        close(channel->socket);
    for (int at = 0; channel->socket >= 0 && at < channel->arrived_count; at++)
        close(channel->arrived[at]);
    while (!STAILQ_EMPTY(&channel->leaving))
        drop_leaving(channel);
    free(channel->input.bytes);
    free(channel->output.bytes);
    free(channel->arena.bytes);
    channel_open(channel, -1, 0);
}

static akd_status socket_error(struct failure *failure) {
    if (errno == EAGAIN || errno == EINTR)
        return AKD_PENDING;
    if (errno == EPIPE || errno == ECONNRESET)
        return fail(failure, AKD_NO_DAEMON, "the connection was closed");
    return fail_errno(failure, "the connection failed");
}

static akd_status keep_descriptors(struct channel *channel, struct msghdr *packet,
                                   struct failure *failure) {
    bool surplus = false;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(packet); part; part = CMSG_NXTHDR(packet, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; CMSG_LEN((at + 1) * sizeof(int)) <= part->cmsg_len; at++) {
            int descriptor;
            memcpy(&descriptor, CMSG_DATA(part) + at * sizeof(int), sizeof(int));
            surplus |= at > 0 || channel->arrived_count == CHANNEL_MAX_DESCRIPTORS;
            if (channel->arrived_count < CHANNEL_MAX_DESCRIPTORS)
                channel->arrived[channel->arrived_count++] = descriptor;
            else
                close(descriptor);
        }
    }
    if (surplus)
        return fail(failure, AKD_PROTOCOL, "a frame came with more than one descriptor");
    if (packet->msg_flags & MSG_CTRUNC)
        return fail(failure, AKD_LIMIT, "a descriptor was lost: the receiver has too many open");
    return AKD_OK;
}

akd_status channel_receive(struct channel *channel, struct failure *failure) {
    struct byte_queue *input = &channel->input;
    TRY(make_room(input, READ_BYTES, failure));
    union control_space control;
    struct msghdr packet = {.msg_iov = &(struct iovec){input->bytes + input->end, READ_BYTES},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t count = recvmsg(channel->socket, &packet, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (count == 0)
        errno = EPIPE;
    if (count <= 0)
        return socket_error(failure);
    input->end += (size_t)count;
    return keep_descriptors(channel, &packet, failure);
}

static void *arena_allocate(void *context, size_t bytes) {
    struct byte_queue *arena = context;
    bytes = round_up(bytes, sizeof(uint64_t));
    if (bytes > arena->capacity - arena->end)
        return NULL;
    arena->end += bytes;
    return arena->bytes + arena->end - bytes;
}

static void arena_keep(void *context, void *memory) {
    (void)context, (void)memory;
}

akd_status channel_parse(struct channel *channel, const ProtobufCMessageDescriptor *type,
                         const uint8_t *bytes, uint32_t length, ProtobufCMessage **message,
                         struct failure *failure) {
    channel->arena.end = 0;
    TRY(make_room(&channel->arena, ARENA_BASE_BYTES + (size_t)ARENA_BYTES_PER_BYTE * length,
                  failure));
    ProtobufCAllocator allocator = {arena_allocate, arena_keep, &channel->arena};
    *message = protobuf_c_message_unpack(type, &allocator, length, bytes);
    if (!*message)
        return fail(failure, AKD_PROTOCOL, "a frame of %u bytes does not hold a valid %s", length,
                    type->name);
    return AKD_OK;
}

static akd_status check_header(const struct channel *channel, struct frame_header header,
                               struct failure *failure) {
    if (header.magic != FRAME_MAGIC)
        return fail(failure, AKD_PROTOCOL, "a frame starts with 0x%04x, not akd's 0x%04x",
                    header.magic, FRAME_MAGIC);
    if (header.length > channel->max_length)
        return fail(failure, AKD_PROTOCOL, "a frame has %u bytes, past the limit of %u",
                    header.length, channel->max_length);
    if (header.descriptors > 1 || header.descriptors > channel->arrived_count)
        return fail(failure, AKD_PROTOCOL,
                    "a frame announces %u descriptors, but %d came and the limit is 1",
                    header.descriptors, channel->arrived_count);
    return AKD_OK;
}

akd_status channel_next(struct channel *channel, const ProtobufCMessageDescriptor *type,
                        ProtobufCMessage **message, int *descriptor, struct failure *failure) {
    struct byte_queue *input = &channel->input;
    struct frame_header header;
    size_t held = input->end - input->start;
    if (held == 0 && channel->arrived_count > 0)
        return fail(failure, AKD_PROTOCOL, "a descriptor came that no frame announced");
    if (held < sizeof header)
        return AKD_PENDING;
    memcpy(&header, input->bytes + input->start, sizeof header);
    TRY(check_header(channel, header, failure));
    if (held < sizeof header + header.length)
        return AKD_PENDING;

    TRY(channel_parse(channel, type, input->bytes + input->start + sizeof header, header.length,
                      message, failure));
    input->start += sizeof header + header.length;

    *descriptor = header.descriptors ? channel->arrived[0] : -1;
    if (header.descriptors)
        memmove(channel->arrived, channel->arrived + 1,
                (size_t)--channel->arrived_count * sizeof(int));
    return AKD_OK;
}

static akd_status queue_descriptor(struct channel *channel, int descriptor,
                                   struct failure *failure) {
    struct leaving_descriptor *leaving = malloc(sizeof *leaving);
    if (!leaving || (leaving->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) < 0) {
        failure_set_errno(failure, "cannot pass a descriptor");
        free(leaving);
        return failure_status(failure);
    }
    leaving->position = channel->bytes_sent + channel_unsent_bytes(channel);
    STAILQ_INSERT_TAIL(&channel->leaving, leaving, next);
    return AKD_OK;
}

akd_status channel_queue(struct channel *channel, const ProtobufCMessage *message, int descriptor,
                         struct failure *failure) {
    struct byte_queue *output = &channel->output;
    struct frame_header header = {FRAME_MAGIC, descriptor >= 0,
                                  (uint32_t)protobuf_c_message_get_packed_size(message)};
    TRY(make_room(output, sizeof header + header.length, failure));
    if (descriptor >= 0)
        TRY(queue_descriptor(channel, descriptor, failure));
    memcpy(output->bytes + output->end, &header, sizeof header);
    output->end += sizeof header;
    output->end += protobuf_c_message_pack(message, output->bytes + output->end);
    return AKD_OK;
}

/* Sends up to the next frame that has a descriptor, so that each goes with its frame's start. */
static akd_status send_some(struct channel *channel, struct failure *failure) {
    struct iovec piece = {channel->output.bytes + channel->output.start,
                          channel_unsent_bytes(channel)};
    struct msghdr packet = {.msg_iov = &piece, .msg_iovlen = 1};
    union control_space control = {0};
    struct leaving_descriptor *leaving = STAILQ_FIRST(&channel->leaving);
    if (leaving && leaving->position == channel->bytes_sent) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), &leaving->descriptor, sizeof(int));
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(sizeof(int));
        leaving = STAILQ_NEXT(leaving, next);
    }
    if (leaving)
        piece.iov_len = leaving->position - channel->bytes_sent;

    ssize_t count = sendmsg(channel->socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0)
        return socket_error(failure);
    if (packet.msg_control)
        drop_leaving(channel);
    channel->is_mid_frame = (size_t)count < piece.iov_len;
    channel->output.start += (size_t)count;
    channel->bytes_sent += (uint64_t)count;
    return AKD_OK;
}

akd_status channel_flush(struct channel *channel, struct failure *failure) {
    while (channel_unsent_bytes(channel) > 0)
        TRY(send_some(channel, failure));
    return AKD_OK;
}

void channel_say_last(struct channel *channel, const ProtobufCMessage *message) {
    struct {
        struct frame_header header;
        uint8_t body[2 * FAILURE_MESSAGE_SIZE];
    } frame = {.header = {FRAME_MAGIC, 0, (uint32_t)protobuf_c_message_get_packed_size(message)}};
    if (!channel->is_mid_frame && frame.header.length <= sizeof frame.body)
        send(channel->socket, &frame,
             sizeof frame.header + protobuf_c_message_pack(message, frame.body),
             MSG_NOSIGNAL | MSG_DONTWAIT);
}
