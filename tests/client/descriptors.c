/* A program that closes libakd's descriptors, or limits the size of its files. */
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixtures.h"

enum {
    COUNT = 1 << 20,
    MOST_DESCRIPTORS = 64
};

/* Check's own descriptors are closed too, so a child reports by its exit status. */
#define REQUIRE(condition) \
    if (!(condition))      \
    _exit(__LINE__ % 255 + 1)

static void close_all(void) {
    for (int number = 3; number < 1024; number++)
        close(number);
}

static uint32_t *filled(akd_client *client, uint32_t value) {
    uint32_t *array;
    REQUIRE(akd_alloc(client, sizeof(uint32_t[COUNT]), (void **)&array) == AKD_OK);
    for (int at = 0; at < COUNT; at++)
        array[at] = value;
    return array;
}

static uint64_t sum_of(akd_client *client, const uint32_t *array) {
    uint64_t sum = 0;
    akd_reduce_args args = {
        .size = sizeof args, .input = akd_vector(AKD_U32, array, COUNT), .output = &sum};
    REQUIRE(akd_reduce(client, &args) == AKD_OK);
    return sum;
}

/* The array is from before the fork or after it, and the daemon has seen it or not. */
TEST_EACH(an_array_keeps_its_values_when_its_descriptor_goes_to_another, 4) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    uint32_t *ones = _i & 1 ? filled(client, 1) : NULL;
    pid_t child = fork();
    if (child == 0) {
        ones = ones ? ones : filled(client, 1);
        REQUIRE(!(_i & 2) || sum_of(client, ones) == COUNT);
        close_all();
        uint32_t *twos[8];
        for (size_t at = 0; at < COUNT_OF(twos); at++)
            twos[at] = filled(client, 2);
        REQUIRE(sum_of(client, ones) == COUNT && sum_of(client, twos[0]) == 2 * COUNT);
        akd_sort_args args = sort_args(twos[1], COUNT, ones);
        REQUIRE(akd_sort(client, &args) == AKD_OK && ones[0] == 2 && ones[COUNT - 1] == 2);
        _exit(0);
    }
    ck_assert_int_eq(exit_status_of(child), 0);
    akd_close(client);
    daemon_finish(&daemon);
}

/* Eventfds are the hardest to tell from libakd's own. */
TEST_EACH(descriptors_that_the_program_has_reused_are_never_touched, 3) {
    struct test_daemon daemon = daemon_start();
    pid_t child = fork();
    if (child == 0) {
        akd_client *client = daemon_client(&daemon, "cpu");
        int events;
        uint32_t *keys = shared_keys(client, 1000), *sorted = shared_keys(client, 1000);
        akd_sort_args args = sort_args(keys, 1000, sorted);
        akd_job *job;
        REQUIRE(akd_event_descriptor(client, &events) == AKD_OK && sorts_rightly(client, 10, 1));
        REQUIRE(akd_submit_sort(client, &args, &job) == AKD_OK);
        close_all();
        while (eventfd(7, EFD_NONBLOCK) < MOST_DESCRIPTORS)
            continue;
        if (_i == 1) {
            REQUIRE(akd_wait(job, AKD_FOREVER) == AKD_OK && is_counting(sorted, 1000));
            REQUIRE(akd_event_descriptor(client, &events) == AKD_OK && events > MOST_DESCRIPTORS);
            REQUIRE(sorts_rightly(client, 10, 2));
        }
        pid_t grandchild = _i == 2 ? fork() : 0;
        int status = 1;
        if (grandchild)
            _exit(waitpid(grandchild, &status, 0) != grandchild || status != 0);
        akd_close(client);
        for (int number = 3; number <= MOST_DESCRIPTORS; number++) {
            eventfd_t value;
            REQUIRE(eventfd_read(number, &value) == 0 && value == 7);
        }
        _exit(0);
    }
    ck_assert_int_eq(exit_status_of(child), 0);
    daemon_finish(&daemon);
}

TEST_EACH(a_limit_on_the_size_of_files_stops_only_what_needs_the_daemon, 2) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *resident = resident_keys(client, COUNT);
    pid_t child = fork();
    if (child == 0) {
        rlim_t bytes = _i ? 64 << 10 : 0;
        REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes}) == 0);
        uint32_t *sorted = filled(client, 3);
        akd_sort_args args = sort_args(resident, COUNT, sorted);
        REQUIRE(akd_sort(client, &args) == AKD_OK && is_counting(sorted, COUNT));
        REQUIRE(sorts_rightly(client, COUNT, 1));
        args = sort_args(sorted, COUNT, sorted);
        args.device = "cpu";
        REQUIRE(akd_sort(client, &args) == AKD_LIMIT && strstr(akd_last_error(), "ulimit -f"));
        args.input.shape[0] = 100;
        REQUIRE(akd_sort(client, &args) == (_i ? AKD_OK : AKD_LIMIT));
        _exit(0);
    }
    ck_assert_int_eq(exit_status_of(child), 0);
    akd_close(client);
    daemon_finish(&daemon);
}
