/* The suite's quantiles, variances and histograms. */
#include "operations/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "reference/number.h"
#include "suite/case.h"

/* ---- Quantiles ---- */

static void pick_quantile(struct random *random, int64_t turn, int64_t max_length,
                          struct test_case *test) {
    struct job *job = &test->job;
    akd_type type = job->input->type;
    job->flags |= maybe(random, 2, JOB_SKIP_NAN);
    job->quantile.method =
        (akd_quantile_method)(type == AKD_TIME ? AKD_LOWER + turn % 3 : turn % (AKD_AVERAGE + 1));
    if (job->input->length == 0 && !type_has_nan(type))
        job->quantile.method = AKD_LINEAR;
    int64_t most = max_length / 8 / (job_rows(job) + 1);
    job->input[QUANTILE_LEVELS].length =
        PICK(random, 1, 1, 3, random_size(random, smaller(most, 20)), random_size(random, most));
}

/* Many fall on an element, or half way between two, and some on an end. */
static void fill_quantile(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    const struct operand *levels = &job->input[QUANTILE_LEVELS];
    for (int64_t at = 0; at < levels->length; at++) {
        double q = random_fraction(&random);
        double parts = random_one_in(&random, 4) ? 2 : 2 * fmax((double)job->input->length - 1, 1);
        ((double *)levels->data)[at] = random_one_in(&random, 2) ? q : round(q * parts) / parts;
    }
}

const struct case_maker quantile_cases = {
    .weight = 1, .pick = pick_quantile, .fill = fill_quantile};

/* ---- Variances ---- */

/* clang-format off */
static const struct pitfall variance_pitfalls[] = {
    {"variance-far-from-zero", JOB(VARIANCE, AKD_F64, 1, 3000),
     VALUES(1e15 + 4, 1e15 + 7, 1e15 + 13, 1e15 + 16), ANSWER(22.5)},
    {"variance-of-a-constant", JOB(VARIANCE, AKD_F64, 1, 1001), VALUES(0.1), ANSWER(0)},
    {"variance-that-overflows", JOB(VARIANCE, AKD_F64, 1, 4), VALUES(1e200, -1e200),
     ANSWER(INFINITY)},
};
/* clang-format on */

static void pick_variance(struct random *random, int64_t turn, int64_t max_length,
                          struct test_case *test) {
    (void)max_length;
    struct job *job = &test->job;
    /* f64 shows a difference in the order that a narrower type would round away. */
    if (job->input->type == AKD_TIME)
        job->input->type = AKD_F64;
    job->flags |= (turn % 2 ? JOB_SKIP_NAN : 0) | maybe(random, 2, VARIANCE_ROOT);
    job->variance.ddof = (double)PICK(random, 0, 0, 2, 2, 3, -2) / 2;
}

const struct case_maker variance_cases = {
    .weight = 1, .pick = pick_variance, PITFALLS(variance_pitfalls)};

/* ---- Histograms ---- */

static void pick_histogram(struct random *random, int64_t turn, int64_t max_length,
                           struct test_case *test) {
    struct job *job = &test->job;
    if (job->input->type == AKD_TIME)
        job->input->type = AKD_F64;
    job->input->length = job_elements(job);
    job->input->outer = job->input->inner = 1;
    job->input->stride = PICK(random, 1, 1, 1, 1, 2, -1);
    job->flags = (uint32_t[]){0, HISTOGRAM_BY_RANGE, HISTOGRAM_BY_EDGES}[turn % 3];
    job->histogram.bins = 1 + PICK(random, 9, random_size(random, max_length / 2));
    test->omitted = random_one_in(random, 4) ? 1 << HISTOGRAM_EDGES : 0;
}

static int compare_edges(const void *one, const void *other) {
    double first = *(const double *)one, second = *(const double *)other;
    return (first > second) - (first < second);
}

/* The bounds are elements, so that some lie on an edge. Some edges are nearly even, and in one case
 * in eight they may fall. */
static void fill_histogram(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    const struct operand *input = job->input;
    const int64_t count = job->input[HISTOGRAM_BOUNDS].length;
    double *bounds = job->input[HISTOGRAM_BOUNDS].data;
    for (int64_t at = 0; at < count; at++) {
        int64_t index = random_below(&random, input->length) * input->stride;
        bounds[at] = input->length ? (double)operand_value(input, index) : (double)at;
        if (isnan(bounds[at]) || (isinf(bounds[at]) && count == 2))
            bounds[at] = 0;
    }
    if (count == 0 || (count > 2 && random_one_in(&random, 8)))
        return;
    qsort(bounds, (size_t)count, sizeof *bounds, compare_edges);
    double width = (bounds[count - 1] - bounds[0]) / (double)(count - 1);
    double jitter = (double)PICK(&random, -1, -1, 0, 4, 9) / 10;
    for (int64_t at = 1; jitter >= 0 && isfinite(width) && at < count - 1; at++)
        bounds[at] = bounds[0] + width * ((double)at + jitter * (random_fraction(&random) - 0.5));
}

const struct case_maker histogram_cases = {
    .weight = 1, .pick = pick_histogram, .fill = fill_histogram};
