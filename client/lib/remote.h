/* Sends jobs to the daemon, and waits for them. One that outlives its daemon is sent to the next.
 */
#ifndef AKD_REMOTE_H
#define AKD_REMOTE_H

#include "call.h"

/* Runs the job to its end, or submits it if `submitted` is not NULL. */
akd_status remote_run(akd_client *client, const struct call *call, akd_job **submitted,
                      struct failure *failure);

/* Tells the daemon of a job that was meant for it and has failed here, if there is a connection. It
 * needs the session's lock. */
void remote_report_unsent(akd_client *client, const struct job *job, const struct failure *failure);

struct local_job;

/* A handle for a submitted job that runs on `local`, that job unless it runs at once, and then its
 * outcome. */
akd_status remote_new_job(akd_client *client, const struct call *call, akd_job **made,
                          struct failure *failure);
void remote_adopt(akd_job *job, struct local_job *local);
void remote_complete(akd_job *job, const struct failure *outcome);

void remote_cancel_jobs(akd_client *client);
/* In the child of a fork, with the lock held. */
void remote_disown_jobs(akd_client *client);

/* Keeps the job's outputs until it ends, where they lie in another client's shared memory. */
void remote_hold_outputs(akd_job *job, akd_client *output_owner);

#endif
