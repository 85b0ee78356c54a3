/* Resident and named arrays. `sim` has device memory of its own, as a real card does. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixtures.h"

enum {
    COUNT = 1000
};

static akd_status first_of(akd_client *client, const uint32_t *keys, const char *device,
                           uint32_t *first) {
    akd_sort_args args = sort_args(keys, 1, first);
    args.device = device;
    return akd_sort(client, &args);
}

static akd_status sort_in_place(akd_client *client, uint32_t *keys, const char *device) {
    akd_sort_args args = sort_args(keys, COUNT, keys);
    args.device = device;
    return akd_sort(client, &args);
}

TEST(a_chain_of_jobs_stays_on_the_device_until_it_is_fetched) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *keys = resident_keys(client, COUNT), first = 1;
    void *sorted;
    assert_ok(akd_share(client, "SIM:0", NULL, sizeof(uint32_t[COUNT]), &sorted));
    akd_profile profile = {.size = sizeof profile};
    akd_sort_args args = sort_args(keys, COUNT, sorted);
    args.profile = &profile;
    assert_ok(akd_sort(client, &args));
    ck_assert_str_eq(profile.device, "sim:0");
    assert_contains(profile.reason, "resident");
    ck_assert(profile.kernel_count > 0 && profile.kernels[0].launches > 0);

    assert_ok(first_of(client, (uint32_t *)sorted + 7, NULL, &first));
    ck_assert(first == 7 && ((uint32_t *)sorted)[7] == 0);
    assert_ok(akd_fetch(client, sorted));
    ck_assert(is_counting(sorted, COUNT) && !is_counting(keys, COUNT));
    akd_close(client);
    daemon_finish(&daemon);
}

/* The host's copy of the count is stale, and must not size what is copied, in place or not. */
TEST_EACH(runs_arrive_whole_while_their_count_stays_on_the_device, 2) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "sim");
    void *shared, *count;
    assert_ok(akd_share(client, NULL, NULL, sizeof(uint32_t[COUNT]), &shared));
    assert_ok(akd_share(client, "sim", NULL, sizeof(int64_t), &count));
    uint32_t *input = shared, apart[COUNT] = {0}, *keys = _i ? input : apart;
    int64_t offsets[COUNT + 1] = {0};
    for (uint32_t at = 0; at < COUNT; at++)
        input[at] = at / 2;
    akd_runs_args args = {.size = sizeof args,
                          .input = sort_args(input, COUNT, NULL).input,
                          .capacity = COUNT,
                          .keys = keys,
                          .offsets = offsets,
                          .count = count,
                          .unpadded = true};
    assert_ok(akd_runs(client, &args));
    ck_assert(is_counting(keys, COUNT / 2));
    ck_assert_int_eq(offsets[COUNT / 2], COUNT);
    assert_ok(akd_fetch(client, count));
    ck_assert_int_eq(*(int64_t *)count, COUNT / 2);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST_EACH(every_device_sees_what_another_wrote, 6) {
    const char *const devices[] = {"sim", "cpu", "local"};
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *keys = resident_keys(client, COUNT), first;
    assert_ok(first_of(client, keys + 5, "sim", &first));
    ck_assert_uint_ne(first, 5);
    assert_ok(sort_in_place(client, keys, devices[_i % 3]));
    assert_ok(first_of(client, keys + 5, devices[(_i + 1 + _i / 3) % 3], &first));
    ck_assert_uint_eq(first, 5);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_dead_worker_loses_only_what_the_host_has_no_copy_of) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *fetched = resident_keys(client, COUNT), *lost = resident_keys(client, COUNT), first;
    assert_ok(sort_in_place(client, fetched, NULL));
    assert_ok(sort_in_place(client, lost, NULL));
    assert_ok(akd_fetch(client, fetched));
    kill_and_await(daemon_worker(&daemon));
    assert_fails(first_of(client, lost, NULL, &first), AKD_DATA_LOST, "resident array");
    assert_fails(akd_fetch(client, lost), AKD_DATA_LOST, "resident array");
    assert_ok(first_of(client, fetched + 9, NULL, &first));
    ck_assert_uint_eq(first, 9);
    akd_close(client);
    daemon_finish(&daemon);
}

