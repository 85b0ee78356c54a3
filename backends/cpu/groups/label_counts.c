#include "cpu/groups/label_counts.h"

enum {
    /* Counters that one step adds up. */
    SUMMED_COUNTS = 1 << 16,
    /* Equal labels in a row would wait for each other, so up to this many groups have several
     * counters each. */
    SPREAD_GROUPS = 511,
    SPREAD = 4
};

int64_t label_counts_bytes(const struct job *job) {
    return (divide_up(job->input->length, LABEL_CHUNK_LENGTH) + 1) * (job->ragged_rows + 1) *
           (int64_t)sizeof(int64_t);
}

akd_status label_counts_init(struct label_counts *counts, const struct job *job,
                             struct workspace *workspace, struct failure *failure) {
    *counts = (struct label_counts){
        job, job->ragged_rows, divide_up(job->input->length, LABEL_CHUNK_LENGTH),
        .starts = workspace_take(workspace, (size_t)label_counts_bytes(job), failure)};
    return counts->starts ? AKD_OK : AKD_NO_MEMORY;
}

INLINE void count_labels(i64 label_size, i64 spread, const struct label_counts *counts, i64 chunk) {
    const void *labels = counts->job->input[INPUT_LABELS].data;
    const i64 groups = counts->groups;
    const i64 end = step_end(chunk, counts->job->input->length, LABEL_CHUNK_LENGTH);
    u32 histogram[FEW_GROUPS + 1];
    memset(histogram, 0, (size_t)((groups + 1) * spread) * sizeof *histogram);
    i64 at = chunk * LABEL_CHUNK_LENGTH;
    for (; at + SPREAD <= end; at += SPREAD) {
#pragma GCC unroll 4
        for (i64 lane = 0; lane < SPREAD; lane++)
            histogram[label_at(label_size, labels, at + lane, groups) * spread + lane % spread]++;
    }
    for (; at < end; at++)
        histogram[label_at(label_size, labels, at, groups) * spread]++;
    i64 *totals = starts_of_chunk(counts, chunk);
    for (i64 group = 0; group <= groups; group++) {
        totals[group] = 0;
        for (i64 lane = 0; lane < spread; lane++)
            totals[group] += histogram[group * spread + lane];
    }
}

void label_counts_count(struct label_counts *counts, int64_t chunk) {
    if (counts->groups <= SPREAD_GROUPS)
        FOR_LABEL_SIZE(counts->job, count_labels, SPREAD, counts, chunk);
    else
        FOR_LABEL_SIZE(counts->job, count_labels, 1, counts, chunk);
}

static int64_t groups_per_step(const struct label_counts *counts) {
    return larger(SUMMED_COUNTS / counts->chunks, LINE_BYTES / sizeof(int64_t));
}

int64_t label_counts_summing_steps(const struct label_counts *counts) {
    return divide_up(counts->groups + 1, groups_per_step(counts));
}

void label_counts_sum(struct label_counts *counts, int64_t step) {
    const int64_t *offsets = job_offsets(counts->job);
    int64_t first = step * groups_per_step(counts),
            end = step_end(step, counts->groups + 1, groups_per_step(counts));
    int64_t *running = starts_of_chunk(counts, counts->chunks);
    memcpy(running + first, offsets + first, (size_t)(end - first) * sizeof *offsets);
    for (int64_t chunk = 0; chunk < counts->chunks; chunk++) {
        int64_t *starts = starts_of_chunk(counts, chunk);
        for (int64_t group = first; group < end; group++) {
            int64_t count = starts[group];
            starts[group] = running[group];
            running[group] += count;
        }
    }
    for (int64_t group = first; group < end; group++)
        if (running[group] != offsets[smaller(group + 1, counts->groups)])
            counts->has_fault = true;
}
