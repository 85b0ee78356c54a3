/* What every job must give: plain, slow code that shares nothing with the kernels. */
#ifndef AKD_REFERENCE_H
#define AKD_REFERENCE_H

#include "backend.h"

extern struct backend reference_backend;

/* Each does a whole job, as a back end gets it. */
typedef akd_status reference_operation(const struct job *job, struct workspace *workspace,
                                       struct failure *failure);

#define REFERENCE_OPERATION(constant, name, family, ...) reference_operation reference_##family;
OPERATION_LIST(REFERENCE_OPERATION)

/* Does a job that has JOB_GROUPED, with its operation's own reference. */
akd_status reference_by_groups(reference_operation *operation, const struct job *job,
                               struct workspace *workspace, struct failure *failure);

#endif
