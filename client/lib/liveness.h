/* A failure detector for a stalled daemon: one that is connected, but stopped or frozen.
 *
 * While a reply is due, the client checks the daemon every LIVENESS_PERIOD_NS. It counts checks,
 * and not time, so that a client that was itself suspended does not blame the daemon. */
#ifndef AKD_LIVENESS_H
#define AKD_LIVENESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "clock.h"

#define LIVENESS_PERIOD_NS (100 * NS_PER_MS)

struct liveness {
    pid_t pid; /* of whoever made the daemon's socket; 0 if it is in another namespace */
    int64_t next_check_ns;
    int silent_checks, stopped_checks; /* in a row */
    bool is_stalled;
};

void liveness_start(struct liveness *liveness, int socket);

/* For each message from the daemon. */
static inline void liveness_note_message(struct liveness *liveness) {
    liveness->silent_checks = liveness->stopped_checks = 0;
    liveness->is_stalled = false;
}

/* Checks, if one is due. True if the caller should now ping the daemon. */
bool liveness_check(struct liveness *liveness);
/* Notices at once if a stopped daemon has been continued. */
void liveness_refresh(struct liveness *liveness);
/* Whether it has stalled, or is too slow to answer for a caller that wants only to leave. */
bool liveness_is_suspect(const struct liveness *liveness);

#endif
