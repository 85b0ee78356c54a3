/* A client's end of its ring: posting a request, and the ways to wait for a reply that are quicker
 * than the socket. One thread at a time may post, and one may wait. */
#ifndef AKD_MAILBOX_H
#define AKD_MAILBOX_H

#include "descriptor.h"
#include "ring.h"

struct mailbox {
    struct ring_memory *memory; /* NULL until it is offered to the daemon */
    struct ring ring;           /* not in use until the daemon has taken it */
    struct descriptor doorbell;
};

static inline bool mailbox_is_open(const struct mailbox *mailbox) {
    return mailbox->ring.in != NULL;
}

/* Gives the descriptor to offer, which the caller closes, or -1. */
int mailbox_make(struct mailbox *mailbox);
/* Takes the eventfd that the daemon answered with. */
void mailbox_open(struct mailbox *mailbox, int doorbell);
/* Takes one in any state, and leaves it as if zeroed. */
void mailbox_close(struct mailbox *mailbox);

/* False if the ring is full. */
bool mailbox_post(struct mailbox *mailbox, const ProtobufCMessage *message);
/* After posting. False if the daemon sleeps, and the program has closed the doorbell. */
bool mailbox_wake_daemon(struct mailbox *mailbox);
/* Whether a reply came within a moment. It does not notice the daemon's death. */
bool mailbox_wait_briefly(struct mailbox *mailbox, int64_t spin_ns, int64_t deadline_ns);

#endif
