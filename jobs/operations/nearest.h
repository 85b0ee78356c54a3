/* What the back ends need to know of nearest. The vectors are the rows of the first input, and
 * then those of any further matrices. */
#ifndef AKD_OPERATIONS_NEAREST_H
#define AKD_OPERATIONS_NEAREST_H

#include "common/nearest.h"
#include "job.h"

#define NEAREST_COSINE JOB_OWN_FLAG
#define NEAREST_L2 (JOB_OWN_FLAG << 1)
#define NEAREST_MASKED (JOB_OWN_FLAG << 2)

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

/* Which input holds that matrix. */
static inline int nearest_matrix_input(int matrix) {
    return matrix ? NEAREST_MORE + matrix - 1 : 0;
}

static inline int64_t nearest_vector_count(const struct job *job) {
    int64_t count = 0;
    for (int matrix = 0; matrix < nearest_matrix_count(job); matrix++)
        count += job->input[nearest_matrix_input(matrix)].outer;
    return count;
}

static inline int64_t nearest_query_count(const struct job *job) {
    return job->input[NEAREST_QUERIES].outer;
}

static inline u32 nearest_metric(const struct job *job) {
    return job_has(job, NEAREST_L2)       ? METRIC_L2
           : job_has(job, NEAREST_COSINE) ? METRIC_COSINE
                                          : METRIC_PRODUCT;
}

/* Of a matrix, or of the queries. */
static inline struct vectors vectors_of(const struct operand *rows) {
    return (struct vectors){rows->outer, rows->length, rows->outer_stride, rows->stride,
                            type_format(rows->type)};
}

static inline bool nearest_has_f64(const struct job *job) {
    return job->input->type == AKD_F64 || job->input[NEAREST_QUERIES].type == AKD_F64;
}

/* NULL unless the job is a shared scan. Its queries then heed these, and not its own mask. */
static inline const struct scan_query *nearest_scan_queries(const struct job *job) {
    return job->context ? job->context->scan_queries : NULL;
}

#endif
