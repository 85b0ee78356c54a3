/* The daemon's ends of its clients' rings. The loop polls a ring that was used a moment ago, and
 * otherwise sleeps until the client writes to an eventfd. */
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
    struct buffer *buffer;
    int doorbell;
    TAILQ_ENTRY(ring_port) siblings;
    bool is_recent, is_being_served;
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
    int recent_count;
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

#endif
