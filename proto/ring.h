/* A pair of queues in shared memory that carry the socket's messages with no system call.
 *
 * Either end may find anything at all in the memory. So each keeps its own positions to itself,
 * checks the other's, and copies a message out before it parses it. */
#ifndef AKD_RING_H
#define AKD_RING_H

#include <stdatomic.h>

#include "channel.h"

enum {
    RING_QUEUE_BYTES = 1 << 16,
    RING_MAX_MESSAGE = FRAME_MAX_REQUEST,
    /* Waking a sleeper costs about this much, so to spin for longer would gain nothing. */
    RING_SPIN_NS = 50000,
    /* For a job that is all on a GPU, which needs no CPU but its worker's: a few short kernels. */
    RING_GPU_SPIN_NS = 250000,
    /* A job of this much work wants several CPUs, so its client sleeps at once. */
    RING_LARGE_JOB_BYTES = 256 << 10,
};

/* How a queue's reader wants to hear of the next message. */
enum ring_alarm {
    RING_NO_ALARM, /* it will look by itself */
    RING_DOORBELL, /* akd: by its eventfd. A client: by a frame on the socket */
    RING_FUTEX     /* a client: by a wake-up on this word */
};

/* Each message is its length in 4 bytes and then itself, from a multiple of 64 bytes. Positions
 * count bytes for ever, and wrap round. Each line of the cache has one usual writer. */
struct ring_queue {
    _Alignas(64) _Atomic uint32_t written;
    _Atomic int32_t writers_cpu; /* RING_CROWDED if the reader should not spin */
    _Alignas(64) _Atomic uint32_t read;
    _Alignas(64) _Atomic uint32_t alarm;
    _Alignas(64) uint8_t bytes[RING_QUEUE_BYTES];
};

enum {
    RING_CROWDED = -2
};

struct ring_memory {
    struct ring_queue requests, replies;
};

/* One end. `in` is NULL while there is no ring. */
struct ring {
    struct ring_queue *in, *out;
    uint32_t read, written;
    uint32_t read_by_peer; /* when it was last looked at */
};

/* False if the message is too long, or there is no room for it now. */
bool ring_write(struct ring *ring, const ProtobufCMessage *message, int cpu);
/* After writing: takes the reader's alarm, which the caller must then sound. */
enum ring_alarm ring_take_alarm(struct ring *ring);

/* As channel_next, whose arena it uses. */
akd_status ring_next(struct ring *ring, struct channel *channel,
                     const ProtobufCMessageDescriptor *type, ProtobufCMessage **message,
                     struct failure *failure);

static inline bool ring_has_message(const struct ring *ring) {
    return ring->in && atomic_load_explicit(&ring->in->written, memory_order_acquire) != ring->read;
}

/* Before sleeping. False if a message has come meanwhile. */
bool ring_set_alarm(struct ring *ring, enum ring_alarm alarm);

/* Where the latest message was written, if the writer is to be believed. Negative if unknown. */
static inline int ring_writers_cpu(const struct ring *ring) {
    return ring->in ? atomic_load_explicit(&ring->in->writers_cpu, memory_order_relaxed) : -1;
}

/* Whether the writer has a CPU of its own, and so could answer while this thread spins. */
static inline bool ring_may_spin(const struct ring *ring, int cpu) {
    int writers = ring_writers_cpu(ring);
    return writers != RING_CROWDED && writers != cpu;
}

/* RING_FUTEX's two halves. */
void ring_sleep(struct ring_queue *queue, int64_t longest_ns);
void ring_wake(struct ring_queue *queue);

#endif
