/* The suite's sorts, argsorts and sorts by key. */
#include <math.h>

#include "operations.h"
#include "operations/ordering.h"
#include "reference/number.h"
#include "suite/case.h"

static void fill_negative_nans_first(void *input, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        element_store(input, at, AKD_F32, at < 6 ? 0xffc00000 : bits_of_number(at, AKD_F32));
}

static void fill_nan_payloads(void *input, int64_t count) {
    const uint32_t patterns[] = {0x7fc00001, 0xff800001, 0x7f800000, 0x7fffffff, 0x7f800002};
    for (int64_t at = 0; at < count; at++)
        element_store(input, at, AKD_F32, patterns[at % 5]);
}

/* clang-format off */
static const struct pitfall pitfalls[] = {
    {"negative-nans-go-last", JOB(SORT, AKD_F32, 1, 129, ),
     .fill = fill_negative_nans_first, ANSWER(127, 128, NAN, NAN, NAN, NAN, NAN, NAN)},
    {"nan-payloads-survive", JOB(SORT, AKD_F32, 1, 5, ),
     .fill = fill_nan_payloads, ANSWER(INFINITY, NAN, NAN, NAN, NAN)},
    {"zeros-tie", JOB(ARGSORT, AKD_F32, 1, 3, ),
     VALUES(0.0, -0.0, 0.0), ANSWER(0, 1, 2)},
    {"descending-is-stable", JOB(ARGSORT, AKD_I32, 1, 3, .flags = JOB_DESCENDING),
     VALUES(0, 1, 0), ANSWER(1, 0, 2)},
    {"true-bytes-tie", JOB(ARGSORT, AKD_BOOL, 1, 5, ),
     .fill = fill_any_true_bytes, ANSWER(0, 3, 1, 2, 4)},
};
/* clang-format on */

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    (void)turn, (void)max_length;
    struct job *job = &test->job;
    job->flags |= maybe(random, 2, JOB_DESCENDING);
    job->flags |= maybe(random, 4, JOB_NAN_FIRST);
    if (job->operation == OPERATION_ARGSORT) {
        job->output[OUTPUT_INDICES].type =
            (akd_type)PICK(random, AKD_I64, AKD_I64, AKD_U64, AKD_I32, AKD_U32);
    } else if (job->operation == OPERATION_SORT_BY_KEY) {
        job->input[SORT_PAYLOAD].item_bytes = PICK(random, 4, 4, 8, 8, 1, 2, 3, 12, 16, 37);
        test->omitted = random_one_in(random, 4) ? 1 << OUTPUT_VALUES : 0;
    }
}

const struct case_maker sort_cases = {.weight = 1, .pick = pick, PITFALLS(pitfalls)};
