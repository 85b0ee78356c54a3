/* What the back ends need to know of quantiles, variances and histograms. */
#ifndef AKD_OPERATIONS_STATISTICS_H
#define AKD_OPERATIONS_STATISTICS_H

#include "common/quantile.h"
#include "common/variance.h"
#include "failure.h"
#include "job.h"

/* Each row is in order already, with NaN last. A quantile's `compose` is a sort and such a job. */
#define QUANTILE_SORTED JOB_OWN_FLAG

#define VARIANCE_ROOT JOB_OWN_FLAG

/* What a histogram's second input holds. With neither flag, it has none. */
#define HISTOGRAM_BY_EDGES JOB_OWN_FLAG
#define HISTOGRAM_BY_RANGE (JOB_OWN_FLAG << 1)

/* A CPU's kernels number the bins in 32 bits. */
#define HISTOGRAM_MAX_BINS (INT64_C(1) << 30)

enum {
    QUANTILE_LEVELS = 1,  /* an input: a vector of f64 */
    HISTOGRAM_BOUNDS = 1, /* likewise: the edges, or the first and the last of them */
    /* A histogram's outputs are the counts, and for bins of one width: */
    HISTOGRAM_EDGES = 1
};

static inline struct quantile_rule quantile_rule_of(const struct job *job) {
    return (struct quantile_rule){job->quantile.method, job_has(job, JOB_SKIP_NAN),
                                  type_format(job->input->type), type_format(job->output->type)};
}

/* Whether a ragged row may be empty, with no NaN to say so. */
static inline bool quantile_may_fail(const struct job *job) {
    return job_has(job, JOB_RAGGED) && !type_has_nan(job->output->type);
}

/* The failure for the first such row. */
akd_status quantile_fail(const struct job *job, int64_t row, struct failure *failure);

static inline struct variance_rule variance_rule_of(const struct job *job) {
    return (struct variance_rule){job->variance.ddof, job_has(job, JOB_SKIP_NAN),
                                  job_has(job, VARIANCE_ROOT), type_format(job->input->type),
                                  type_format(job->output->type)};
}

/* The failure for the first edge that is wrong, or for a range that is. */
akd_status histogram_fail(const struct job *job, int64_t edge, struct failure *failure);

#endif
