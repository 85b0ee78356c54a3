/* What every command is given: its options, its client of akd, and the cost of its jobs so far. */
#ifndef AKCTL_SESSION_H
#define AKCTL_SESSION_H

#include "bytes.h"
#include "options.h"

struct akctl_session {
    struct options options;
    const char *device;
    akd_client *client;
    akd_profile latest, total;
    struct bytes buffers; /* the address of each private one */
};

void session_open(struct akctl_session *session);
/* Prints the profile, if it was asked for. */
void session_close(struct akctl_session *session);

/* The fields that the arguments of every job share. */
#define JOB_ARGUMENTS(type, session)                                                            \
    .size = sizeof(type), .timeout = (session)->options.timeout, .profile = &(session)->latest, \
    .interrupt = session_show_progress
bool session_show_progress(void *context);
/* Takes the status of a job that had JOB_ARGUMENTS: dies if it failed, and counts its cost. */
void session_job_ended(struct akctl_session *session, akd_status status);

/* Memory for a job's arrays, which lasts until the session closes. It is shared, if one of the
 * daemon's devices was named. */
void *buffer_take(struct akctl_session *session, int64_t count, akd_type type);
/* A file that is streamed is read this much at a time: few jobs, on data that is still in cache. */
#define PIECE_BYTES (INT64_C(4) << 20)

#endif
