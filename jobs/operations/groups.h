/* Jobs by groups. With JOB_GROUPED, the elements of a ragged job's rows do not lie side by side:
 * each element has a label, which is the number of its row, and the offsets say only how long the
 * rows are. A row keeps the input's order, and gives the bits that it would if it were contiguous.
 */
#ifndef AKD_OPERATIONS_GROUPS_H
#define AKD_OPERATIONS_GROUPS_H

#include "failure.h"
#include "job.h"

struct composer;

/* The operation `group` puts each row's elements side by side. Its first output has the elements,
 * and its second, with this flag, their indices in the input. */
#define GROUP_GIVES_ORDER JOB_OWN_FLAG

/* Whether it is some other operation, on groups. */
static inline bool job_is_by_groups(const struct job *job) {
    return job_has(job, JOB_GROUPED) && job->operation != OPERATION_GROUP;
}

akd_type label_type(int64_t groups);

/* A part of job_check. */
akd_status groups_measure(struct job *job, struct failure *failure);
akd_status groups_fail(struct failure *failure);

/* Lists the sub-jobs of a job that is grouped, or else of a composite operation. */
void job_compose(struct composer *composer, const struct job *job);

#endif