/* The results have been waited for, or their job is only waited for after the restart. */
TEST_EACH(a_clean_stop_keeps_unfetched_results, 4) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto"), *stopper = daemon_client(&daemon, NULL);
    uint32_t *read = resident_keys(client, COUNT), *used = resident_keys(client, COUNT), first;
    assert_ok(sort_in_place(client, read, NULL));
    akd_sort_args args = sort_args(used, COUNT, used);
    akd_job *job;
    uint64_t done = daemon_info(stopper).jobs_done;
    assert_ok(akd_submit_sort(client, &args, &job));
    wait_until(daemon_info(stopper).jobs_done > done);
    if (_i & 1)
        assert_ok(akd_wait(job, AKD_FOREVER));
    if (_i & 2)
        assert_ok(akd_daemon_stop(stopper));
    else
        kill(daemon.pid, SIGTERM);
    ck_assert_int_eq(exit_status_of(daemon.pid), 0);

    assert_ok(akd_fetch(client, read));
    ck_assert(is_counting(read, COUNT));
    daemon_restart(&daemon);
    if (!(_i & 1))
        assert_ok(akd_wait(job, AKD_FOREVER));
    assert_ok(first_of(client, used + 9, "sim", &first));
    ck_assert_uint_eq(first, 9);
    akd_close(stopper);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST_EACH(an_array_that_was_lost_is_good_again_once_it_is_overwritten_whole, 3) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *lost = resident_keys(client, COUNT), *keys = shared_keys(client, COUNT), first;
    assert_ok(sort_in_place(client, lost, NULL));
    kill_and_await(daemon_worker(&daemon));
    akd_sort_args args = sort_args(keys, COUNT - 1, lost);
    args.device = (const char *[]){"sim", "cpu", "local"}[_i];
    assert_fails(akd_sort(client, &args), AKD_DATA_LOST, "resident array");
    assert_fails(sort_in_place(client, lost, args.device), AKD_DATA_LOST, "resident array");
    args.input.shape[0] = COUNT;
    assert_ok(akd_sort(client, &args));
    assert_ok(first_of(client, lost + 9, NULL, &first));
    assert_ok(akd_fetch(client, lost));
    ck_assert(first == 9 && is_counting(lost, COUNT));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST_EACH(a_child_and_its_parent_have_one_answer_or_an_error, 4) {
    bool child_fetches = _i != 3;
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *keys = resident_keys(client, COUNT), first;
    assert_ok(first_of(client, keys + 5, NULL, &first));
    ck_assert_uint_ne(first, 5);
    pid_t child = fork();
    if (child == 0)
        _exit(sort_in_place(client, keys, (const char *[]){"sim", "cpu", "local", "sim"}[_i]) ||
              (child_fetches && akd_fetch(client, keys)));
    ck_assert_int_eq(exit_status_of(child), 0);
    if (child_fetches) {
        assert_ok(akd_fetch(client, keys));
        assert_ok(first_of(client, keys + 5, NULL, &first));
        ck_assert(first == 5 && is_counting(keys, COUNT));
    } else {
        assert_fails(akd_fetch(client, keys), AKD_DATA_LOST, "has not fetched it");
        assert_fails(first_of(client, keys, NULL, &first), AKD_DATA_LOST, "has not fetched it");
    }
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(under_pressure_what_the_host_has_gives_way_and_is_loaded_again) {
    enum {
        LARGE = 1 << 19
    };
    struct test_daemon daemon = daemon_start_with("device_memory = 7M");
    akd_client *client = daemon_client(&daemon, "sim");
    uint32_t *arrays[6], first;
    for (size_t at = 0; at < COUNT_OF(arrays); at++)
        arrays[at] = resident_keys(client, LARGE);
    assert_ok(first_of(client, arrays[1] + 1, NULL, arrays[0]));
    for (size_t at = 1; at < 2 * COUNT_OF(arrays); at++) {
        assert_ok(first_of(client, arrays[1 + at % 5] + at, NULL, &first));
        ck_assert_uint_eq(first, arrays[1][at]);
    }
    /* Two more that only the device has leave no room for a fourth. */
    assert_ok(first_of(client, arrays[1], NULL, arrays[1] + 1));
    assert_ok(first_of(client, arrays[2], NULL, arrays[2] + 1));
    assert_fails(first_of(client, arrays[3], NULL, &first), AKD_NO_MEMORY, "device's memory");
    assert_ok(akd_fetch(client, arrays[0]));
    ck_assert_uint_eq(arrays[0][0], arrays[3][1]);
    assert_ok(first_of(client, arrays[3], NULL, &first));
    akd_close(client);
    daemon_finish(&daemon);
}

static akd_put_args put_args(const char *name, const uint32_t *keys, int64_t count) {
    return (akd_put_args){
        .size = sizeof(akd_put_args), .name = name, .input = akd_vector(AKD_U32, keys, count)};
}

static const uint32_t *get_keys(akd_client *client, const char *name) {
    akd_named_array found = {.size = sizeof found};
    return akd_get(client, name, &found) == AKD_OK ? found.array.data : NULL;
}

TEST(a_name_is_replaced_whole_and_holders_keep_what_they_have) {
    struct test_daemon daemon = daemon_start();
    akd_client *writer = daemon_client(&daemon, "cpu"), *reader = daemon_client(&daemon, "cpu");
    uint32_t numbers[] = {1, 2, 3}, first;
    akd_put_args args = put_args("a", numbers, 1);
    assert_ok(akd_put(writer, &args));
    const uint32_t *old = get_keys(reader, "a");
    args = put_args("a", numbers + 1, 1);
    assert_ok(akd_put(writer, &args));
    args = put_args("a", numbers + 2, 1);
    args.if_absent = true;
    assert_ok(akd_put(writer, &args));
    akd_close(writer);
    ck_assert_uint_eq(*get_keys(reader, "a"), 2);
    assert_ok(akd_drop(reader, "a"));
    assert_fails(akd_drop(reader, "a"), AKD_NOT_FOUND, "no array named \"a\"");
    assert_ok(first_of(reader, old, NULL, &first));
    ck_assert_uint_eq(first, 1);
    assert_fails(first_of(reader, numbers, "local", (uint32_t *)old), AKD_BAD_ARGUMENT,
                 "read-only");
    akd_close(reader);
    daemon_finish(&daemon);
}

TEST(if_absent_reads_nothing_when_the_name_exists_and_says_so) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    bool stored = false;
    akd_put_args args = put_args("a", &(uint32_t){7}, 1);
    args.if_absent = true;
    args.stored = &stored;
    assert_ok(akd_put(client, &args));
    ck_assert(stored);
    args.input.data = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ok(akd_put(client, &args));
    ck_assert(!stored && *get_keys(client, "a") == 7);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(of_processes_that_race_for_a_name_one_is_told_that_it_stored) {
    static uint32_t keys[1 << 20];
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    pid_t children[4];
    for (uint32_t at = 0; at < COUNT_OF(children); at++) {
        bool stored = false;
        akd_put_args args = put_args("a", keys, COUNT_OF(keys));
        args.if_absent = true;
        args.stored = &stored;
        keys[0] = at;
        if ((children[at] = fork()) == 0)
            _exit(akd_put(client, &args) == AKD_OK ? stored : 2);
    }
    int winners = 0;
    for (uint32_t at = 0; at < COUNT_OF(children); at++) {
        int stored = exit_status_of(children[at]);
        ck_assert_int_eq(stored, *get_keys(client, "a") == at);
        winners += stored;
    }
    ck_assert_int_eq(winners, 1);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(many_gets_of_one_array_take_one_descriptor_until_the_last_is_freed) {
    enum {
        GETS = 2000
    };
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    akd_put_args args = put_args("a", &(uint32_t){7}, 1);
    assert_ok(akd_put(client, &args));
    int descriptors = count_descriptors(getpid());
    const uint32_t *keys = get_keys(client, "a");
    for (int get = 1; get < GETS; get++)
        ck_assert_ptr_eq(get_keys(client, "a"), keys);
    ck_assert_int_eq(count_descriptors(getpid()), descriptors + 1);
    /* A child has all its parent's gets to free. */
    pid_t child = fork();
    for (int get = 1; get < GETS; get++)
        akd_free(client, keys);
    if (child == 0)
        _exit(*keys != 7);
    ck_assert(*keys == 7 && exit_status_of(child) == 0);
    akd_free(client, keys);
    ck_assert_int_eq(count_descriptors(getpid()), descriptors);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(eight_processes_use_one_copy_of_a_table) {
    enum {
        TABLE = 1 << 22
    };
    /* Two copies would fit in neither. */
    struct test_daemon daemon =
        daemon_start_with("device_memory = 24M\n[users]\nshared_memory = 24M");
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *keys = shared_keys(client, TABLE);
    akd_put_args args = put_args("table", keys, TABLE);
    args.device = "sim";
    assert_ok(akd_put(client, &args));
    pid_t children[8];
    for (size_t at = 0; at < COUNT_OF(children); at++) {
        if ((children[at] = fork()) != 0)
            continue;
        const uint32_t *table = get_keys(client, "table");
        uint32_t first;
        if (!table || first_of(client, table + at, "sim", &first) != AKD_OK || first != keys[at])
            _exit(1);
        raise(SIGSTOP);
        _exit(0);
    }
    for (size_t at = 0; at < COUNT_OF(children); at++)
        wait_until(is_stopped(children[at]) || !is_running(children[at]));
    for (size_t at = 0; at < COUNT_OF(children); at++) {
        kill(children[at], SIGCONT);
        ck_assert_int_eq(exit_status_of(children[at]), 0);
    }
    akd_close(client);
    daemon_finish(&daemon);
}
