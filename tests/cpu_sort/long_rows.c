/* Rows that are longer than the seeded suite's, and keys that mislead the sample. */
#include "cpu/sort/split.h"
#include "reference/number.h"
#include "rig.h"
#include "suite/inputs.h"
#include "suite/random.h"
#include "test.h"

enum {
    /* Several steps for each of a few threads. */
    LONG_ROW = 600011,
    /* Long enough that outputs and workspace are written past the caches. */
    STREAMED_ROW = (1 << 22) + 77,
    /* The same for 32-bit keys, and so for waves. */
    WAVES_ROW = (1 << 20) + 77,
};

static const enum operation sorts[] = {OPERATION_SORT, OPERATION_ARGSORT, OPERATION_SORT_BY_KEY};
static const akd_type wide_types[] = {AKD_U32, AKD_U64};

static double run_on_kind(const struct sort_trial *trial, enum input_kind kind) {
    void *input = trial_input(trial);
    input_fill(kind, trial->type, input, trial->length, (uint64_t)trial->variant);
    return run_trial(trial, input);
}

TEST_EACH(every_kind_of_input_sorts, 2 * INPUT_KINDS) {
    static const akd_type types[] = {AKD_F32, AKD_U64, AKD_I16, AKD_F64, AKD_I32, AKD_U8, AKD_TIME};
    enum operation operation = _i % 2 ? sorts[1 + _i / 2 % 2] : OPERATION_SORT;
    run_on_kind(&(struct sort_trial){operation, types[_i % 7], LONG_ROW, _i, false}, _i / 2);
}

TEST_EACH(a_rewritten_input_still_gives_each_index_once, INPUT_TIMED_KINDS) {
    run_on_kind(&(struct sort_trial){sorts[_i % 3], wide_types[_i % 2], LONG_ROW, _i, true}, _i);
}

TEST_EACH(workspace_is_below_input_and_output_on_skewed_keys_too, 4) {
    static const enum input_kind kinds[] = {INPUT_UNIFORM, INPUT_ZIPF, INPUT_OUTLIERS, INPUT_ZIPF};
    struct sort_trial trial = {sorts[_i % 3], wide_types[_i / 3], STREAMED_ROW, _i, false};
    ck_assert_double_lt(run_on_kind(&trial, kinds[_i]), 1);
}

TEST_EACH(every_kind_of_input_sorts_in_waves, 3 * INPUT_KINDS) {
    static const akd_type types[] = {AKD_F32, AKD_U64, AKD_I32, AKD_F64};
    struct sort_trial trial = {sorts[_i % 3], types[_i % 4], WAVES_ROW, _i + _i / 3, _i % 11 == 10};
    void *input = trial_input(&trial);
    input_fill(_i / 3, trial.type, input, trial.length, (uint64_t)_i);
    run_private_trial(&trial, input);
}

/* The figure includes the last store, which is hardly touched. */
TEST_EACH(waves_take_little_workspace, 3) {
    static const enum input_kind kinds[] = {INPUT_UNIFORM, INPUT_OUTLIERS, INPUT_NORMAL};
    struct sort_trial trial = {sorts[_i], AKD_F32, STREAMED_ROW, 5 * _i, false};
    void *input = trial_input(&trial);
    input_fill(kinds[_i], trial.type, input, trial.length, 1);
    ck_assert_double_lt(run_private_trial(&trial, input), 0.25);
}

/* The last float shows that they are not all whole, and the sort starts again. */
TEST(a_sort_that_starts_again_does_not_take_its_workspace_twice) {
    struct sort_trial trial = {OPERATION_SORT, AKD_F32, STREAMED_ROW / 2, 0, false};
    struct random random = {1};
    float *input = trial_input(&trial);
    for (int64_t at = 0; at < trial.length; at++)
        input[at] = (float)random_below(&random, 60000);
    input[trial.length - 1] = 0.5F;
    ck_assert_double_lt(run_trial(&trial, input), 1);
}

enum disguise {
    AS_EQUAL,
    AS_SORTED,
    AS_REVERSED,
    AS_NARROW,
    AS_FEW,
    DISGUISES
};

static uint64_t disguised_key(enum disguise disguise, int64_t index) {
    uint64_t place = (uint64_t)index;
    const uint64_t keys[] = {7, place << 8, ~(place << 8), place * 37 % 500, place % 5 << 28};
    return keys[disguise];
}

/* The keys are uniform, but for those that the sample looks at. */
TEST_EACH(keys_that_defeat_the_sample_sort, 4 * DISGUISES) {
    bool in_waves = _i / 2 % 2;
    struct sort_trial trial = {sorts[_i % 3], wide_types[_i % 2], in_waves ? WAVES_ROW : LONG_ROW,
                               _i, false};
    void *input = trial_input(&trial);
    input_fill(INPUT_UNIFORM, trial.type, input, trial.length, 1);
    for (int64_t index = 0; index < sample_size(trial.length); index++)
        element_store(input, sample_position(trial.length, index, 0), trial.type,
                      disguised_key(_i / 4, index));
    (in_waves ? run_private_trial : run_trial)(&trial, input);
}

