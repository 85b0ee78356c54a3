/* What the back ends need to know of nearest. The first input's rows are the vectors. */
#ifndef AKD_OPERATIONS_NEAREST_H
#define AKD_OPERATIONS_NEAREST_H

#include "common/nearest.h"
#include "job.h"

#define NEAREST_COSINE JOB_OWN_FLAG
#define NEAREST_L2 (JOB_OWN_FLAG << 1)

enum {
    NEAREST_IDS = 1, /* an input, with JOB_IDS */
    NEAREST_QUERIES, /* an input: a row for each query */
    NEAREST_MASK,    /* an input, with NEAREST_MASKED */
    NEAREST_MORE,    /* this input and any after it: further matrices of vectors */
    NEAREST_MAX_MORE = JOB_MAX_INPUTS - NEAREST_MORE
};

static inline int nearest_matrix_count(const struct job *job) {
    return job->input_count > NEAREST_MORE ? 1 + job->input_count - NEAREST_MORE : 1;
}

static inline int64_t nearest_query_count(const struct job *job) {
    return job->input[NEAREST_QUERIES].outer;
}

static inline u32 nearest_metric(const struct job *job) {
    return job_has(job, NEAREST_L2)       ? METRIC_L2
           : job_has(job, NEAREST_COSINE) ? METRIC_COSINE
                                          : METRIC_PRODUCT;
}

static inline struct vectors nearest_base(const struct job *job) {
    return (struct vectors){job->input->outer, job->input->length, job->input->outer_stride,
                            job->input->stride, type_format(job->input->type)};
}

static inline struct vectors nearest_queries(const struct job *job) {
    return (struct vectors){nearest_query_count(job), job->input->length, job->input->length, 1,
                            type_format(job->input[NEAREST_QUERIES].type)};
}

#endif
