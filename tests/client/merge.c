/* What akd_merge adds to the seeded suite's cases: its arguments, and their way to the daemon. */
#include "fixtures.h"

TEST(a_merge_takes_strided_rows_and_further_runs) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    const int32_t spaced[] = {9, 0, 2, 0, 7, 0, 1, 0}, other[] = {8, 7, 0};
    const int32_t expected[] = {9, 8, 7, 7, 2, 1, 0};
    akd_merge_args args = {.size = sizeof args,
                           .input = akd_vector(AKD_I32, spaced, 4),
                           .rows = akd_ragged((const int64_t[]){0, 2, 4}, 2),
                           .others[2] = {other, 3},
                           .descending = true};
    args.input.strided = true;
    args.input.strides[0] = 2 * sizeof *spaced;
    for (int turn = 0; turn < 2; turn++) {
        int32_t merged[7] = {0};
        args.device = turn ? "cpu" : "local";
        args.output = merged;
        assert_ok(akd_merge(client, &args));
        ck_assert_mem_eq(merged, expected, sizeof expected);
    }
    args.others[2].length = -1;
    ck_assert_int_eq(akd_merge(client, &args), AKD_BAD_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(akd_last_error(), "others[2].length is -1"));
    akd_close(client);
    daemon_finish(&daemon);
}
