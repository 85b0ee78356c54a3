/* A job on each row of one whole input: along its --axis, or for each group of --by. */
#ifndef AKCTL_ROW_JOB_H
#define AKCTL_ROW_JOB_H

#include "keys.h"
#include "operand.h"
#include "results.h"

/* It must not move while it is open. */
struct row_job {
    struct akctl_session *session;
    struct command_operand operand;
    struct output_file output;
    struct rows rows;
    struct table_keys keys;
    struct row_groups groups;
    int64_t count; /* of the rows, or the groups */
};

/* Opens the output, and loads the operand that `word` names. */
void row_job_open(struct row_job *job, struct akctl_session *session, const char *word);

/* The fields of a job's arguments that say what it reads: the operand's array, as it is now. */
#define ROW_JOB_ARGUMENTS(type, job)                                                             \
    JOB_ARGUMENTS(type, (job)->session), .input = row_job_input(job), .rows = row_job_rows(job), \
                                         .by = (job)->groups.labels
akd_array row_job_input(const struct row_job *job);
akd_rows row_job_rows(const struct row_job *job);

/* Commits the output. `array` is NULL if the caller has written it. */
void row_job_close(struct row_job *job, const struct array *array);
/* These write the results, and close the job. The first has one for each element. */
void row_job_commit_elements(struct row_job *job, struct element element, const void *values);
/* Each row has a result for each of `names`, which commas part, and which head the columns beside
 * the keys of groups. A single result has no axis of its own. */
void row_job_commit(struct row_job *job, struct element element, const void *values,
                    const char *names);

#endif
