/* What the back ends need to know of nearest. The input's rows are the vectors, the payload is
 * their ids, and the job's one number counts the queries, which have `payload_type`. */
#ifndef AKD_OPERATIONS_NEAREST_H
#define AKD_OPERATIONS_NEAREST_H

#include "common/nearest.h"
#include "job.h"

#define NEAREST_COSINE JOB_OWN_FLAG
#define NEAREST_L2 (JOB_OWN_FLAG << 1)
#define SLOT_QUERIES SLOT_EXTRA

/* The pairs that a GPU ranks in a round, unless k is more: 64 MB, and work enough to hide its
 * launches. */
#define NEAREST_ROUND_PAIRS (INT64_C(1) << 23)

static inline int64_t nearest_query_count(const struct job *job) {
    return job->extras->numbers[0];
}

/* The job then points to `room`. */
static inline void nearest_set_query_count(struct job *job, struct job_extras *room,
                                           int64_t count) {
    room->count = 1;
    room->numbers[0] = count;
    room->text[0] = '\0';
    job->extras = room;
}

static inline u32 nearest_metric(const struct job *job) {
    return job_has(job, NEAREST_L2)       ? METRIC_L2
           : job_has(job, NEAREST_COSINE) ? METRIC_COSINE
                                          : METRIC_PRODUCT;
}

static inline struct vectors nearest_base(const struct job *job) {
    return (struct vectors){job->outer, job->length, job->outer_stride, job->stride,
                            type_format(job->type)};
}

static inline struct vectors nearest_queries(const struct job *job) {
    return (struct vectors){nearest_query_count(job), job->length, job->length, 1,
                            type_format(job->payload_type)};
}

#endif
