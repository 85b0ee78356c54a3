/* A kernel that writes outside its output. */
#include "rig.h"

enum {
    /* Elements in a page, and so in the smallest shared array. */
    PAGE = 1024
};

static akd_status fill(akd_client *client, uint32_t *output, int64_t count, int64_t first,
                       int64_t end) {
    static const char source[] = "EACH(fill, VALUE(i64, first), OUTPUT(u32, out)) {\n"
                                 "    out[first + (i64)index_x()] = 7;\n"
                                 "}\n";
    akd_argument arguments[] = {akd_value(AKD_I64, &first), akd_buffer(AKD_U32, output, count)};
    return akd_launch(client, &(akd_launch_args){.size = sizeof(akd_launch_args),
                                                 .code = {source, "fill"},
                                                 .range = {end - first},
                                                 .arguments = arguments,
                                                 .argument_count = 2});
}

static bool is_all(const uint32_t *array, int64_t count, uint32_t value) {
    for (int64_t at = 0; at < count; at++)
        if (array[at] != value)
            return false;
    return true;
}

static uint32_t *shared_zeros(akd_client *client, int64_t count) {
    void *memory;
    assert_ok(akd_share(client, "cpu", NULL, (size_t)count * sizeof(uint32_t), &memory));
    return memory;
}

TEST(a_launch_past_its_output_fails_and_leaves_the_next_array_alone) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    uint32_t *before = shared_zeros(client, PAGE), *output = shared_zeros(client, PAGE),
             *after = shared_zeros(client, PAGE);
    ck_assert_int_eq(fill(client, output, PAGE, 0, 2 * PAGE), AKD_KERNEL_FAILED);
    ck_assert_int_eq(fill(client, output, PAGE, -1, PAGE), AKD_KERNEL_FAILED);
    ck_assert(is_all(before, PAGE, 0) && is_all(after, PAGE, 0));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_launch_past_a_slice_leaves_the_rest_of_its_array_alone) {
    enum {
        WHOLE = 8 * PAGE,
        START = PAGE + 100
    };
    const int64_t counts[] = {10, PAGE, 3 * PAGE + 5}, excesses[] = {0, 50, PAGE};
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    uint32_t *array = shared_zeros(client, WHOLE);
    for (size_t at = 0; at < COUNT_OF(counts) * COUNT_OF(excesses); at++) {
        int64_t count = counts[at % COUNT_OF(counts)], excess = excesses[at / COUNT_OF(counts)];
        memset(array, 0, sizeof(uint32_t[WHOLE]));
        akd_status status = fill(client, array + START, count, -excess, count + excess);
        ck_assert(status == AKD_OK ? is_all(array + START, count, 7)
                                   : status == AKD_KERNEL_FAILED && excess > 0);
        ck_assert(is_all(array, START, 0));
        ck_assert(is_all(array + START + count, WHOLE - START - count, 0));
    }
    akd_close(client);
    daemon_finish(&daemon);
}
