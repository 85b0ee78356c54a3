/* The first half of a counting sort by label, for a job that has few groups: a histogram of each
 * chunk's labels, and from those, where each chunk's elements start among the grouped ones. */
#ifndef AKD_CPU_LABEL_COUNTS_H
#define AKD_CPU_LABEL_COUNTS_H

#include "cpu/cpu.h"
#include "cpu/elements.h"

enum {
    /* A line of the cache for each group still fits in L2. */
    FEW_GROUPS = 1 << 12,
    /* About 100 µs of scattering. */
    LABEL_CHUNK_LENGTH = 1 << 16
};

struct label_counts {
    const struct job *job;
    int64_t groups, chunks;
    /* For each chunk, and for the end, a place for each group and one for labels that have none. */
    int64_t *starts;
    /* The labels disagree with the offsets, or have changed since they were counted. */
    atomic_bool has_fault;
};

static inline bool has_few_groups(const struct job *job) {
    return job->ragged_rows <= FEW_GROUPS && job->input->length > 0;
}

int64_t label_counts_bytes(const struct job *job);
akd_status label_counts_init(struct label_counts *counts, const struct job *job,
                             struct workspace *workspace, struct failure *failure);

/* Two phases. The first has a step for each chunk. */
void label_counts_count(struct label_counts *counts, int64_t chunk);
int64_t label_counts_summing_steps(const struct label_counts *counts);
void label_counts_sum(struct label_counts *counts, int64_t step);

static inline int64_t *starts_of_chunk(const struct label_counts *counts, int64_t chunk) {
    return counts->starts + chunk * (counts->groups + 1);
}

/* A label that is out of range reads as the number of groups. */
INLINE i64 label_at(i64 label_size, const void *labels, i64 at, i64 groups) {
    return smaller((i64)load_element(labels, at, label_size), groups);
}

/* Calls function(label_size, ...) with a constant size. */
#define FOR_LABEL_SIZE(job, function, ...)                                 \
    ((job)->input[INPUT_LABELS].item_bytes == 1 ? function(1, __VA_ARGS__) \
                                                : function(2, __VA_ARGS__))

#endif