/* From a few keys to thousands, far apart, and a few others among them: each way of counting. */
TEST_EACH(keys_that_repeat_sort, 15) {
    static const akd_type types[] = {AKD_U16, AKD_U32, AKD_U64};
    static const int64_t different[] = {3, 30, 200, 700, 3000};
    struct sort_trial trial = {OPERATION_SORT, types[_i / 5], _i % 2 ? LONG_ROW : 40000, _i, false};
    struct random random = {(uint64_t)_i};
    void *input = trial_input(&trial);
    for (int64_t at = 0; at < trial.length; at++) {
        struct random choice = {(uint64_t)random_below(&random, different[_i % 5])};
        element_store(input, at, trial.type,
                      random_bits(random_one_in(&random, 50) ? &random : &choice));
    }
    run_trial(&trial, input);
}

/* One key fills much of the row, and the others are counted in a window, by hash, or not at all. */
TEST_EACH(rows_of_mostly_one_key_sort, 48) {
    static const akd_type types[] = {AKD_U8, AKD_I16, AKD_I32, AKD_U64};
    static const int64_t different[] = {200, 200, 1 << 30};
    struct sort_trial trial = {OPERATION_SORT, types[_i % 4], _i % 5 < 2 ? LONG_ROW / 3 : 20011, _i,
                               false};
    struct random random = {(uint64_t)_i};
    uint64_t commonest = _i % 7 < 3 ? 100 : random_bits(&random);
    int others = _i / 4 % 3;
    void *input = trial_input(&trial);
    for (int64_t at = 0; at < trial.length; at++) {
        struct random choice = {(uint64_t)random_below(&random, different[others])};
        uint64_t other = others == 0 ? choice.state : random_bits(&choice);
        element_store(input, at, trial.type,
                      random_one_in(&random, 2 << _i / 12 * 3) ? other : commonest);
    }
    run_trial(&trial, input);
}

/* With ever fewer copies of each key, a leaf's hash table fills up and is then not tried. */
TEST_EACH(leaves_of_many_repeated_keys_sort, 36) {
    struct sort_trial trial = {sorts[_i / 3 % 2], wide_types[_i / 6 % 2], 3001 << _i % 5, _i,
                               false};
    struct random random = {(uint64_t)_i};
    void *input = trial_input(&trial);
    for (int64_t at = 0; at < trial.length; at++) {
        struct random choice = {(uint64_t)random_below(&random, trial.length / 100)};
        bool is_rare = random_one_in(&random, 200 >> _i / 12 * 3);
        element_store(input, at, trial.type, random_bits(is_rare ? &random : &choice));
    }
    run_trial(&trial, input);
}

/* As many keys in each power of two, so that a leaf is partitioned again and again. */
TEST_EACH(leaves_of_skewed_keys_sort, 30) {
    struct sort_trial trial = {OPERATION_SORT, wide_types[_i % 2], (LEAF_MAX_COUNT >> _i / 6) - _i,
                               _i, false};
    struct random random = {(uint64_t)_i};
    void *input = trial_input(&trial);
    for (int64_t at = 0; at < trial.length; at++) {
        int64_t shift = random_below(&random, 8 * type_size(trial.type));
        uint64_t bits = random_bits(&random) >> (trial.type == AKD_U32 ? 32 : 0) >> shift;
        element_store(input, at, trial.type, _i % 5 ? bits : ~bits);
    }
    run_trial(&trial, input);
}

/* Each set of keys fills other slots of the hash table that counts them, the first one too. */
TEST(many_sets_of_repeated_keys_sort) {
    for (int set = 0; set < 60; set++) {
        struct sort_trial trial = {OPERATION_SORT, wide_types[set % 2], 40000, set, false};
        struct random random = {(uint64_t)set};
        void *input = trial_input(&trial);
        for (int64_t at = 0; at < trial.length; at++) {
            struct random choice = {(uint64_t)(1000 * set + random_below(&random, 40 + set))};
            element_store(input, at, trial.type, random_bits(&choice));
        }
        run_trial(&trial, input);
    }
}

/* Clusters within clusters: each byte of a key is one of a few values, and one is the usual. */
TEST_EACH(keys_that_cluster_at_every_scale_sort, 12) {
    struct sort_trial trial = {sorts[_i % 3], wide_types[_i % 2], _i < 6 ? LONG_ROW : 3 * WAVES_ROW,
                               _i, false};
    struct random random = {(uint64_t)_i};
    void *input = trial_input(&trial);
    for (int64_t at = 0; at < trial.length; at++) {
        uint64_t bits = random_bits(&random) & UINT64_C(0x81818181818181ff);
        element_store(input, at, trial.type, bits & random_bits(&random) & random_bits(&random));
    }
    (_i < 6 ? run_trial : run_private_trial)(&trial, input);
}
