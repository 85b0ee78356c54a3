/* What the back ends need to know of searchsorted, take, runs and lexsort. In the first three, a
 * job's `k` counts its queries, its indices, or the runs that its outputs have room for. */
#ifndef AKD_OPERATIONS_SEARCH_H
#define AKD_OPERATIONS_SEARCH_H

#include "failure.h"
#include "job.h"

#define SEARCH_RIGHT JOB_OWN_FLAG
#define SLOT_RUN_COUNT SLOT_SORTED_PAYLOAD

/* The failure for the first index that is out of range. */
akd_status take_fail(const struct job *job, int64_t position, struct failure *failure);
/* The CPU packs one long row with gaps before it takes much of it, so that more of it stays in the
 * caches. This is the size of that copy, or 0. */
int64_t take_packed_bytes(const struct job *job);

/* A lexsort's least significant key is its input. The job's numbers are the other keys' types. */
static inline int lexsort_key_count(const struct job *job) {
    return 1 + (job->extras ? job->extras->count : 0);
}

/* A lexsort is an argsort of key 0, and then for each further key, a take of it in the order so far
 * and a sort of that order by what was taken. This gives such a stage, with no operands but the
 * offsets. */
struct job lexsort_stage(const struct job *job, int stage);

static inline int lexsort_stage_count(const struct job *job) {
    return 2 * lexsort_key_count(job) - 1;
}

#endif
