/* Clients' shared memory, mapped into this process. Used on the loop's thread alone. */
#ifndef AKD_BUFFERS_H
#define AKD_BUFFERS_H

#include <sys/queue.h>
#include <uv.h>

#include "backend.h"
#include "core/ledger.h"

/* What all buffers have in common. */
struct buffer_store {
    uv_loop_t *loop;
    struct backend *backend; /* is told of each, so that it may pin it */
    uint64_t count, bytes;   /* until they are unmapped */
    LIST_HEAD(, buffer) read_only;
    LIST_HEAD(, buffer) charged; /* to their accounts */
};

/* Whoever must hear that a buffer is being freed, such as a worker that has mapped it too. */
struct buffer_observer {
    LIST_ENTRY(buffer_observer) siblings;
    void (*on_free)(struct buffer_observer *observer); /* may remove and free the observer */
};

struct device;

struct buffer {
    struct buffer_store *store;
    struct account *account;
    int descriptor;
    char *memory;
    size_t bytes;
    int holders;
    int tables; /* the holders that are connections' tables. With no other, it is idle */
    bool is_charged;
    LIST_ENTRY(buffer) charges;
    /* A write-sealed memfd is one buffer, however many of a user's clients send it. */
    bool is_read_only;
    ino_t inode;
    LIST_ENTRY(buffer) siblings;
    LIST_HEAD(, buffer_observer) observers;
    struct device *home; /* the GPU that has the only copy of what jobs wrote to it, or NULL */
    uv_work_t work;
};

/* Takes the descriptor, even on failure, and gives a buffer that the caller holds. akd's own
 * have no account. */
akd_status buffer_open(struct buffer_store *store, struct account *account, int descriptor,
                       struct buffer **buffer, struct failure *failure);
void buffer_hold(struct buffer *buffer);
void buffer_release(struct buffer *buffer);

/* An idle buffer may be only a client's cache, and its pages are that client's own. So it counts
 * against the quotas only until another wants the room, and then again from its next job. */
akd_status buffer_charge(struct buffer *buffer, struct failure *failure);
/* Stops counting idle buffers, until akd's memory has so many bytes free or none is left. */
void buffer_store_make_room(struct buffer_store *store, const struct ledger *ledger,
                            uint64_t bytes);

/* Counts its bytes against that device's memory, in place of its last home's. Takes NULL. */
void buffer_set_home(struct buffer *buffer, struct device *home);

/* Closes a descriptor that a client sent, off the loop. Takes -1. */
void buffer_store_discard(struct buffer_store *store, int descriptor);

#endif
