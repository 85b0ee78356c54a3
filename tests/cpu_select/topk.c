/* Top-k on each of its paths, and on inputs that crowd it or mislead its sample. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "cpu/topk/sample.h"
#include "reference/number.h"
#include "rig.h"
#include "test.h"

enum {
    /* Two slices for a large k, and with several threads a few pieces for a small one. */
    LONG_ROW = 140003,
    /* Long enough that a pool and a band pay. */
    POOLED_ROW = 270001,
    LARGE_K = 4100,
};

static const akd_type types[] = {AKD_F32, AKD_U64, AKD_I16, AKD_F64, AKD_I32, AKD_U8, AKD_BF16};
static const uint32_t options[] = {JOB_DESCENDING, JOB_UNSORTED, JOB_REVERSE | JOB_NAN_FIRST,
                                   JOB_DESCENDING | JOB_NAN_FIRST | JOB_IDS,
                                   JOB_DESCENDING | JOB_REVERSE | JOB_UNSORTED};

static struct job topk(akd_type type, int64_t length, int64_t k, uint32_t flags) {
    return (struct job){OPERATION_TOPK, flags, .topk.k = k,
                        .input[0] = operand_vector(type, NULL, length)};
}

TEST_EACH(a_long_row_of_every_kind_is_exact, 2 * INPUT_KINDS) {
    static const int64_t small[] = {1, 30, 1000}, large[] = {LARGE_K, LONG_ROW / 2, LONG_ROW - 1};
    int64_t k = (_i % 2 ? large : small)[_i / 2 % 3];
    check_job(topk(types[_i % 7], LONG_ROW, k, options[_i % 5]), _i / 2, _i + _i / 4);
}

TEST_EACH(short_rows_are_exact_at_every_length, 3 * COUNT_OF(types)) {
    static const enum input_kind kinds[] = {INPUT_EDGES, INPUT_UNIFORM, INPUT_FEW_DISTINCT,
                                            INPUT_SAW};
    int64_t offsets[201] = {0};
    for (int row = 0; row < 200; row++)
        offsets[row + 1] = offsets[row] + row * 37 % 200;
    for (int64_t k = 1; k <= 33; k = k * 2 + (k == 16 && _i % 2)) {
        struct job job = topk(types[_i % 7], offsets[200], k, JOB_RAGGED | options[(_i + k) % 5]);
        job.ragged_rows = 200;
        job.offsets.data = offsets;
        check_job(job, kinds[(_i + k / 2) % 4], _i);
    }
}

TEST_EACH(long_and_short_ragged_rows_share_a_large_k, COUNT_OF(options)) {
    int64_t offsets[] = {3, 3, 700, 700 + LONG_ROW, 5000 + LONG_ROW};
    struct job job = topk(types[_i], offsets[4], LARGE_K, JOB_RAGGED | options[_i]);
    job.ragged_rows = 4;
    job.offsets.data = offsets;
    check_job(job, INPUT_EDGES, _i);
}

TEST_EACH(long_columns_are_exact, 2) {
    struct job job = topk(types[_i], LONG_ROW, _i ? LARGE_K : 100, JOB_REVERSE | JOB_IDS);
    job.input->inner = 2;
    check_job(job, INPUT_NORMAL, _i);
}

/* Edges have both zeros and many NaNs, which must keep their input order. */
TEST_EACH(values_alone_are_the_stable_sorts, 4) {
    struct job job = topk(AKD_F32, LONG_ROW, LONG_ROW - 9, _i / 2 ? JOB_REVERSE : JOB_DESCENDING);
    struct trial trial = trial_of(job, _i % 2 ? INPUT_EDGES : INPUT_SOME_NAN, _i);
    trial_omit(&trial, SLOT_OUTPUT + OUTPUT_INDICES);
    trial_check(&trial);
    trial_free(&trial);
}

/* What each attempt will sample becomes `lure`, plus a little if `spread`. */
static void mislead(const struct job *job, int64_t most_sampled, uint64_t lure, bool spread) {
    void *row = job->input->data;
    for (int attempt = 0; attempt < 2; attempt++) {
        struct row_sample sample =
            sample_of(row, job->input->length, job->topk.k, most_sampled, attempt);
        for (int64_t at = 0; at < sample.count; at++)
            element_store(row, sample_position(sample, at), job->input->type,
                          lure + (spread ? (uint64_t)at : 0));
    }
}

TEST_EACH(a_sample_of_winners_costs_two_more_attempts, 4) {
    struct trial trial = trial_of(topk(AKD_U64, LONG_ROW, 500, JOB_DESCENDING), INPUT_SORTED, _i);
    mislead(&trial.job, STREAM_MOST_SAMPLED, UINT64_MAX - STREAM_MOST_SAMPLED, true);
    trial_check(&trial);
    /* One thread takes this row whole, and makes its attempts within a step. */
    ck_assert_int_eq(trial.phases, _i == 0 ? 1 : 3);
    trial_free(&trial);
}

