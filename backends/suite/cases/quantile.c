/* The suite's quantiles. */
#include <math.h>

#include "suite/case.h"

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    struct job *job = &test->job;
    akd_type type = job->input->type;
    job->flags = 0;
    job->quantile.method =
        (akd_quantile_method)(type == AKD_TIME ? AKD_LOWER + turn % 3 : turn % 5);
    if (job->input->length == 0 && !type_has_nan(type))
        job->quantile.method = AKD_LINEAR;
    int64_t most = max_length / 8 / (job_rows(job) + 1);
    job->input[1].length = PICK(random, 1, 1, 3, random_size(random, most));
}

/* Many fall on an element, or half way between two. */
static void fill(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    double *quantiles = job->input[1].data, halves = 2 * fmax((double)job->input->length - 1, 1);
    for (int64_t at = 0; at < job->input[1].length; at++) {
        double q = random_fraction(&random);
        quantiles[at] = random_one_in(&random, 2) ? q : round(q * halves) / halves;
    }
}

const struct case_maker quantile_cases = {.weight = 1, .pick = pick, .fill = fill};
