/* What the seeded suite seldom or never reaches: lists, tall trees, and samples that mislead. */
#include <math.h>
#include <stdlib.h>

#include "jobs.h"
#include "reduce/ragged.h"

static const char *const devices[] = {"sim", "sim:1", "sim:2"};

/* No row here is long enough for a tournament tree. */
static struct gpu_backend *open_sampling(const char *device) {
    struct gpu_backend *gpu = open_repeatable(device);
    settings_put(&gpu->settings, "topk.tree_row_kilobytes", 512);
    return gpu;
}

/* Even short rows go to many blocks. */
static struct gpu_backend *open_spreading(const char *device) {
    struct gpu_backend *gpu = open_sampling(device);
    settings_put(&gpu->settings, "topk.block_row_kilobytes", 16);
    return gpu;
}

static const struct {
    struct topk_shape shape;
    uint32_t flags;
    enum input_kind kind;
} listed[] = {
    {{AKD_F32, 2, 30001, 1, 100}, JOB_DESCENDING, INPUT_SORTED},
    {{AKD_F32, 1, 30001, 1, 300}, JOB_NAN_FIRST | JOB_UNSORTED, INPUT_EDGES},
    {{AKD_F32, 1, 3001, 13, 5}, JOB_IDS | JOB_REVERSE, INPUT_FEW_DISTINCT},
    {{AKD_BF16, 1, 40003, 1, 70}, JOB_DESCENDING, INPUT_SPARSE},
    {{AKD_U8, 1, 70001, 1, 3000}, 0, INPUT_SORTED},
    {{AKD_F64, 1, 30001, 1, 50}, 0, INPUT_ALL_NAN},
    {{AKD_TIME, 1, 40001, 1, 9000}, JOB_DESCENDING | JOB_UNSORTED, INPUT_EDGES},
    {{AKD_I32, 1, 20001, 1, 20000}, JOB_REVERSE, INPUT_CROWDED},
};

TEST_EACH(rows_that_many_blocks_share_are_exact, COUNT_OF(devices)) {
    struct gpu_backend *gpu = open_spreading(devices[_i]);
    for (size_t at = 0; at < COUNT_OF(listed); at++) {
        struct job job = topk_job(listed[at].shape, listed[at].flags);
        ck_assert_uint_ge(rig_measure(gpu, job, listed[at].kind).launches, 3);
    }
    rig_close(gpu);
}

/* Rows of an odd length begin and end inside a vector. Sorted rows and ties overflow a shortlist.
 */
static const struct {
    struct topk_shape shape;
    uint32_t flags;
    enum input_kind kind;
} in_trees[] = {
    {{AKD_F32, 3, 30001, 1, 100}, JOB_DESCENDING, INPUT_SORTED},
    {{AKD_F32, 2, 32771, 1, 128}, JOB_NAN_FIRST | JOB_UNSORTED, INPUT_EDGES},
    {{AKD_F32, 2, 20001, 1, 30}, JOB_NAN_FIRST, INPUT_ALL_NAN},
    {{AKD_I32, 2, 20003, 1, 1}, JOB_IDS, INPUT_UNIFORM},
    {{AKD_BF16, 3, 40003, 1, 70}, JOB_DESCENDING | JOB_REVERSE, INPUT_SPARSE},
    {{AKD_U8, 3, 70001, 1, 64}, 0, INPUT_FEW_DISTINCT},
    {{AKD_BOOL, 2, 70009, 1, 9}, JOB_DESCENDING, INPUT_ANY_BITS},
    {{AKD_F64, 2, 16385, 1, 50}, 0, INPUT_ALL_NAN},
    {{AKD_TIME, 2, 16385, 1, 90}, JOB_DESCENDING | JOB_UNSORTED, INPUT_EDGES},
};

TEST_EACH(a_tree_is_exact_whether_one_block_builds_it_or_many, 2 * COUNT_OF(devices)) {
    struct gpu_backend *gpu = open_repeatable(devices[_i / 2]);
    bool is_shared = _i % 2;
    settings_put(&gpu->settings, "topk.tree_block_kilobytes", is_shared ? 8 : 256);
    for (size_t at = 0; at < COUNT_OF(in_trees); at++) {
        struct job job = topk_job(in_trees[at].shape, in_trees[at].flags);
        job.input->outer =
            is_shared && _i / 2 > 0 ? 1 : job.input->outer; /* more would fill a small device */
        ck_assert_uint_eq(rig_measure(gpu, job, in_trees[at].kind).launches, 1 + is_shared);
    }
    rig_close(gpu);
}

static const enum input_kind tall_kinds[] = {INPUT_NORMAL, INPUT_SORTED, INPUT_FEW_DISTINCT};

TEST_EACH(a_tree_of_two_levels_is_exact, COUNT_OF(tall_kinds)) {
    struct gpu_backend *gpu = open_repeatable(devices[_i]);
    struct job job =
        topk_job((struct topk_shape){_i % 2 ? AKD_I64 : AKD_F32, 2, 530001, 1, 60}, JOB_DESCENDING);
    ck_assert_uint_eq(rig_measure(gpu, job, tall_kinds[_i]).launches, 2);
    rig_close(gpu);
}

