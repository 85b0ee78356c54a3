/* The device `local`: jobs that run in the caller's process, on its own memory. */
#ifndef AKD_LOCAL_H
#define AKD_LOCAL_H

#include "call.h"

/* A caller's `timeout` and `interrupt`, as its call runs. */
struct stop_request {
    int64_t deadline_ns, asked_ns;
    bool (*interrupt)(void *context);
    void *context;
};

struct stop_request stop_request_begin(double timeout, bool (*interrupt)(void *context),
                                       void *context);
/* AKD_TIMED_OUT or AKD_CANCELLED, if the call must end. */
akd_status stop_request_check(struct stop_request *request, struct failure *failure);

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
