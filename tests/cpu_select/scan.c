/* Running products and extremes, which go through lanes, over several stretches and bands. */
#include "operations/scan.h"
#include "reference/number.h"
#include "rig.h"
#include "test.h"

enum {
    /* A first stretch, one that passes its total on, and a last. */
    LONG_ROW = 70001,
    /* Past the end of a tile, with a vector and a part of one. */
    TALL = 4200,
    COLUMNS = 11,
};

static struct job scan(akd_reduction kind, akd_type type, bool across, uint32_t flags) {
    return (struct job){OPERATION_SCAN, flags, .reduce.reduction = kind,
                        .input[0] = {.type = type,
                                     .outer = 1,
                                     .length = across ? TALL : LONG_ROW,
                                     .inner = across ? COLUMNS : 1}};
}

TEST_EACH(running_extremes_are_exact, 2 * (TYPE_END - TYPE_FIRST)) {
    static const enum input_kind kinds[] = {INPUT_TIMESTAMPS, INPUT_EDGES, INPUT_SOME_NAN};
    akd_type type = TYPE_FIRST + _i / 2;
    for (int kind = 0; kind < 3; kind++) {
        uint32_t flags = kind > 0 && (_i + kind) % 3 ? JOB_SKIP_NAN : 0;
        struct job job = scan(kind == 0 || _i % 4 < 2 ? AKD_MAX : AKD_MIN, type, _i % 2, flags);
        check_job(job, kinds[kind], _i + kind);
    }
}

/* In the later cases the factors after a zero are too large for a stretch's own total. */
TEST_EACH(running_products_of_integers_are_exact, 8) {
    static const akd_type types[] = {AKD_I64, AKD_U8, AKD_I16, AKD_U64};
    struct trial trial = trial_of(scan(AKD_PROD, types[_i % 4], false, 0), INPUT_NEAR_ONE, _i + 1);
    for (int64_t at = LONG_ROW / 3; _i >= 4 && at < LONG_ROW; at++)
        element_store(trial.job.input->data, at, types[_i % 4], at == LONG_ROW / 3 ? 0 : 99);
    trial_check(&trial);
    trial_free(&trial);
}

TEST_EACH(a_running_product_leaves_its_range_and_returns, 6 * COUNT_OF(float_types)) {
    check_plunging(scan(AKD_PROD, float_types[_i / 6], _i % 2, JOB_SKIP_NAN), _i);
}

TEST_EACH(short_rows_that_follow_each_other_are_exact, 4 * 3) {
    static const akd_type types[] = {AKD_I16, AKD_F32, AKD_U64};
    struct job job = scan((akd_reduction)(AKD_SUM + _i % 4), types[_i / 4], false, 0);
    job.flags = _i % 3 ? 0 : SCAN_EXCLUSIVE;
    job.input->length = _i % 2 ? 3 : 20;
    job.input->outer = LONG_ROW / job.input->length;
    check_job(job, INPUT_NEAR_ONE, _i);
}
