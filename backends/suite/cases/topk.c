/* The suite's top-k cases. */
#include <math.h>

#include "operations.h"
#include "reference/number.h"
#include "suite/case.h"

static void fill_close_floats(void *input, int64_t count) {
    struct random random = {0};
    for (int64_t at = 0; at < count; at++)
        ((float *)input)[at] = (float)(1 + 0.245 * random_fraction(&random));
}

/* clang-format off */
static const struct pitfall pitfalls[] = {
    {"top-of-nans", JOB(TOPK, AKD_F32, 1, 5, .topk.k = 2, .flags = JOB_DESCENDING),
     VALUES(NAN), ANSWER(0, 1)},
    {"top-reaches-lowest", JOB(TOPK, AKD_F32, 1, 5, .topk.k = 3, .flags = JOB_DESCENDING),
     VALUES(0.5, -INFINITY, -INFINITY, -INFINITY, -INFINITY), ANSWER(0, 1, 2)},
    {"crowded-winners", JOB(TOPK, AKD_F32, 33, 16385, .topk.k = 2048, .flags = JOB_DESCENDING),
     .fill = fill_close_floats},
    {"top-none", JOB(TOPK, AKD_F32, 1, 3, .topk.k = 0, .flags = JOB_DESCENDING),
     VALUES(2, 3, 1)},
    {"top-all", JOB(TOPK, AKD_F32, 1, 3, .topk.k = 3, .flags = JOB_DESCENDING),
     VALUES(2, 3, 1), ANSWER(1, 0, 2)},
};
/* clang-format on */

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    (void)turn;
    struct job *job = &test->job;
    job->flags |= maybe(random, 2, JOB_DESCENDING);
    job->flags |= maybe(random, 4, JOB_NAN_FIRST);
    job->flags |= maybe(random, 5, JOB_REVERSE);
    job->flags |= maybe(random, 5, JOB_UNSORTED);
    job->flags |= maybe(random, 5, JOB_IDS);
    int64_t limit = job->input->length;
    if (job_has(job, JOB_RAGGED)) {
        limit = max_length / (job->ragged_rows + 1);
        limit = limit < job->input->length + 2 ? limit : job->input->length + 2;
    }
    job->topk.k = random_one_in(random, 12) ? limit : random_size(random, limit);
    job->topk.k += job->topk.k < limit && !random_one_in(random, 10);
    bool narrow = !job_has(job, JOB_IDS) && random_one_in(random, 3);
    job->output[OUTPUT_INDICES].type = narrow ? AKD_I32 : AKD_I64;
    test->omitted = (uint32_t)PICK(random, 0, 0, 0, 0, 1 << OUTPUT_VALUES, 1 << OUTPUT_INDICES);
}

const struct case_maker topk_cases = {.weight = 2, .pick = pick, PITFALLS(pitfalls)};
