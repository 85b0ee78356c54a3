/* The device `local`: jobs that run in the caller's process, on its own memory. */
#ifndef AKD_LOCAL_H
#define AKD_LOCAL_H

#include "call.h"

/* These take a call that has been checked. */
akd_status local_run(akd_client *client, const struct call *call, struct failure *failure);
akd_status local_submit(akd_client *client, const struct call *call, akd_job **submitted,
                        struct failure *failure);
/* The same, for a handle that there is already. */
void local_start(akd_client *client, const struct call *call, akd_job *handle);

/* A submitted job, which its handle owns. These need the session's lock. */
struct local_job;

/* Asks that it end. True if it has done so at once, having never started. */
bool local_job_cancel(struct local_job *job);
/* Once it has ended. */
void local_job_free(struct local_job *job);
/* In the child of a fork. */
void local_job_disown(struct local_job *job);

#endif
