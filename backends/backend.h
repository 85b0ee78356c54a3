/* What a device must do to run jobs.
 *
 * A back end turns a job into a plan, and a plan is a series of phases. A phase is a number of
 * steps of about 200 µs each, which the caller hands out in rising order to the back end's
 * number of threads. Between steps the caller may run other jobs' steps, or drop the plan.
 *
 * A back end gets only jobs that have passed job_check.h, and has this from run.c: there is at
 * least one byte of output, every output is there and overlaps no input, the offsets are a checked
 * private copy, and floating point is in its default mode.
 *
 * The client can still change any other operand at any moment. No address may depend on two reads
 * of an input agreeing, or on reading back an output that is not private, and no byte of a
 * workspace that this job did not compute may reach an output. */
#ifndef AKD_BACKEND_H
#define AKD_BACKEND_H

#include "failure.h"
#include "job.h"
#include "workspace.h"

/* A back end's own plan has this as its first member. */
struct plan {
    /* Called first, and again after each phase, while no step runs. Sets `steps` to the size of
     * the next phase, or to 0 once the outputs are complete. It reports what a step found wrong. */
    akd_status (*advance)(struct plan *plan, int64_t *steps, struct failure *failure);
    /* `thread` is below the back end's `threads`, and no two steps that run at once share it. */
    void (*step)(struct plan *plan, int64_t index, int thread);
    /* May be NULL. Called last, however the job ended. Returns once nothing can write to the
     * outputs, frees what is not in the workspace, and adds what it knows to the profile. */
    void (*finish)(struct plan *plan, struct profile *profile);
};

/* A back end's own state has this as its first member. */
struct backend {
    char description[128]; /* for `akctl devices` */
    int threads;

    /* The job and the workspace outlive the plan. A failure here leaves nothing to finish. */
    akd_status (*plan)(struct backend *backend, const struct job *job, struct workspace *workspace,
                       struct plan **plan, struct failure *failure);

    /* The rest may be NULL. All but `close` may be called on any thread, while steps run. */

    /* Asked between phases: whether the plan is about to overwrite a resident input, or has begun
     * to, and so must not be dropped. */
    bool (*is_committing)(const struct plan *plan);

    /* Does ahead of time what would stall `plan`, such as compiling, and refuses a job that the
     * device cannot run. It reads no operand. `plan` works without it too. */
    akd_status (*prepare)(struct backend *backend, const struct job *job, struct failure *failure);
    /* Whether `prepare` would do nothing, and the job's steps will be as short as promised. It
     * never waits, so an event loop may ask, and then run the first steps itself. */
    bool (*is_prepared)(struct backend *backend, const struct job *job);
    /* Shared memory that jobs will use, and its end: a chance to pin it. */
    void (*attach)(struct backend *backend, void *memory, size_t bytes);
    void (*detach)(struct backend *backend, void *memory);
    /* Gives back device memory that no job is using. */
    void (*trim)(struct backend *backend);
    void (*close)(struct backend *backend);
};

#endif
