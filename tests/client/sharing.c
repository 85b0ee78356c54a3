/* Shared memory, its pool, and where `auto` sends a job. */
#include <stdlib.h>
#include <unistd.h>

#include "fixtures.h"

TEST(a_slice_of_shared_memory_is_used_with_no_copy) {
    enum {
        COUNT = 1 << 20
    };
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    uint32_t *keys = shared_keys(client, 2 * COUNT + 1);
    fill_shuffled(keys + 1, COUNT, 1);
    akd_sort_args args = sort_args(keys + 1, COUNT, keys + 1 + COUNT);
    assert_ok(akd_sort(client, &args));
    ck_assert(is_counting(keys + 1 + COUNT, COUNT));
    ck_assert_uint_eq(daemon_info(client).buffers, RING_BUFFERS + 1);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(private_arrays_reuse_the_same_buffers) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    for (uint64_t round = 0; round < 5; round++)
        ck_assert(sorts_rightly(client, 1000000, round));
    ck_assert_uint_eq(daemon_info(client).buffers, RING_BUFFERS + 2);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(thousands_of_small_arrays_take_few_descriptors) {
    akd_client *client;
    assert_ok(akd_connect(NULL, &client));
    int before = count_descriptors(getpid());
    static uint32_t *arrays[5000];
    for (size_t at = 0; at < COUNT_OF(arrays); at++)
        *(arrays[at] = shared_keys(client, 10)) = (uint32_t)at;
    ck_assert_int_lt(count_descriptors(getpid()) - before, 100);
    for (size_t at = 0; at < COUNT_OF(arrays); at++)
        ck_assert_uint_eq(*arrays[at], at);
    akd_close(client);
    ck_assert_int_eq(count_descriptors(getpid()), before);
}

TEST(freed_memory_stays_with_the_job_that_uses_it) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    uint32_t *keys = shared_keys(client, 1000), sorted[1000];
    akd_sort_args args = sort_args(keys, 1000, sorted);
    akd_job *job;
    assert_ok(akd_submit_sort(client, &args, &job));
    akd_free(client, keys);
    ck_assert_ptr_ne(shared_keys(client, 1000), keys);
    assert_ok(akd_wait(job, AKD_FOREVER));
    ck_assert(is_counting(sorted, 1000));
    ck_assert_ptr_eq(shared_keys(client, 1000), keys);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(more_memory_than_the_machine_has_is_refused) {
    akd_client *client;
    void *memory;
    assert_ok(akd_connect(NULL, &client));
    assert_fails(akd_alloc(client, SIZE_MAX, &memory), AKD_NO_MEMORY, "more than this machine");
    akd_close(client);
}

TEST(auto_sends_nothing_to_a_daemon_that_has_no_gpu) {
    enum {
        COUNT = 1 << 23
    };
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *shared = shared_keys(client, COUNT), *private = calloc(COUNT, sizeof *private);
    akd_profile profile = {.size = sizeof profile};
    uint64_t sum;
    akd_sort_args small = sort_args(shared, 100, shared), large = sort_args(shared, COUNT, shared);
    akd_reduce_args one_pass = {
        .size = sizeof one_pass, .input = akd_vector(AKD_U32, private, COUNT), .output = &sum};
    small.profile = large.profile = one_pass.profile = &profile;
    assert_ok(akd_sort(client, &small));
    ck_assert_str_eq(profile.device, "local");
    assert_ok(akd_reduce(client, &one_pass));
    ck_assert_str_eq(profile.device, "local");
    assert_ok(akd_sort(client, &large));
    ck_assert_str_eq(profile.device, "local");
    large.input.data = large.output = private;
    for (int round = 0; round < 3; round++) {
        assert_ok(akd_sort(client, &large));
        ck_assert_str_eq(profile.device, "local");
    }
    ck_assert_uint_eq(daemon_info(client).jobs_done, 0);
    free(private);
    akd_close(client);
    daemon_finish(&daemon);
}
