/* Nearest: score every vector for every query, and sort. */
#include "operations/nearest.h"

#include <math.h>
#include <stdlib.h>

#include "reference/number.h"
#include "reference/reference.h"

struct neighbour {
    float score;
    int64_t index;
};

/* An operand's rows, end to end. */
static double *widen(const struct operand *rows, struct workspace *workspace,
                     struct failure *failure) {
    double *wide = workspace_take(workspace, (size_t)operand_items(rows) * sizeof *wide, failure);
    for (int64_t row = 0, next = 0; wide && row < rows->outer; row++)
        for (int64_t at = 0; at < rows->length; at++)
            wide[next++] =
                (double)operand_value(rows, row * rows->outer_stride + at * rows->stride);
    return wide;
}

/* In the order of any sum: lanes within a leaf, and a tree of adjacent pairs above the leaves. */
static double sum_terms(const double *one, const double *other, int64_t count, bool distance) {
    double leaves[NEAREST_MAX_DIMENSIONS / SCORE_LEAF];
    int64_t leaf_count = 0;
    do {
        double lanes[SCORE_LANES] = {0};
        for (int64_t at = leaf_count * SCORE_LEAF; at < count && at / SCORE_LEAF == leaf_count;
             at++)
            lanes[at % SCORE_LANES] +=
                distance ? (one[at] - other[at]) * (one[at] - other[at]) : one[at] * other[at];
        for (int half = SCORE_LANES / 2; half > 0; half /= 2)
            for (int lane = 0; lane < half; lane++)
                lanes[lane] += lanes[lane + half];
        leaves[leaf_count++] = lanes[0];
    } while (leaf_count * SCORE_LEAF < count);
    for (int64_t gap = 1; gap < leaf_count; gap *= 2)
        for (int64_t at = 0; at + gap < leaf_count; at += 2 * gap)
            leaves[at] += leaves[at + gap];
    return leaves[0];
}

static float score(const struct job *job, const double *vector, const double *query) {
    double sum = sum_terms(vector, query, job->input->length, job_has(job, NEAREST_L2));
    if (job_has(job, NEAREST_COSINE)) {
        double one = sum_terms(vector, vector, job->input->length, false);
        double other = sum_terms(query, query, job->input->length, false);
        sum = one == 0 || other == 0 ? 0 : sum / sqrt(one * other);
    }
    return isnan(sum) ? NAN : (float)sum + 0.0F;
}

static int compare(const void *first, const void *second, void *job) {
    const struct neighbour *one = first, *other = second;
    int order = (one->score < other->score) - (one->score > other->score);
    if (isnan(one->score) || isnan(other->score))
        order = !isnan(other->score) - !isnan(one->score);
    else if (job_has(job, NEAREST_L2))
        order = -order;
    return order ? order : (one->index > other->index) - (one->index < other->index);
}

akd_status reference_nearest(const struct job *job, struct workspace *workspace,
                             struct failure *failure) {
    const struct operand *input = job->input;
    const double *base = widen(input, workspace, failure);
    const double *queries = widen(&job->input[NEAREST_QUERIES], workspace, failure);
    struct neighbour *all = workspace_take(workspace, (size_t)input->outer * sizeof *all, failure);
    if (!base || !queries || !all)
        return AKD_NO_MEMORY;

    const int64_t *ids = job->input[NEAREST_IDS].data;
    float *scores = job->output->data;
    int64_t *indices = job->output[OUTPUT_INDICES].data;
    for (int64_t query = 0; query < nearest_query_count(job); query++) {
        for (int64_t row = 0; row < input->outer; row++)
            all[row] = (struct neighbour){
                score(job, base + row * input->length, queries + query * input->length), row};
        qsort_r(all, (size_t)input->outer, sizeof *all, compare, (void *)job);
        for (int64_t at = 0; at < job->topk.k; at++) {
            *scores++ = all[at].score;
            *indices++ = job_has(job, JOB_IDS) ? ids[all[at].index] : all[at].index;
        }
    }
    return AKD_OK;
}
