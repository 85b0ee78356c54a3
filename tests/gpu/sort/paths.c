/* The sort's rarer paths, which small tiles bring within reach of short arrays. */
#include <stdlib.h>

#include "job_check.h"
#include "operations/ordering.h"
#include "rig.h"
#include "suite/case.h"

enum {
    SMALL_CAPACITY = 256
};

/* With warps of 32, of 64, and with none. */
static const char *const devices[] = {"sim:5", "sim:1", "sim:2"};

static struct gpu_backend *open_with_small_tiles(const char *device) {
    struct gpu_backend *gpu = rig_open(device);
    settings_put(&gpu->settings, "sort.threads", 64);
    settings_put(&gpu->settings, "sort.tile_threads", 64);
    settings_put(&gpu->settings, "sort.tile_threads_96", 64);
    settings_put(&gpu->settings, "sort.items_32", 4);
    settings_put(&gpu->settings, "sort.items_64", 4);
    settings_put(&gpu->settings, "sort.items_96", 4);
    return gpu;
}

/* Each kind of input meets each kind of item on one of the devices. */
static void sort_every_kind(struct gpu_backend *gpu, int device, int64_t rows, int64_t length) {
    for (enum input_kind kind = 0; kind < INPUT_KINDS; kind++) {
        int turn = ((int)kind + device) % 3;
        struct job job = rig_job(turn ? OPERATION_SORT_BY_KEY : OPERATION_SORT,
                                 turn == 2 ? AKD_F64 : AKD_F32, rows, length);
        job.input[SORT_PAYLOAD].item_bytes = turn ? 4 : 0;
        job.flags = kind % 2 ? JOB_DESCENDING : 0;
        rig_measure(gpu, job, kind);
    }
}

TEST_EACH(rows_are_sorted_through_three_levels, COUNT_OF(devices)) {
    struct gpu_backend *gpu = open_with_small_tiles(devices[_i]);
    settings_put(&gpu->settings, "sort.fanout", 4);
    sort_every_kind(gpu, _i, 2, 6 * SMALL_CAPACITY + 1);
    rig_close(gpu);
}

/* Sixteen buckets to a level are enough for mappings and curves. */
TEST_EACH(and_through_two_wider_ones, COUNT_OF(devices)) {
    struct gpu_backend *gpu = open_with_small_tiles(devices[_i]);
    sort_every_kind(gpu, _i + 1, 1, 40 * SMALL_CAPACITY + 1);
    rig_close(gpu);
}

/* Half the buckets overflow where their mean is the capacity. */
TEST_EACH(buckets_that_overflow_shared_memory_are_sorted, COUNT_OF(devices)) {
    struct gpu_backend *gpu = open_with_small_tiles(devices[_i]);
    struct job job = rig_job(OPERATION_SORT, AKD_F32, 8, 4 * SMALL_CAPACITY);
    double usual = rig_traffic(gpu, job, INPUT_NORMAL);
    settings_put(&gpu->settings, "sort.fill", 100);
    ck_assert_double_gt(rig_traffic(gpu, job, INPUT_NORMAL), usual + 2);
    sort_every_kind(gpu, _i, 2, 8 * SMALL_CAPACITY);
    rig_close(gpu);
}

static uint64_t widths_for_suite_case(struct gpu_backend *gpu, uint64_t seed) {
    static uint32_t keys[20000], sorted[COUNT_OF(keys)];
    struct job job = rig_job(OPERATION_SORT, AKD_U32, 1, COUNT_OF(keys));
    job.input->data = keys;
    job.output->data = sorted;
    input_fill(INPUT_UNIFORM, AKD_U32, keys, COUNT_OF(keys), 1);
    sort_cases.fill(&(struct test_case){.seed = seed}, &job);
    struct profile profile = {0};
    struct failure failure;
    assert_ok(rig_run(gpu, job, &profile, &failure), &failure);
    return profile.traffic_bytes / sizeof keys;
}

/* A spill of several chunks is read and written several times. */
TEST(every_other_long_case_of_the_suite_overflows_the_usual_blocks) {
    struct gpu_backend *gpu = rig_open("sim");
    ck_assert_uint_eq(widths_for_suite_case(gpu, 0), 4);
    ck_assert_uint_gt(widths_for_suite_case(gpu, 1), 6);
    rig_close(gpu);
}

/* With two, four and eight blocks to a histogram of 16-bit keys, and more than one part to a row.
 */
TEST_EACH(narrow_keys_are_counted, 3) {
    static const struct {
        const char *device;
        akd_type type;
        enum input_kind kind;
    } cases[] = {{"sim", AKD_F16, INPUT_ANY_BITS},
                 {"sim:1", AKD_I16, INPUT_ZIPF},
                 {"sim:2", AKD_BF16, INPUT_SOME_NAN}};
    struct gpu_backend *gpu = rig_open(cases[_i].device);
    struct job job =
        rig_job(OPERATION_SORT, cases[_i].type, _i == 1 ? 2 : 1, (_i ? 1 << 17 : 1 << 18) + 5);
    job.flags = _i ? JOB_DESCENDING | JOB_NAN_FIRST : 0;
    ck_assert_uint_eq(rig_measure(gpu, job, cases[_i].kind).launches, 3);
    rig_close(gpu);
}

static uint64_t ragged_launches(struct gpu_backend *gpu, int64_t repeats) {
    static const int64_t lengths[] = {0, 1, 9, 70, SMALL_CAPACITY, SMALL_CAPACITY + 1, 1500};
    int64_t rows = repeats * (int64_t)COUNT_OF(lengths);
    int64_t *offsets = calloc((size_t)rows + 1, sizeof *offsets);
    ck_assert_ptr_nonnull(offsets);
    for (int64_t row = 0; row < rows; row++)
        offsets[row + 1] = offsets[row] + lengths[(size_t)row % COUNT_OF(lengths)];
    struct job job = rig_job(OPERATION_SORT, AKD_F32, 1, offsets[rows]);
    job.flags = JOB_RAGGED;
    job.ragged_rows = rows;
    job.offsets.data = offsets;
    uint64_t launches = rig_measure(gpu, job, INPUT_NORMAL).launches;
    free(offsets);
    return launches;
}

TEST(more_rows_take_no_more_launches) {
    struct gpu_backend *gpu = open_with_small_tiles("sim");
    ck_assert_uint_eq(ragged_launches(gpu, 10), ragged_launches(gpu, 1));
    rig_close(gpu);
}

TEST(a_row_too_long_for_its_positions_is_refused) {
    struct gpu_backend *gpu = rig_open("sim");
    struct job job = rig_job(OPERATION_SORT, AKD_U32, 1, INT64_C(1) << 32);
    struct failure failure;
    assert_ok(job_check(&job, &failure), &failure);
    struct gpu_traits roomy = *gpu->target.traits;
    roomy.largest_allocation = INT64_MAX;
    struct block_pool pool;
    block_pool_init(&pool, 0);
    struct workspace workspace;
    workspace_init(&workspace, &pool);
    struct gpu_plan plan;
    ck_assert_int_eq(
        gpu_record(&plan, &(struct plan_target){.traits = &roomy}, &job, &workspace, &failure),
        STATUS_NOT_OFFERED);
    assert_contains(failure.message, "a row has 4294967296 elements");
    workspace_release(&workspace);
    block_pool_trim(&pool);
    rig_close(gpu);
}
