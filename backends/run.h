/* One job on one back end, from its last checks to its outputs: the one entry for `local` and for
 * every worker.
 *
 * A job whose outputs overlap its inputs is computed in workspace, then committed by a last phase
 * of copies, so that until then it can be dropped with its inputs untouched. */
#ifndef AKD_RUN_H
#define AKD_RUN_H

#include "backend.h"
#include "own_offsets.h"

enum run_stage {
    RUN_NEW,
    RUN_COPYING_OFFSETS,
    RUN_COMPUTING,
    RUN_COMMITTING,
    RUN_ENDED
};

struct run {
    struct backend *backend;
    const struct job *job; /* as the back end sees it: the one given, or `moved` */
    struct job moved;      /* with some operands in the workspace */
    struct own_offsets offsets;
    struct plan *plan;
    enum run_stage stage;
    bool in_place;
    struct commit {
        char *destination; /* where an in-place job's output belongs */
        int64_t bytes;
    } commits[JOB_MAX_OUTPUTS];
    struct workspace workspace;
};

/* The workspace that a run takes beside its plan's: for its copy of the offsets, and for outputs
 * that were left out or that overlap an input. */
int64_t run_copy_bytes(const struct job *job);

/* Takes a job that has passed job_check and job_check_operands, and that outlives the run. It does
 * no work yet. */
void run_init(struct run *run, struct backend *backend, struct block_pool *pool,
              const struct job *job);
/* As in `struct plan`. After a failure, only run_finish may be called. */
akd_status run_advance(struct run *run, int64_t *steps, struct failure *failure);
void run_step(struct run *run, int64_t index, int thread);
/* Whether the remaining steps may be skipped. */
bool run_can_stop(const struct run *run);
/* Returns once nothing can write to the outputs, and frees the workspace. */
void run_finish(struct run *run, struct profile *profile);

/* Asked between steps. Anything but AKD_OK ends the job. */
struct run_guard {
    akd_status (*check)(void *context, struct failure *failure);
    void *context;
};

/* All of the above on the calling thread, whatever its floating-point mode. `guard` may be NULL. */
akd_status run_here(struct backend *backend, struct block_pool *pool, const struct job *job,
                    const struct run_guard *guard, struct profile *profile,
                    struct failure *failure);

#endif
