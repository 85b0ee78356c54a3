/* What the seeded suite does not reach: partial results, repeated merges, faults and tuning. */
#include <stdlib.h>

#include "job_check.h"
#include "reduce/ragged.h"
#include "reduction.h"
#include "rig.h"

static struct job reduce_job(akd_reduction reduction, akd_type type, int64_t rows, int64_t length) {
    struct job job = rig_job(OPERATION_REDUCE, type, rows, length);
    job.reduce.reduction = reduction;
    return job;
}

static const struct {
    akd_reduction reduction;
    akd_type type;
    enum input_kind kind;
} operators[] = {
    {AKD_MEAN, AKD_F64, INPUT_SOME_NAN},     {AKD_PROD, AKD_F64, INPUT_NEAR_ONE},
    {AKD_SUM, AKD_I32, INPUT_UNIFORM},       {AKD_PROD, AKD_I64, INPUT_NEAR_ONE},
    {AKD_ARGMAX, AKD_F32, INPUT_TIMESTAMPS},
};

TEST_EACH(partials_of_pieces_combine_to_the_whole, COUNT_OF(operators)) {
    enum {
        LEFT = 1 << 15,
        LENGTH = LEFT + 5001
    };
    static uint64_t input[LENGTH];
    input_fill(operators[_i].kind, operators[_i].type, input, LENGTH, 1);
    struct gpu_backend *gpu = rig_open("sim");
    struct profile profile;
    struct failure failure;
    uint64_t expected = 0, combined = 0;
    struct job whole = reduce_job(operators[_i].reduction, operators[_i].type, 1, LENGTH);
    whole.flags = JOB_SKIP_NAN;
    whole.input->data = input;
    whole.output->data = &expected;
    assert_ok(job_check(&whole, &failure), &failure);
    assert_ok(rig_run(gpu, whole, &profile, &failure), &failure);

    struct partial pieces[2];
    for (int at = 0; at < 2; at++) {
        struct job piece = whole;
        piece.flags |= JOB_PARTIAL;
        piece.input->length = at ? LENGTH - LEFT : LEFT;
        piece.input->data = (char *)input + (at ? LEFT * type_size(whole.input->type) : 0);
        piece.output->data = &pieces[at];
        assert_ok(rig_run(gpu, piece, &profile, &failure), &failure);
    }
    struct partial both = reduction_combine(&whole, pieces[0], LEFT, pieces[1]);
    assert_ok(reduction_finish(&whole, both, LENGTH, &combined, &failure), &failure);
    ck_assert_uint_ne(expected, 0);
    ck_assert_uint_eq(combined, expected);
    rig_close(gpu);
}

/* The smallest blocks take one leaf of each of four interleaved rows. */
TEST(a_sum_keeps_its_order_through_two_merges) {
    struct gpu_backend *gpu = rig_open("sim");
    settings_put(&gpu->settings, "reduce.threads", 64);
    settings_put(&gpu->settings, "reduce.loads", 2);
    struct job job = reduce_job(AKD_SUM, AKD_F64, 1, 513 * LEAF_LENGTH + 1);
    job.input->inner = 3;
    job_pack_strides(&job);
    ck_assert_uint_eq(rig_measure(gpu, job, INPUT_LOG_NORMAL).launches, 3);
    rig_close(gpu);
}

/* On `sim` such a row has wide teams, and on the smaller devices the usual ones. */
TEST_EACH(a_sum_of_one_long_row_keeps_its_order, 3) {
    struct gpu_backend *gpu = rig_open((const char *[]){"sim", "sim:1", "sim:2"}[_i]);
    struct job job = reduce_job(AKD_SUM, AKD_F32, 1, 11 * 16384 + 77);
    ck_assert_uint_eq(rig_measure(gpu, job, INPUT_LOG_NORMAL).launches, 2);
    job = reduce_job(AKD_MEAN, AKD_F64, 1, 9 * 8192 + 1);
    job.flags = JOB_SKIP_NAN;
    ck_assert_uint_eq(rig_measure(gpu, job, INPUT_SOME_NAN).launches, 2);
    rig_close(gpu);
}

/* Row 1 is the longest, so its launch is the last. */
TEST(an_overflow_names_the_lowest_row) {
    enum {
        LENGTH = 20000
    };
    static int64_t input[LENGTH], offsets[] = {0, 1, LENGTH - 2, LENGTH}, sums[3];
    input[1] = input[LENGTH - 3] = input[LENGTH - 2] = input[LENGTH - 1] = INT64_MAX;
    struct job job = reduce_job(AKD_SUM, AKD_I64, 1, LENGTH);
    job.flags = JOB_RAGGED;
    job.ragged_rows = COUNT_OF(sums);
    job.input->data = input;
    job.offsets.data = offsets;
    job.output->data = sums;
    struct gpu_backend *gpu = rig_open("sim");
    struct profile profile;
    struct failure failure;
    ck_assert_int_eq(rig_run(gpu, job, &profile, &failure), AKD_OVERFLOW);
    assert_contains(failure.message, "row 1 ");
    rig_close(gpu);
}

TEST(launches_do_not_grow_with_the_rows) {
    assert_launches_do_not_grow(reduce_job(AKD_SUM, AKD_F32, 1, 0));
}
