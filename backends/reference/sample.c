/* Sampling: sort the row to learn which tokens the filters keep, and then replay the draws. The
 * weights' polynomial and the random numbers are the kernels' own, since they define the result. */
#include "operations/sample.h"

#include <math.h>
#include <stdlib.h>

#include "reference/number.h"
#include "reference/reference.h"

struct candidate {
    double logit;
    int64_t index, rank;
    uint64_t weight;
    bool is_kept;
};

static int by_index(const void *one, const void *other) {
    return (int)(((const struct candidate *)one)->index - ((const struct candidate *)other)->index);
}

static int by_logit(const void *one, const void *other) {
    double first = ((const struct candidate *)one)->logit,
           second = ((const struct candidate *)other)->logit;
    return first == second ? by_index(one, other) : first > second ? -1 : 1;
}

/* Leaves the top-k's tokens in their order in the row, and gives their number. */
static int64_t list_candidates(const struct job *job, int64_t row, struct sampler sampler,
                               struct candidate *list) {
    const struct operand *logits = job->input;
    int64_t count = 0;
    for (int64_t at = 0; at < logits->length; at++) {
        uint64_t bits = operand_bits(logits, job_row(job, row).start + at * logits->stride);
        list[count] =
            (struct candidate){.logit = (double)number_of_bits(bits, logits->type), .index = at};
        count += list[count].logit > -INFINITY;
    }
    qsort(list, (size_t)count, sizeof *list, by_logit);
    count = sampler_count(sampler, count);
    uint64_t total = 0, before = 0;
    for (struct candidate *each = list; each < list + count; each++) {
        float gap = logits->type == AKD_F64 ? (float)(each->logit - list->logit)
                                            : (float)each->logit - (float)list->logit;
        total += each->weight = sample_weight(gap * sampler_scale(sampler), true);
    }
    for (int64_t rank = 0; rank < count; before += list[rank++].weight) {
        list[rank].rank = rank;
        list[rank].is_kept = before < sampler_nucleus(sampler, total) &&
                             list[rank].weight >= sampler_least_weight(sampler);
    }
    qsort(list, (size_t)count, sizeof *list, by_index);
    return count;
}

static int64_t draw(struct sampler sampler, const struct candidate *list, int64_t count) {
    for (int64_t round = 0, end_rank = count; count > 0; round++) {
        uint64_t total = 0;
        for (const struct candidate *each = list; each < list + count; each++)
            total += each->rank < end_rank ? each->weight : 0;
        const struct candidate *drawn = list;
        for (uint64_t place = sampler_random(sampler, (uint32_t)round, total);
             drawn->rank >= end_rank || place >= drawn->weight; drawn++)
            place -= drawn->rank < end_rank ? drawn->weight : 0;
        if (drawn->is_kept)
            return drawn->index;
        end_rank = drawn->rank;
    }
    return -1;
}

akd_status reference_sample(const struct job *job, struct workspace *workspace,
                            struct failure *failure) {
    struct candidate *list =
        workspace_take(workspace, (size_t)(job->input->length + 1) * sizeof *list, failure);
    if (!list)
        return AKD_NO_MEMORY;
    int64_t *tokens = job->output[OUTPUT_INDICES].data;
    for (int64_t row = 0; row < job_rows(job); row++) {
        struct sampler sampler = sample_read_options(job, row);
        if (sampler_wrong_option(sampler) != SAMPLE_OPTIONS)
            return sample_fail(job, row, failure);
        tokens[row] = draw(sampler, list, list_candidates(job, row, sampler, list));
    }
    return AKD_OK;
}
