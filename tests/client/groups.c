/* What the C calls add to the seeded suite's cases of groups: capacities, labels and refusals. */
#include "fixtures.h"

static const int32_t keys[] = {7, 5, 7, 9, 5, 7};
static const double delays[] = {1, 2, 4, 8, 16, 32};
static const char *const devices[] = {"local", "cpu"};

static akd_reduce_args sum_by(const uint8_t *labels, const int64_t *offsets, double *sums) {
    return (akd_reduce_args){.size = sizeof(akd_reduce_args),
                             .input = akd_vector(AKD_F64, delays, 6),
                             .rows = akd_ragged(offsets, 3),
                             .reduction = AKD_SUM,
                             .by = labels,
                             .output = sums};
}

TEST(labels_are_as_narrow_as_the_count_allows_whatever_the_capacity) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    for (int turn = 0; turn < 2; turn++) {
        int32_t found[300] = {0};
        int64_t offsets[301] = {0}, count = 0;
        _Alignas(uint16_t) uint8_t labels[6 * sizeof(uint16_t)] = {0};
        assert_ok(akd_group_by(client, &(akd_group_by_args){.size = sizeof(akd_group_by_args),
                                                            .device = devices[turn],
                                                            .input = akd_vector(AKD_I32, keys, 6),
                                                            .capacity = 300,
                                                            .keys = found,
                                                            .offsets = offsets,
                                                            .labels = labels,
                                                            .count = &count}));
        ck_assert_int_eq(count, 3);
        ck_assert_int_eq(akd_label_type(count), AKD_U8);
        ck_assert(found[0] == 5 && found[1] == 7 && found[2] == 9);
        ck_assert(offsets[0] == 0 && offsets[1] == 2 && offsets[2] == 5 && offsets[3] == 6);
        ck_assert_mem_eq(labels, ((uint8_t[]){1, 0, 1, 2, 0, 1}), 6);

        double sums[3] = {0};
        akd_reduce_args args = sum_by(labels, offsets, sums);
        args.device = devices[turn];
        assert_ok(akd_reduce(client, &args));
        ck_assert_mem_eq(sums, ((double[]){18, 37, 8}), sizeof sums);
    }
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(unique_counts_past_its_capacity_and_writes_within_it) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    for (int turn = 0; turn < 2; turn++) {
        int32_t values[] = {-1, -1, -1};
        int64_t count = 0;
        assert_ok(akd_unique(client, &(akd_unique_args){.size = sizeof(akd_unique_args),
                                                        .device = devices[turn],
                                                        .input = akd_vector(AKD_I32, keys, 6),
                                                        .capacity = 2,
                                                        .values = values,
                                                        .count = &count}));
        ck_assert_int_eq(count, 3);
        ck_assert(values[0] == 5 && values[1] == 7 && values[2] == -1);
    }
    akd_close(client);
    daemon_finish(&daemon);
}

static void assert_refused(akd_status status, const char *cause) {
    ck_assert_int_eq(status, AKD_BAD_ARGUMENT);
    ck_assert_msg(strstr(akd_last_error(), cause), "%s", akd_last_error());
}

TEST(labels_that_do_not_fit_the_call_are_refused) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    const uint8_t wrong[][6] = {{0, 0, 0, 0, 0, 0}, {1, 0, 1, 200, 0, 1}};
    const int64_t offsets[] = {0, 2, 5, 6};
    double sums[3];
    for (int turn = 0; turn < 4; turn++) {
        akd_reduce_args args = sum_by(wrong[turn / 2], offsets, sums);
        args.device = devices[turn % 2];
        assert_refused(akd_reduce(client, &args), "as many elements as the offsets");
    }
    akd_reduce_args args = sum_by(*wrong, offsets, sums);
    akd_accumulator *accumulator = NULL;
    assert_refused(akd_accumulator_open(client, &args, &accumulator), "takes no `by`");
    args.rows = (akd_rows){0};
    assert_refused(akd_reduce(client, &args), "needs the groups' offsets");
    akd_close(client);
    daemon_finish(&daemon);
}
