/* The suite's reductions. */
#include <math.h>

#include "operations.h"
#include "reference/number.h"
#include "suite/case.h"

/* clang-format off */
static const struct pitfall pitfalls[] = {
    {"min-of-infinities", JOB(REDUCE, AKD_F32, 1, 10, .reduce.reduction = AKD_MIN),
     VALUES(INFINITY), ANSWER(INFINITY)},
    {"argmax-of-lowest", JOB(REDUCE, AKD_F32, 1, 1, .reduce.reduction = AKD_ARGMAX),
     VALUES(-INFINITY), ANSWER(0)},
    {"empty-segments", JOB(REDUCE, AKD_F32, 1, 0, .flags = JOB_RAGGED, .ragged_rows = 2),
     VALUES(1), ANSWER(0, 0)},
    {"long-float-sum", JOB(REDUCE, AKD_F32, 1, 1000000, .reduce.reduction = AKD_SUM),
     VALUES(0.0005), ANSWER(500)},
    {"product-stays-in-range", JOB(REDUCE, AKD_F64, 1, 512, .reduce.reduction = AKD_PROD),
     VALUES(100, 0.01), ANSWER(1)},
    {"half-sum-does-not-overflow", JOB(REDUCE, AKD_F16, 1, 8, .reduce.reduction = AKD_SUM),
     VALUES(32000, 32000, 32000, 32000, -32000, -32000, -32000, -32000), ANSWER(0)},
    {"a-true-byte-counts-once", JOB(REDUCE, AKD_BOOL, 1, 5, .reduce.reduction = AKD_SUM),
     .fill = fill_any_true_bytes, ANSWER(3)},
};
/* clang-format on */

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    (void)max_length;
    struct job *job = &test->job;
    job->reduce.reduction = (akd_reduction)(turn % REDUCTION_COUNT);
    if (reduction_result_type(job->reduce.reduction, job->input->type) == AKD_DEFAULT_TYPE)
        job->input->type = AKD_F32;
    job->flags |= maybe(random, 3, JOB_SKIP_NAN);
    job->flags |= maybe(random, 2, JOB_WRAP);
    job->flags |= maybe(random, 3, JOB_INITIAL);
    job->output->type = reduction_result_type(job->reduce.reduction, job->input->type);
    bool arithmetic = job->reduce.reduction == AKD_SUM || job->reduce.reduction == AKD_PROD ||
                      job->reduce.reduction == AKD_MEAN;
    if (arithmetic && random_one_in(random, 3)) {
        /* f64 shows a difference in the order of a sum that a narrower type would round away. */
        job->output->type =
            (akd_type)(type_is_float(job->output->type)
                           ? PICK(random, AKD_F64, AKD_F64, AKD_F32, AKD_F16, AKD_BF16)
                           : AKD_U8 + random_below(random, AKD_I64 - AKD_U8 + 1));
    }
    if (job->reduce.reduction == AKD_PROD && !random_one_in(random, 3))
        test->kind = INPUT_NEAR_ONE;
    else if (job->reduce.reduction >= AKD_ANY && random_one_in(random, 2))
        test->kind = (enum input_kind)PICK(random, INPUT_SPARSE, INPUT_NEAR_ONE);

    if (job->input->length == 0 && !job_has(job, JOB_RAGGED) && !arithmetic &&
        job->reduce.reduction < AKD_ANY)
        job->flags |= JOB_INITIAL;
    uint64_t initial[1] = {0};
    input_fill((enum input_kind)PICK(random, test->kind, INPUT_NORMAL, INPUT_EDGES),
               job_initial_type(job), initial, 1, random_bits(random));
    job->reduce.initial = element_load(initial, 0, job_initial_type(job));
}

const struct case_maker reduce_cases = {.weight = 3, .pick = pick, PITFALLS(pitfalls)};
