/* Whether the daemon has stalled: it is connected, but stopped or frozen.
 *
 * While a reply is due, the client looks at the daemon every LOOK_PERIOD_NS. It counts looks, and
 * not time, so that a client that was itself suspended blames nobody. */
#ifndef AKD_LIVENESS_H
#define AKD_LIVENESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "clock.h"

#define LOOK_PERIOD_NS (100 * NS_PER_MS)

struct liveness {
    pid_t pid; /* of whoever made the daemon's socket; 0 if it is in another namespace */
    int64_t next_look_ns;
    int silent_looks, stopped_looks; /* in a row */
    bool is_stalled;
};

void liveness_start(struct liveness *liveness, int socket);

/* For each message from the daemon. */
static inline void liveness_hear(struct liveness *liveness) {
    liveness->silent_looks = liveness->stopped_looks = 0;
    liveness->is_stalled = false;
}

/* Looks, if it is time to. True if the caller should now ask the daemon something, to hear it. */
bool liveness_look(struct liveness *liveness);
/* Notices at once if a stopped daemon has been continued. */
void liveness_refresh(struct liveness *liveness);
/* Whether it has stalled, or is too slow to answer for a caller that wants only to leave. */
bool liveness_is_in_doubt(const struct liveness *liveness);

#endif
