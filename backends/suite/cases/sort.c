/* The suite's sorts, argsorts, sorts by key and merges. */
#include <math.h>
#include <stdlib.h>

#include "device/sort/arguments.h"
#include "operations.h"
#include "operations/ordering.h"
#include "reference/number.h"
#include "sorted_keys.h"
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

/* In every other case, a long row has runs of one key at positions that a GPU's sample never takes.
 * So their buckets overflow shared memory, which random keys do once in a million buckets. */
static void hide_keys_from_sample(const struct test_case *test, const struct job *job) {
    enum {
        STRETCH = 12000 /* half of it is more than a block holds */
    };
    const struct operand *keys = job->input;
    for (int64_t which = 0; test->seed % 2 && which < job_rows(job); which++) {
        struct row row = job_row(job, which);
        for (int64_t at = 0; row.length > STRETCH / 2 && at < row.length; at++) {
            int64_t source = row.start + at / STRETCH * STRETCH * keys->stride;
            if (sort_sampled_position((u32)at, 0) != (u32)at)
                element_store(keys->data, row.start + at * keys->stride, keys->type,
                              element_load(keys->data, source, keys->type));
        }
    }
}

const struct case_maker sort_cases = {
    .weight = 1, .pick = pick, .fill = hide_keys_from_sample, PITFALLS(pitfalls)};

static void pick_merge(struct random *random, int64_t turn, int64_t max_length,
                       struct test_case *test) {
    struct job *job = &test->job;
    pick(random, turn, max_length, test);
    operand_pack(job->input, 1, job_elements(job), 1);
    job->flags |= maybe(random, 2, JOB_RAGGED);
    job->ragged_rows = job_has(job, JOB_RAGGED) ? random_size(random, 2 * MERGE_MOST_ROWS) : 0;
    job->input_count = (int)PICK(random, 1, 2, 3, JOB_MAX_INPUTS);
    for (int at = 1; at < job->input_count; at++)
        job->input[at].length = random_size(random, job->input->length);
}

static int compare_places(const void *one, const void *other, void *order) {
    uint64_t first = sorted_place(order, one), second = sorted_place(order, other);
    return (first > second) - (first < second);
}

static void sort_run(const struct job *job, const struct operand *input, int64_t start,
                     int64_t end) {
    struct sorted_order order = sorted_order_of(input->type, job_has(job, JOB_DESCENDING),
                                                job_has(job, JOB_NAN_FIRST), false);
    if (start < end)
        qsort_r((char *)input->data + start * input->item_bytes, (size_t)(end - start), order.size,
                compare_places, &order);
}

static void fill_merge(const struct test_case *test, const struct job *job) {
    int64_t start = 0;
    for (int64_t at = 0; job_has(job, JOB_RAGGED) && at <= job->ragged_rows;
         start = job_offsets(job)[at++])
        sort_run(job, job->input, start, job_offsets(job)[at]);
    for (int at = 0; at < job->input_count; at++, start = 0) {
        const struct operand *input = &job->input[at];
        if (at > 0)
            input_fill(test->kind, input->type, input->data, input->length,
                       test->seed + (uint64_t)at);
        sort_run(job, input, start, input->length);
    }
}

const struct case_maker merge_cases = {.weight = 1, .pick = pick_merge, .fill = fill_merge};
