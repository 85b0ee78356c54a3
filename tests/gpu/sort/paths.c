/* The sort's rarer paths, which small tiles bring within reach of short arrays. */
#include <stdlib.h>

#include "job_check.h"
#include "operations/ordering.h"
#include "rig.h"

enum {
    SMALL_CAPACITY = 256
};

/* With warps of 32, of 64, and with none. */
static const char *const devices[] = {"sim:5", "sim:1", "sim:2"};

static struct gpu_backend *open_with_small_tiles(const char *device) {
    struct gpu_backend *gpu = rig_open(device);
    settings_put(&gpu->settings, "sort.threads", 64);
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
    sort_every_kind(gpu, _i, 2, 11 * SMALL_CAPACITY + 1);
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

/* With no buckets to spare at any of three levels, the excess adds up to several chunks. */
TEST(so_are_buckets_of_twice_its_size) {
    struct gpu_backend *gpu = open_with_small_tiles("sim:5");
    settings_put(&gpu->settings, "sort.fill", 100);
    struct job job = rig_job(OPERATION_ARGSORT, AKD_F32, 1, (int64_t)8 * 8 * 8 * SMALL_CAPACITY);
    job.output[OUTPUT_INDICES].type = AKD_U32;
    rig_measure(gpu, job, INPUT_NORMAL);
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
