/* Where `auto` runs a job on arrays that no GPU holds. Work goes to the data, so that is `local`,
 * unless the daemon has something to give: a GPU that would finish first, or a scan of a named
 * array that other processes' queries can share. */
#ifndef AKD_ROUTING_H
#define AKD_ROUTING_H

#include "akd.h"
#include "costs.h"

struct call;

/* The session's lock guards it. */
struct routing {
    struct costs costs;     /* on `local`, once a GPU is in question */
    int64_t next_ask_ns;    /* while the daemon is known to have no GPU, or not to be there */
    int64_t missed_gain_ns; /* what GPUs might have saved so far, had a daemon been running */
};

/* If it gives false, it has set the call's reason, and `wants_timing`. */
bool routing_prefers_daemon(akd_client *client, struct call *call);
/* Whether it could share a scan there. The call need not have been checked. */
bool routing_scans_named_array(akd_client *client, const struct call *call);
void routing_learn(akd_client *client, const struct job *job, int64_t ns);

#endif
