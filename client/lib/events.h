/* The event descriptor: an epoll set that is readable when a submitted job may have ended. Each
 * function does nothing while there is none, or once the program has closed it. */
#ifndef AKD_EVENTS_H
#define AKD_EVENTS_H

#include "descriptor.h"
#include "failure.h"

struct events {
    struct descriptor set;
    struct descriptor finished; /* an eventfd */
    struct descriptor ticker;   /* a timerfd, since a stalled daemon wakes nobody */
    bool is_ticking;
};

#define NO_EVENTS ((struct events){NO_DESCRIPTOR, NO_DESCRIPTOR, NO_DESCRIPTOR, false})

static inline bool events_exist(const struct events *events) {
    return events->set.number >= 0;
}

/* Makes it, unless it is there and whole. */
akd_status events_open(struct events *events, struct failure *failure);
void events_close(struct events *events);

/* False sets errno. */
bool events_watch(struct events *events, const struct descriptor *descriptor);
void events_unwatch(struct events *events, const struct descriptor *descriptor);
void events_set_finished(struct events *events, bool any);
/* Makes it readable once `ns` have passed, and not before; or never, with 0. */
void events_set_tick(struct events *events, int64_t ns);

#endif
