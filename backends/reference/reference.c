#include "reference/reference.h"

#define TABLE_ROW(constant, name, family, ...) [OPERATION_##constant] = reference_##family,

static reference_operation *const reference_operations[] = {OPERATION_LIST(TABLE_ROW)};

static akd_status no_steps(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)plan, (void)failure;
    *steps = 0;
    return AKD_OK;
}

static akd_status do_whole_job(struct backend *backend, const struct job *job,
                               struct workspace *workspace, struct plan **plan,
                               struct failure *failure) {
    (void)backend;
    static struct plan finished = {.advance = no_steps};
    *plan = &finished;
    reference_operation *operation = reference_operations[job->operation];
    return job_has(job, JOB_GROUPED) ? reference_by_groups(operation, job, workspace, failure)
                                     : operation(job, workspace, failure);
}

struct backend reference_backend = {.description = "reference", .threads = 1, .plan = do_whole_job};
