/* The loop's ends of its rings: those of its clients, and in akd also those to its GPU workers. The
 * loop polls a ring that was used a moment ago, and otherwise sleeps until a doorbell rings. A
 * client's is an eventfd, and a worker's is a reply with id 0 on its socket. */
#ifndef AKD_RINGS_H
#define AKD_RINGS_H

#include "akd.pb-c.h"
#include "core/buffers.h"
#include "core/link.h"
#include "ring.h"

struct ring_port {
    struct ring ring;
    struct ring_watcher *watcher; /* NULL while it is not being read */
    struct link *link;
    struct buffer *buffer; /* the ring's memory, if it is a client's */
    int doorbell;          /* the eventfd that wakes whichever end serves the requests */
    TAILQ_ENTRY(ring_port) siblings;
    bool is_recent, is_being_served;
    bool leads_to_worker, awaits_reply;
    int64_t used_ns;
};

struct ring_watcher {
    /* Set before rings_init. A message is handed to its link's own handler. */
    int cpus;
    const uint64_t *bulk_jobs; /* while there are any, no CPU is spare */

    /* A client shares its eventfd's flags and count, so akd never reads one, which might block. It
     * watches for edges in an epoll set of their own. */
    int doorbells;
    uv_poll_t poll;
    uv_idle_t idle;
    TAILQ_HEAD(, ring_port) recent;
    int recent_clients;
    int64_t used_ns;
    int cpu;
};

akd_status rings_init(struct ring_watcher *watcher, uv_loop_t *loop, struct failure *failure);
void rings_close(struct ring_watcher *watcher);

/* Takes the caller's hold on the buffer, even on failure. The client needs port->doorbell. */
akd_status ring_port_open(struct ring_port *port, struct ring_watcher *watcher, struct link *link,
                          struct buffer *buffer, struct failure *failure);
/* These take a port that was never opened, if it is zeroed. */
void ring_port_stop_reading(struct ring_port *port);
void ring_port_close(struct ring_port *port);
/* By the ring if it can, and else by the link. */
void ring_port_send(struct ring_port *port, struct link *link, const Akd__Reply *reply,
                    int descriptor);

/* ---- akd's end of a worker's ring ---- */

/* Takes the doorbell. The memory stays the caller's, and must last until ring_port_stop_reading. */
void ring_port_connect(struct ring_port *port, struct ring_watcher *watcher, struct link *link,
                       struct ring_memory *memory, int doorbell);
/* False if the port is not open, or the ring is full. */
bool ring_port_post(struct ring_port *port, const Akd__Request *request);
/* Hands over all the replies that the ring holds, as when the worker's doorbell has rung. */
void ring_port_read_all(struct ring_port *port);

#endif
