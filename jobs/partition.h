/* Partitions a job's rows, equal or ragged, into parts of about equal weight. The rows lie end to
 * end on a line, and a part owns those that start in its stretch of that line. */
#ifndef AKD_PARTITION_H
#define AKD_PARTITION_H

#include "counts.h"
#include "job.h"

/* What each element weighs, and each row besides its elements, in any one unit. */
struct row_weights {
    int64_t element, row;
};

/* Where a row starts on the line, or for job_rows() where the last one ends. Elements before the
 * first ragged row weigh too. */
static inline int64_t weight_before(const struct job *job, struct row_weights weights,
                                    int64_t row) {
    int64_t elements = job_has(job, JOB_RAGGED) ? job_offsets(job)[row] : row * job->input->length;
    return elements * weights.element + row * weights.row;
}

/* The first row that starts at `weight` or later, or job_rows() if none does. */
static inline int64_t first_row_from(const struct job *job, struct row_weights weights,
                                     int64_t weight) {
    int64_t low = 0, high = job_rows(job);
    if (!job_has(job, JOB_RAGGED))
        return smaller(divide_up(weight, larger(weight_before(job, weights, 1), 1)), high);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (weight_before(job, weights, middle) < weight)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