TEST_EACH(a_sample_of_losers_lets_every_element_in, 4) {
    struct trial trial = trial_of(topk(AKD_U32, LONG_ROW, 500, JOB_DESCENDING), INPUT_SORTED, _i);
    mislead(&trial.job, STREAM_MOST_SAMPLED, 0, false);
    trial_check(&trial);
    ck_assert_int_eq(trial.phases, 1);
    trial_free(&trial);
}

/* The pool is left short, the pool overflows, the guess lies below the k-th key, and above it. */
TEST_EACH(a_large_k_survives_a_misleading_sample, 4) {
    struct job job =
        topk(AKD_U32, POOLED_ROW, _i < 2 ? LARGE_K : POOLED_ROW / 2, _i % 2 ? JOB_UNSORTED : 0);
    struct trial trial = trial_of(job, INPUT_SORTED, _i);
    mislead(&trial.job, SEARCH_MOST_SAMPLED, _i % 2 ? UINT32_MAX - SEARCH_MOST_SAMPLED : 0, true);
    trial_check(&trial);
    trial_free(&trial);
}

/* Guess, histogram and place: the pool holds, however many elements tie with the k-th. */
TEST_EACH(a_repeated_key_costs_no_more_phases, 4) {
    struct job job = topk(types[_i], 4 * POOLED_ROW, LARGE_K, JOB_UNSORTED);
    struct trial trial = trial_of(job, INPUT_ALL_EQUAL, _i);
    trial_check(&trial);
    ck_assert_int_eq(trial.phases, 3);
    trial_free(&trial);
}

static int64_t indices_outside(const struct job *job) {
    const int64_t *indices = job->output[OUTPUT_INDICES].data;
    int64_t outside = 0;
    for (int64_t rank = 0; rank < job->topk.k; rank++)
        outside += indices[rank] < -1 || indices[rank] >= job->input->length;
    return outside;
}

TEST_EACH(a_rewritten_input_gives_only_indices_of_the_row, 2 * INPUT_TIMED_KINDS) {
    static const int64_t ks[] = {20, 3000, LARGE_K, POOLED_ROW / 2};
    struct job job = topk(types[_i % 7], POOLED_ROW, ks[_i / 3 % 4], options[_i % 3]);
    struct trial trial = trial_of(job, _i / 2, _i);
    trial.rewritten = true;
    trial_perform(&trial);
    ck_assert_int_eq(indices_outside(&trial.job), 0);
    trial_free(&trial);
}

static atomic_bool stops_flipping;

/* Makes every element the best, and then the worst. */
static void *flip_input(void *context) {
    const struct job *job = context;
    for (int byte = 0; !stops_flipping; byte ^= 0xff)
        memset(job->input->data, byte, (size_t)job->input->bytes);
    return NULL;
}

/* A short row is read once to find its cut, and again to apply it. */
TEST_EACH(a_row_that_changes_within_a_step_gives_only_its_own_indices, 3) {
    struct trial trial = trial_of(topk(AKD_U32, 2000, 300, 0), INPUT_UNIFORM, 4 * _i);
    pthread_t flipper;
    stops_flipping = false;
    ck_assert_int_eq(pthread_create(&flipper, NULL, flip_input, &trial.job), 0);
    int64_t outside = 0;
    for (int round = 0; round < 1000; round++) {
        trial_perform(&trial);
        outside += indices_outside(&trial.job);
    }
    stops_flipping = true;
    pthread_join(flipper, NULL);
    ck_assert_int_eq(outside, 0);
    trial_free(&trial);
}

/* The row takes 32 MB, and its winners are its last elements. */
TEST_EACH(workspace_is_in_proportion_to_k, 4) {
    static const int64_t ks[] = {10, 1000, 10000, 100000};
    struct job job = topk(AKD_U32, (1 << 23) + 5, ks[_i], JOB_DESCENDING);
    struct trial trial = trial_of(job, INPUT_SORTED, 1 + 4 * _i);
    trial_perform(&trial);
    const int64_t *indices = trial.job.output[OUTPUT_INDICES].data;
    int64_t wrong = 0;
    for (int64_t rank = 0; rank < job.topk.k; rank++)
        wrong += indices[rank] != job.input->length - 1 - rank;
    ck_assert_int_eq(wrong, 0);
    int64_t output_bytes = trial.job.output->bytes + trial.job.output[OUTPUT_INDICES].bytes;
    /* A large k also has the margins of its pool, and the sort's scratch memory. */
    int64_t floor_bytes = job.topk.k < LARGE_K ? 1 << 20 : 4 << 20;
    ck_assert_int_lt(trial.workspace_bytes, floor_bytes + 8 * output_bytes);
    trial_free(&trial);
}
