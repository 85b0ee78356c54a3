/* akd executed again, to load a vendor's libraries where they can do the daemon no harm. */
#ifndef AKD_CHILD_H
#define AKD_CHILD_H

#include "akd.pb-c.h"
#include "core/rings.h"
#include "variables.h"

/* Where a child finds its socket to akd, and the end of the liveness pipe that it holds open. */
enum {
    CHILD_SOCKET = 3,
    CHILD_LIVENESS_PIPE = 4
};

/* The variable that tells a child which of its driver's cards it is for. */
#define CHILD_CARD_VARIABLE "AKD_CARD_NUMBER"

/* What a child has beyond akd's own environment, or in its place. */
struct child_environment {
    struct variable_list variables;
    int card_number; /* under those variables */
};

struct child_handlers {
    void (*reply)(const Akd__Reply *reply, void *context);
    /* The process has been reaped and all that it said has been read. The child is then freed. */
    void (*ended)(const char *how, void *context);
};

struct child;

/* Runs `akd FLAG VALUE`. `environment` may be NULL. */
akd_status child_start_in(const struct child_environment *environment, uv_loop_t *loop,
                          int liveness_pipe, const char *flag, const char *value,
                          const struct child_handlers *handlers, void *context,
                          struct child **started, struct failure *failure);
/* Gives the request its id, and returns that. */
uint64_t child_send(struct child *child, Akd__Request request, int descriptor);
/* Offers the child a ring. Without one, as when memory is short, the socket carries everything. */
void child_offer_ring(struct child *child, struct ring_watcher *watcher);
/* As child_send, but by the ring where that cannot overtake a buffer on the socket. */
uint64_t child_post(struct child *child, Akd__Request request);
void child_cancel(struct child *child, uint64_t job);
void child_kill(struct child *child);
/* Continues it if a signal has stopped it, and says whether one had. */
bool child_continue(struct child *child);

#endif
