/* A client that is bound to a card and a stream. Its jobs go to libakd-gpu, and never to the
 * daemon. */
#ifndef AKD_STREAMS_H
#define AKD_STREAMS_H

#include "call.h"

/* Enqueues a call that has passed job_check. */
akd_status stream_client_run(akd_client *client, const struct call *call, akd_job **submitted,
                             struct failure *failure);
/* For the self-test: see `run_on_copy` in gpu/stream/library.h. */
akd_status stream_client_run_on_copy(akd_client *client, const struct job *job, struct extent image,
                                     struct failure *failure);
/* Takes NULL. */
void stream_client_close(struct stream_client *bound);

#endif
