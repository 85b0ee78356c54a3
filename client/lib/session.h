/* A client's connection to the daemon, shared by its threads. Whichever thread is waiting reads
 * the ring and the socket for all of them. Every function but the first three needs the lock held.
 */
#ifndef AKD_SESSION_H
#define AKD_SESSION_H

#include <pthread.h>

#include "channel.h"
#include "dial.h"
#include "events.h"
#include "job_message.h"
#include "liveness.h"
#include "mailbox.h"

/* How often a request is sent before the client decides that it is what kills the daemon. */
enum {
    SESSION_ATTEMPTS = 5
};

enum request_state {
    REQUEST_WAITING,
    REQUEST_ANSWERED,
    REQUEST_LOST /* the connection ended first */
};

TAILQ_HEAD(request_list, request);

struct request {
    TAILQ_ENTRY(request) next;
    TAILQ_ENTRY(request) next_watched;
    struct request_list *watch_list; /* the session's `watched` or `due`, or NULL */
    uint64_t id;
    enum request_state state;
    bool in_background; /* its end makes the event descriptor readable */
    bool unclaimed, is_postponed;
    bool is_question;   /* its reply may come by the socket */
    bool needs_ticks;   /* its caller would give it up if the daemon stalled */
    bool may_still_run; /* it has ended here, but the daemon or a worker may yet act on it */
    /* May be NULL. Takes what it needs from a successful reply, and may set the outcome. To keep
     * the reply's descriptor, it leaves -1 in its place. */
    void (*read_reply)(struct request *request, const Akd__Reply *reply, int *descriptor);
    struct failure outcome;
};

struct session {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct dialer dialer;
    char name[CLIENT_NAME_SIZE];
    uint32_t weight;
    struct channel channel; /* its socket is -1 while there is no connection */
    struct descriptor socket, liveness_pipe;
    uint64_t generation; /* changes as each connection ends; never 0 */
    struct mailbox mailbox;
    struct liveness liveness;
    _Atomic bool has_stalled;      /* a call has failed for that; may be read with no lock */
    bool is_cut_off;               /* the program has closed one of the connection's descriptors */
    struct failure hang_up_reason; /* why this end has hung up, if it has */
    bool reading;
    int64_t spin_ns;     /* how long to spin for a reply, which suits the latest job */
    bool socket_is_busy; /* replies may have overflowed the ring */
    uint64_t last_id, hello_id, ring_id;
    struct request_list waiting;
    size_t waiting_count, question_count;

    /* Is told of each reply that no request waits for. */
    void (*on_notice)(void *listener, const Akd__Reply *reply);
    void *listener;

    struct events events;
    size_t unclaimed_count, postponed_count;
    struct request_list watched, due; /* a request moves to the second as it ends */
};

akd_status session_init(struct session *session, const char *path, struct failure *failure);

static inline void session_lock(struct session *session) {
    pthread_mutex_lock(&session->lock);
}

static inline void session_unlock(struct session *session) {
    pthread_mutex_unlock(&session->lock);
}

static inline bool session_is_stalled(const struct session *session) {
    return session->liveness.is_stalled;
}

/* Closes every descriptor without a word to the daemon, and cancels what was waiting. For the
 * child of a fork, which may then connect for itself, and for the client's end. */
void session_disown(struct session *session);

/* Connects if need be (see `dial`). It may release the lock, to wait until the daemon has room for
 * another request. While the daemon is stalled, it gives AKD_NO_DAEMON at once. */
akd_status session_open(struct session *session, bool for_work, struct failure *failure);
/* After session_open. `request` is NULL for a message that gets no reply. */
akd_status session_send(struct session *session, Akd__Request *message, int descriptor,
                        struct request *request, struct failure *failure);
/* Releases the lock while it waits. False if the request is still waiting at the deadline, or the
 * daemon is suspected of stalling (see liveness.h). */
bool session_await(struct session *session, struct request *request, int64_t deadline_ns);
/* Opens, sends and awaits, and repeats that if the request is lost. It gives up on a stalled
 * daemon. */
akd_status session_ask(struct session *session, bool for_work, Akd__Request *message,
                       int descriptor, struct request *request, struct failure *failure);
/* Drops a buffer by the socket, and so in order with the buffers that are added. */
void session_drop_now(struct session *session, uint64_t buffer);
/* Releases the lock until anything may have changed, and for LIVENESS_PERIOD_NS at most. */
void session_await_change(struct session *session, int64_t deadline_ns);
/* Stops waiting for a stalled daemon's reply, and answers the request with AKD_NO_DAEMON. */
void session_abandon(struct session *session, struct request *request);
/* Waits until the daemon and its workers have gone. */
akd_status session_await_exit(struct session *session, struct failure *failure);

/* For a request that is not in the session's list. session_complete ends it. session_postpone
 * leaves it lost, to be sent once the daemon is no longer stalled. session_claim takes it back
 * after either. */
void session_complete(struct session *session, struct request *request, enum request_state state);
void session_postpone(struct session *session, struct request *request);
void session_claim(struct session *session, struct request *request);

/* These are for akd_next_ended. The second takes any request, and says whether it was watched. */
void session_watch(struct session *session, struct request *request);
bool session_unwatch(struct request *request);
/* Reads what has arrived, with no wait. If the daemon has stalled, all watched requests are due. */
void session_look_for_due(struct session *session);

akd_status session_event_descriptor(struct session *session, int *descriptor,
                                    struct failure *failure);

#endif
