/* The seeded suite, from a client, on every device. */
#include <stdlib.h>

#include "fixtures.h"

#ifdef __SANITIZE_ADDRESS__
enum {
    SHRINK = 4
};
#else
enum {
    SHRINK = 1
};
#endif

static void fail_on_refusal(const char *description, const char *reason, void *context) {
    (void)context;
    ck_abort_msg("%s was refused: %s", description, reason);
}

static void pass_suite(const char *device, const char *threads, akd_selftest_args args) {
    struct test_daemon daemon = daemon_prepare();
    daemon.pid = daemon_spawn(&daemon, "--threads", threads, NULL);
    daemon_await(&daemon);
    akd_client *client = daemon_client(&daemon, device);
    int64_t passed;
    args.size = sizeof args;
    args.refused = fail_on_refusal;
    args.cases /= SHRINK;
    args.max_length /= SHRINK;
    assert_ok(akd_selftest(client, &args, &passed));
    ck_assert_int_ge(passed, args.only ? 1 : args.cases);
    ck_assert_int_eq(daemon_info(client).jobs_done == 0, strcmp(device, "local") == 0);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(local_matches_the_reference) {
    pass_suite("local", "1", (akd_selftest_args){.cases = 1000, .max_length = 1 << 18});
}

/* The first three have each instruction set and each count once. */
TEST_EACH(cpu_matches_the_reference_for_each_instruction_set_and_thread_count,
          is_thorough() ? 9 : 3) {
    const char *const threads[] = {"1", "2", "3"};
    use_isa(_i % 3);
    pass_suite("cpu", threads[(_i + _i / 3) % 3],
               (akd_selftest_args){.seed = (uint64_t)_i + 1, .cases = 840, .max_length = 1 << 18});
}

/* The pitfalls, stretched so far, take much longer than the random cases. */
TEST(cpu_matches_the_reference_on_long_rows) {
    pass_suite(
        "cpu", "3",
        (akd_selftest_args){
            .seed = 10, .cases = 224, .max_length = 1 << 21, .only = is_thorough() ? NULL : "[r"});
}

/* No sanitizer sees PoCL's kernels, and compiling them again would take minutes. These cases
 * are gpu-suite-pocl's, whose kernels are in the cache. */
#ifndef __SANITIZE_ADDRESS__
TEST(opencl_matches_the_reference) {
    pass_suite("opencl", "1",
               (akd_selftest_args){.cases = 500, .max_length = 4096, .only = " f32 "});
}
#endif
