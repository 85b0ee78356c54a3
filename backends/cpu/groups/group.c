/* Puts each group's elements side by side: by a counting sort if the groups are few, and otherwise
 * by the composite's sort. */
#include "cpu/groups/label_counts.h"
#include "operations/groups.h"

enum grouping_phase {
    GROUPING_NEW,
    GROUPING_COUNTING,
    GROUPING_SUMMING,
    GROUPING_SCATTERING
};

struct grouping {
    struct plan plan;
    enum grouping_phase phase;
    struct label_counts counts;
};

/* `index_size` is 0 if the order is not wanted. */
INLINE void scatter(i64 label_size, i64 size, i64 index_size, struct label_counts *counts,
                    i64 chunk) {
    const struct job *job = counts->job;
    const void *labels = job->input[INPUT_LABELS].data, *input = job->input->data;
    void *output = job->output->data, *order = job->output[OUTPUT_INDICES].data;
    const i64 groups = counts->groups, last = job->input->length - 1;
    const i64 end = step_end(chunk, job->input->length, LABEL_CHUNK_LENGTH);
    const size_t bytes = (size_t)(groups + 1) * sizeof(i64);
    i64 places[FEW_GROUPS + 1];
    memcpy(places, starts_of_chunk(counts, chunk), bytes);
    for (i64 at = chunk * LABEL_CHUNK_LENGTH; at < end; at++) {
        i64 place = smaller(places[label_at(label_size, labels, at, groups)]++, last);
        store_sized(size, output, place, load_element(input, at, size));
        prefetch_to_write((char *)output + place * size, LINE_BYTES);
        if (index_size) {
            store_sized(index_size, order, place, (u64)at);
            prefetch_to_write((char *)order + place * index_size, LINE_BYTES);
        }
    }
    if (memcmp(places, starts_of_chunk(counts, chunk + 1), bytes) != 0)
        counts->has_fault = true;
}

INLINE void scatter_sized(i64 size, struct label_counts *counts, i64 chunk) {
    const struct operand *order = &counts->job->output[OUTPUT_INDICES];
    if (!order->bytes)
        FOR_LABEL_SIZE(counts->job, scatter, size, 0, counts, chunk);
    else if (order->item_bytes == 4)
        FOR_LABEL_SIZE(counts->job, scatter, size, 4, counts, chunk);
    else
        FOR_LABEL_SIZE(counts->job, scatter, size, 8, counts, chunk);
}

/* A scatter's first step would otherwise meet a page fault for every group. */
static void touch_outputs(const struct job *job, int64_t chunk) {
    int64_t start = chunk * LABEL_CHUNK_LENGTH,
            count = step_end(chunk, job->input->length, LABEL_CHUNK_LENGTH) - start;
    for (const struct operand *each = job->output; each < job->output + job->output_count; each++)
        if (each->bytes)
            touch_pages((char *)each->data + start * each->item_bytes, count * each->item_bytes);
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct grouping *grouping = (struct grouping *)plan;
    struct label_counts *counts = &grouping->counts;
    if (grouping->phase == GROUPING_COUNTING) {
        label_counts_count(counts, index);
        touch_outputs(counts->job, index);
    } else if (grouping->phase == GROUPING_SUMMING) {
        label_counts_sum(counts, index);
    } else {
        FOR_SIZE(counts->job->input->item_bytes, scatter_sized, counts, index);
    }
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct grouping *grouping = (struct grouping *)plan;
    if (grouping->counts.has_fault)
        return groups_fail(failure);
    grouping->phase++;
    *steps = grouping->phase > GROUPING_SCATTERING ? 0
             : grouping->phase == GROUPING_SUMMING ? label_counts_summing_steps(&grouping->counts)
                                                   : grouping->counts.chunks;
    return AKD_OK;
}

int64_t cpu_workspace_group(const struct job *job) {
    return has_few_groups(job) ? label_counts_bytes(job) : cpu_workspace_composite(job);
}

akd_status cpu_plan_group(const struct cpu_backend *cpu, const struct job *job,
                          struct workspace *workspace, struct plan **plan,
                          struct failure *failure) {
    if (!has_few_groups(job))
        return cpu_plan_composite(cpu, job, workspace, plan, failure);
    struct grouping *grouping = workspace_take(workspace, sizeof *grouping, failure);
    if (!grouping)
        return AKD_NO_MEMORY;
    *grouping = (struct grouping){.plan = {advance, step, NULL}};
    *plan = &grouping->plan;
    return label_counts_init(&grouping->counts, job, workspace, failure);
}
