/* The suite's scans. */
#include "operations/scan.h"

#include "reference/number.h"
#include "suite/case.h"

static void fill_two_ones(void *input, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        element_store(input, at, AKD_I32, at == 511 || at == 599);
}

/* clang-format off */
static const struct pitfall pitfalls[] = {
    {"exclusive-past-a-block", JOB(SCAN, AKD_I32, 1, 513, .flags = SCAN_EXCLUSIVE),
     .fill = fill_two_ones, ANSWER(0, 1)},
    {"exclusive-within-a-block", JOB(SCAN, AKD_I32, 1, 1024, .flags = SCAN_EXCLUSIVE),
     .fill = fill_two_ones, ANSWER(2, 2)},
    {"initial-counts-once", JOB(SCAN, AKD_I64, 1, 10000, .flags = JOB_INITIAL, .reduce.initial = 7),
     VALUES(1), ANSWER(10006, 10007)},
    {"long-running-sum", JOB(SCAN, AKD_F32, 1, 1000000, ),
     VALUES(0.0005), ANSWER(500)},
    {"running-sum-of-tenths", JOB(SCAN, AKD_F64, 1, 3, ),
     VALUES(0.1, 0.2, 0.4), ANSWER(0.1, 0.3, 0.7)},
};
/* clang-format on */

/* A reduction's case, with sums as common as the other three together. */
static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    reduce_cases.pick(random, turn % 2 ? AKD_SUM : AKD_PROD + turn / 2 % 3, max_length, test);
    test->job.flags |= maybe(random, 3, SCAN_EXCLUSIVE);
    /* In place, what lies outside the rows has a rule of its own. */
    test->in_place |= job_has(&test->job, JOB_RAGGED) && random_one_in(random, 3);
}

const struct case_maker scan_cases = {.weight = 2, .pick = pick, PITFALLS(pitfalls)};
