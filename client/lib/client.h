/* What a client holds. */
#ifndef AKD_CLIENT_H
#define AKD_CLIENT_H

#include "akd.h"
#include "cpu/cpu.h"
#include "helpers.h"
#include "routing.h"
#include "session.h"
#include "shared_memory.h"

struct akd_client {
    TAILQ_ENTRY(akd_client) siblings;
    char device[DEVICE_NAME_SIZE]; /* for jobs that name none */
    struct cpu_backend local;      /* with one thread */
    struct block_pool blocks;
    struct helpers helpers;
    struct routing routing;
    struct stream_client *bound; /* NULL unless akd_connect_stream made it */

    /* The session's lock guards the rest. */
    struct session session;
    struct shared_memory memory;
    LIST_HEAD(, akd_job) jobs;
    akd_client *companion; /* of the user's own daemon, if this one's is the system's; or NULL */
};

/* Call these after a job, or a use of shared memory, with no lock held. They arrange for cached
 * memory to be freed once the client is idle. */
void client_note_workspace(akd_client *client);
void client_note_shared_memory(akd_client *client);

/* The client that users' own code goes through: this one, or its companion, a second client that is
 * connected to the user's own daemon. */
akd_status client_of_own_daemon(akd_client *client, akd_client **own, struct failure *failure);

#endif
