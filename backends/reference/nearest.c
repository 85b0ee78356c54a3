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

/* Writes an operand's rows end to end, and gives their end. */
static double *widen(const struct operand *rows, double *wide) {
    for (int64_t row = 0; row < rows->outer; row++)
        for (int64_t at = 0; at < rows->length; at++)
            *wide++ = (double)operand_value(rows, row * rows->outer_stride + at * rows->stride);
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

/* As if an f64's exponent had no limit. */
static double cosine(double product, double one, double other) {
    if (one == 0 || other == 0)
        return 0;
    if (!isfinite(one) || !isfinite(other))
        return product / sqrt(one * other);
    int first = ilogb(one) / 2, second = ilogb(other) / 2;
    return ldexp(product, -first - second) /
           sqrt(ldexp(one, -2 * first) * ldexp(other, -2 * second));
}

static float score(const struct job *job, const double *vector, const double *query) {
    double sum = sum_terms(vector, query, job->input->length, job_has(job, NEAREST_L2));
    if (job_has(job, NEAREST_COSINE))
        sum = cosine(sum, sum_terms(vector, vector, job->input->length, false),
                     sum_terms(query, query, job->input->length, false));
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
    const int64_t vectors = nearest_vector_count(job), length = job->input->length;
    double *base = workspace_take(
        workspace, (size_t)((vectors + nearest_query_count(job)) * length) * sizeof *base, failure);
    struct neighbour *all = workspace_take(workspace, (size_t)vectors * sizeof *all, failure);
    if (!base || !all)
        return AKD_NO_MEMORY;
    double *queries = base;
    for (int matrix = 0; matrix < nearest_matrix_count(job); matrix++)
        queries = widen(&job->input[nearest_matrix_input(matrix)], queries);
    widen(&job->input[NEAREST_QUERIES], queries);

    const int64_t *ids = job->input[NEAREST_IDS].data;
    const uint8_t *mask = job->input[NEAREST_MASK].data;
    float *scores = job->output->data;
    int64_t *indices = job->output[OUTPUT_INDICES].data;
    for (int64_t query = 0; query < nearest_query_count(job); query++) {
        int64_t count = 0;
        for (int64_t row = 0; row < vectors; row++)
            if (!job_has(job, NEAREST_MASKED) || mask[row])
                all[count++] = (struct neighbour){
                    score(job, base + row * length, queries + query * length), row};
        qsort_r(all, (size_t)count, sizeof *all, compare, (void *)job);
        for (int64_t at = 0; at < job->topk.k; at++) {
            *scores++ = at < count ? all[at].score : NAN;
            *indices++ = at >= count             ? -1
                         : job_has(job, JOB_IDS) ? ids[all[at].index]
                                                 : all[at].index;
        }
    }
    return AKD_OK;
}
