/* Random cases. The case's number picks the operation and type in turn, so that a few hundred
 * cases reach every kernel; its seed picks the rest. */
#include <math.h>
#include <stdlib.h>

#include "operations.h"
#include "reference/number.h"
#include "suite/case.h"

#define TABLE_ROW(constant, name, family, ...) [OPERATION_##constant] = &family##_cases,

const struct case_maker *const case_makers[] = {OPERATION_LIST(TABLE_ROW)};
const int case_maker_count = sizeof case_makers / sizeof *case_makers;

int64_t random_size(struct random *random, int64_t limit) {
    double exponent = log2((double)limit + 2) * random_fraction(random);
    int64_t size = (int64_t)exp2(exponent) - 1;
    if (random_one_in(random, 4))
        size = (INT64_C(1) << (int)exponent) + random_below(random, 3) - 1;
    return smaller(size, limit);
}

static void pick_shape(struct random *random, int64_t max_length, struct job *job) {
    /* The larger of two sizes, or large cases would be rare. */
    int64_t total = random_size(random, max_length), other = random_size(random, max_length);
    total = larger(total, other);
    job->input->outer = job->input->inner = 1;
    job->input->length = total;
    switch (random_below(random, 8)) {
    case 0:
    case 1:
        job->input->length = random_size(random, total);
        job->input->outer = total / larger(job->input->length, 1);
        break;
    case 2:
        job->input->length = random_size(random, total);
        total /= larger(job->input->length, 1);
        job->input->inner = random_one_in(random, 2) ? total : random_size(random, total);
        job->input->outer = job->input->inner ? total / job->input->inner : 1;
        break;
    case 3:
    case 4:
        job->flags |= JOB_RAGGED;
        job->ragged_rows = random_size(random, total + 2);
        break;
    default:
        break;
    }
}

/* Mostly contiguous; else with the axes in any order, and gaps, reversals and repeats. */
static void pick_strides(struct random *random, struct job *job) {
    struct operand *input = job->input;
    int64_t *strides[] = {&input->inner_stride, &input->stride, &input->outer_stride};
    const int64_t extents[] = {input->inner, input->length, input->outer};
    bool contiguous = !random_one_in(random, 4);
    int64_t first = contiguous ? 0 : random_below(random, 3), step = 1;
    for (int turn = 0; turn < 3; turn++) {
        int64_t axis = (first + turn) % 3;
        if (!contiguous && extents[axis] > 1)
            step = turn ? step + random_below(random, 4) : PICK(random, 1, 1, 2, 3);
        *strides[axis] = step * (contiguous ? 1 : PICK(random, 1, 1, 1, 1, 1, -1, -1, 0));
        step *= extents[axis];
    }
}

akd_type any_number_type(struct random *random) {
    return (akd_type)(AKD_BOOL + random_below(random, AKD_F64));
}

void flatten_input(struct random *random, struct job *job) {
    job->input->length = job_elements(job);
    job->input->outer = job->input->inner = 1;
    job->input->stride = PICK(random, 1, 1, 1, 1, 1, 2, -1);
}

void pick_groups(struct random *random, struct job *job) {
    job->flags |= JOB_RAGGED | JOB_GROUPED;
    job->ragged_rows = 1 + random_size(random, random_one_in(random, 2) ? job->input->length : 20);
    job->input->stride = 1;
}

void random_case(int64_t ordinal, const struct suite_options *options, struct test_case *test) {
    const int64_t types = TYPE_END - TYPE_FIRST;
    int64_t round_length = case_makers[0]->weight;
    for (int at = 1; at < case_maker_count; at++)
        round_length += case_makers[at]->weight;
    struct random seeder = {options->seed};
    struct random random = {random_bits(&seeder) ^ (uint64_t)ordinal};
    *test = (struct test_case){.seed = random_bits(&random)};
    test->kind = (enum input_kind)random_below(&random, INPUT_KINDS);
    test->misaligned = random_one_in(&random, 2);
    test->shared = random_one_in(&random, 2);
    test->in_place = random_one_in(&random, 8);

    struct job *job = &test->job;
    int64_t round = ordinal / round_length, place = ordinal % round_length;
    while (place >= case_makers[job->operation]->weight)
        place -= case_makers[job->operation++]->weight;
    const struct case_maker *maker = case_makers[job->operation];
    job->input->type = (akd_type)(TYPE_FIRST + round % types);
    pick_shape(&random, options->max_length, job);
    pick_strides(&random, job);
    maker->pick(&random, maker->weight * (round / types) + place + round % types,
                options->max_length, test);
    if (!(operations[job->operation]->flags & JOB_RAGGED)) {
        job->flags &= ~(uint32_t)JOB_RAGGED;
        job->ragged_rows = 0;
    }
    if (job_has(job, JOB_RAGGED) && operations[job->operation]->flags & JOB_GROUPED &&
        random_one_in(&random, 3))
        pick_groups(&random, job);
}

static int compare_offsets(const void *one, const void *other) {
    int64_t first = *(const int64_t *)one, second = *(const int64_t *)other;
    return (first > second) - (first < second);
}

void random_offsets(const struct test_case *test, int64_t *offsets) {
    const struct job *job = &test->job;
    struct random random = {~test->seed};
    /* A high power gives a few long rows among many short and empty ones. */
    double power = (double)PICK(&random, 1, 1, 3, 40);
    for (int64_t at = 0; at <= job->ragged_rows; at++)
        offsets[at] =
            (int64_t)(pow(random_fraction(&random), power) * (double)job->input->length + 0.5);
    qsort(offsets, (size_t)job->ragged_rows + 1, sizeof *offsets, compare_offsets);
    if (random_one_in(&random, 2) || job_has(job, JOB_GROUPED)) {
        offsets[0] = 0;
        offsets[job->ragged_rows] = job->input->length;
    }
}

void random_labels(const struct test_case *test, const struct job *job) {
    const struct operand *labels = &job->input[INPUT_LABELS];
    struct random random = {test->seed + 2};
    int64_t reach = PICK(&random, 1, 1000, labels->length, labels->length);
    for (int64_t at = 0, group = 0; at < labels->length; at++) {
        while (job_offsets(job)[group + 1] <= at)
            group++;
        int64_t other = at - random_below(&random, smaller(at + 1, reach));
        operand_store(labels, at, operand_bits(labels, other));
        operand_store(labels, other, (uint64_t)group);
    }
}