enum {
    MISLED_LENGTH = 1 << 16,
    WIDEST_SPACING_BITS = 10
};

static int compare_integers(const void *one, const void *other) {
    int32_t first = *(const int32_t *)one, second = *(const int32_t *)other;
    return (first > second) - (first < second);
}

/* Checks the k smallest of distinct values, of which those at the sample's positions are moved by
 * `shift`. Returns the traffic. */
static uint64_t select_with_samples_moved(struct gpu_backend *gpu, int64_t k, u32 spacing_bits,
                                          int32_t shift) {
    static int32_t input[MISLED_LENGTH], values[MISLED_LENGTH];
    static int64_t indices[MISLED_LENGTH];
    for (int32_t at = 0; at < MISLED_LENGTH; at++)
        input[at] = at * 4099 % MISLED_LENGTH;
    struct sampling sampling = {.spacing_bits = spacing_bits, .seed = SAMPLE_SEED};
    for (u32 run = 0; run < (u32)MISLED_LENGTH >> spacing_bits; run++)
        input[sample_position(sampling, run)] += shift;

    struct job job = topk_job((struct topk_shape){AKD_I32, 1, MISLED_LENGTH, 1, k}, 0);
    job.input->data = input;
    job.output->data = values;
    job.output[OUTPUT_INDICES].data = indices;
    struct profile profile;
    struct failure failure;
    assert_ok(rig_run(gpu, job, &profile, &failure), &failure);
    int64_t right = 0;
    while (right < k && input[indices[right]] == values[right])
        right++;
    ck_assert_int_eq(right, k);
    qsort(input, MISLED_LENGTH, sizeof *input, compare_integers);
    ck_assert_mem_eq(values, input, (size_t)k * sizeof *input);
    return profile.traffic_bytes;
}

static const struct {
    struct gpu_backend *(*open)(const char *device);
    const char *device;
    int64_t k;
} misled[] = {
    {open_sampling, "sim", 200},     /* one block */
    {open_spreading, "sim", 200},    /* a list, for one block */
    {open_spreading, "sim:2", 3000}, /* a list, to sort */
};

/* Samples that are the best let too few survive, and those that are the worst too many. The spacing
 * that the planner chose is the one at which the row is read twice more. */
TEST_EACH(a_sample_that_misleads_costs_only_time, 2 * COUNT_OF(misled)) {
    struct gpu_backend *gpu = misled[_i / 2].open(misled[_i / 2].device);
    int64_t k = misled[_i / 2].k;
    int32_t shift = _i % 2 ? MISLED_LENGTH : -MISLED_LENGTH;
    uint64_t twice_more =
        select_with_samples_moved(gpu, k, 0, 0) + sizeof(int32_t) * MISLED_LENGTH * 19 / 10;
    u32 bits = ROW_SPACING_BITS;
    while (select_with_samples_moved(gpu, k, bits, shift) < twice_more)
        ck_assert_uint_le(++bits, WIDEST_SPACING_BITS);
    rig_close(gpu);
}

/* The chance that a Poisson count with this mean is below `count`. */
static double chance_below(int64_t count, double mean) {
    double chance = 0;
    for (int64_t at = 0; at < count; at++)
        chance += exp((double)at * log(mean) - mean - lgamma((double)at + 1));
    return chance;
}

TEST(a_sample_misleads_about_once_in_a_million) {
    for (int64_t length = 1 << 12; length < INT64_C(1) << 32; length *= 3) {
        for (int64_t k = 1; k < length / 4; k = k * 3 / 2 + 1) {
            struct sample_limits limits = {1 << 14, length, ROW_SPACING_BITS};
            struct sample_plan sample = choose_sampling(length, k, limits, SAMPLE_SEED);
            struct sampling sampling = sample.sampling;
            ck_assert_uint_ge(sampling.spacing_bits, ROW_SPACING_BITS);
            double spacing = ldexp(1, (int)sampling.spacing_bits);
            double too_few = 1 - chance_below(sampling.least, (double)k / spacing);
            double too_many = chance_below(sampling.most, (double)sample.survivors / spacing - 1);
            ck_assert_double_le(too_few + too_many, 2e-6);
        }
    }
}

TEST(launches_do_not_grow_with_the_rows) {
    assert_launches_do_not_grow(topk_job((struct topk_shape){AKD_F32, 1, 0, 1, 20}, 0));
}

TEST(a_row_too_long_for_its_tags_is_refused) {
    float element = 0, value;
    struct job job = topk_job((struct topk_shape){AKD_F32, 1, INT64_C(1) << 32, 1, 1}, 0);
    job.input->stride = 0;
    job.input->data = &element;
    job.output->data = &value;
    struct gpu_backend *gpu = rig_open("sim");
    struct failure failure;
    ck_assert_int_eq(rig_run(gpu, job, &(struct profile){0}, &failure), STATUS_NOT_OFFERED);
    assert_contains(failure.message, "4294967296 elements");
    rig_close(gpu);
}
