/* Reductions of shapes that are larger than the seeded suite's. */
#include "simd/reduce/reduce.h"
#include "rig.h"
#include "test.h"

static struct job reduction(akd_reduction kind, akd_type type, int64_t outer, int64_t length,
                            int64_t inner, uint32_t flags) {
    return (struct job){
        OPERATION_REDUCE, flags, .reduce.reduction = kind,
        .input[0] = {.type = type, .outer = outer, .length = length, .inner = inner}};
}

static const struct {
    akd_reduction kind;
    akd_type type;
    uint32_t flags;
    enum input_kind input;
} samples[] = {
    {AKD_SUM, AKD_F32, 0, INPUT_NORMAL},      {AKD_ARGMAX, AKD_U8, 0, INPUT_TIMESTAMPS},
    {AKD_MEAN, AKD_I64, 0, INPUT_UNIFORM},    {AKD_MEAN, AKD_F64, JOB_SKIP_NAN, INPUT_SOME_NAN},
    {AKD_PROD, AKD_F32, 0, INPUT_NEAR_ONE},   {AKD_ARGMIN, AKD_F16, JOB_SKIP_NAN, INPUT_EDGES},
    {AKD_ARGMAX, AKD_F32, 0, INPUT_SOME_NAN}, {AKD_MIN, AKD_I16, 0, INPUT_UNIFORM},
    {AKD_ANY, AKD_I32, 0, INPUT_SPARSE},      {AKD_COUNT_NONZERO, AKD_BOOL, 0, INPUT_UNIFORM},
};

TEST_EACH(columns_in_several_pieces_are_exact, COUNT_OF(samples)) {
    check_job(reduction(samples[_i].kind, samples[_i].type, 1, 1100, 531, samples[_i].flags),
              samples[_i].input, 1 + _i % 2 + 4 * _i);
}

TEST_EACH(columns_too_long_for_one_total_are_exact, 2) {
    check_job(reduction(samples[_i].kind, samples[_i].type, 1, TOTAL_MAX_LENGTH + 77, 2, 0),
              samples[_i].input, _i);
}

/* Two rows of several pieces. The first is decided in its middle, and the second near its end. */
TEST_EACH(a_decided_row_leaves_the_next_alone, 8) {
    static const akd_reduction kinds[] = {AKD_ARGMIN, AKD_MIN, AKD_PROD, AKD_ALL};
    const int64_t length = 200003;
    struct trial trial =
        trial_of(reduction(kinds[_i / 2], AKD_U32, 2, length, 1, 0), INPUT_NEAR_ONE, 1 + 2 * _i);
    uint32_t *elements = trial.job.input->data;
    elements[length / 2] = elements[length - 1] = 0;
    elements[2 * length - 5] = (uint32_t)(_i % 2 * 2);
    trial_check(&trial);
    trial_free(&trial);
}

TEST_EACH(a_product_leaves_its_range_and_returns, 6 * COUNT_OF(float_types)) {
    bool across = _i % 2;
    struct job job =
        reduction(AKD_PROD, float_types[_i / 6], 1, PLUNGE_PERIOD, across ? 130 : 1, JOB_SKIP_NAN);
    check_plunging(job, _i);
}

/* 32 MB as one row, as many, and as the columns of a wide matrix and of a narrow one. */
TEST_EACH(workspace_does_not_grow_with_the_input, 4) {
    static const int64_t shapes[][3] = {
        {1, 1 << 23, 1}, {1 << 13, 1 << 10, 1}, {1, 1 << 13, 1 << 10}, {1, 1 << 21, 4}};
    const int64_t *shape = shapes[_i];
    struct trial trial =
        trial_of(reduction(AKD_SUM, AKD_F32, shape[0], shape[1], shape[2], 0), INPUT_ALL_EQUAL, 1);
    trial_perform(&trial);
    float each = *(float *)trial.job.input->data, *sums = trial.job.output->data;
    ck_assert_float_eq(sums[job_rows(&trial.job) - 1], each * (float)shape[1]);
    ck_assert_int_lt(trial.workspace_bytes, 1 << 20);
    trial_free(&trial);
}
