/* The suite's top-k cases. */
#include <math.h>
#include <string.h>

#include "counts.h"
#include "device/topk/arguments.h"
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

enum {
    /* One case in this many is half of one long row, which a GPU lists from a sample and sorts. */
    MISLEADING_ODDS = 12,
    LEAST_MISLEADING_LENGTH = 1 << 14,
    MOST_MISLEADING_LENGTH = MOST_ELEMENTS_UNSEEDED / 3,
    /* Such a row's sample has one of these spacings. */
    FIRST_SPACING_BITS = 4,
    LAST_SPACING_BITS = 6
};

static bool is_misleading(const struct job *job) {
    const struct operand *input = job->input;
    return !job_has(job, JOB_RAGGED) && job_rows(job) == 1 && input->stride == 1 &&
           input->length >= LEAST_MISLEADING_LENGTH && job->topk.k == input->length / 2;
}

static void make_misleading(struct random *random, int64_t max_length, struct job *job) {
    job->flags &= ~(uint32_t)JOB_RAGGED;
    job->ragged_rows = 0;
    job->input->outer = job->input->inner = 1;
    job->input->length = smaller(max_length, MOST_MISLEADING_LENGTH) - random_below(random, 100);
    job_pack_strides(job);
    job->topk.k = job->input->length / 2;
}

/* Only the sampled elements are 0, and the others positive. So too few pass the threshold, or in
 * descending order too many, and the GPU has to select again. */
static void fill(const struct test_case *test, const struct job *job) {
    (void)test;
    if (!is_misleading(job))
        return;
    uint8_t *bytes = job->input->data;
    int64_t size = type_size(job->input->type), length = job->input->length;
    for (int64_t at = 0; at < length; at++) {
        bytes[at * size] |= 1;
        bytes[(at + 1) * size - 1] &= INT8_MAX;
    }
    for (u32 bits = FIRST_SPACING_BITS; bits <= LAST_SPACING_BITS; bits++)
        for (u32 run = 0; run < length >> bits; run++)
            memset(bytes + size * sample_position((struct sampling){.spacing_bits = bits}, run), 0,
                   (size_t)size);
}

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
    if (max_length > LEAST_MISLEADING_LENGTH && random_one_in(random, MISLEADING_ODDS))
        make_misleading(random, max_length, job);
}

const struct case_maker topk_cases = {.weight = 2, .pick = pick, .fill = fill, PITFALLS(pitfalls)};
