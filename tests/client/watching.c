/* An event loop that learns which jobs have ended. */
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "fixtures.h"

enum {
    COUNT = 5000
};

static const char *const devices[] = {"cpu", "local"};

struct sorting {
    uint32_t keys[COUNT];
    int times_ended;
};

static akd_job *submit_watched(akd_client *client, struct sorting *sorting) {
    fill_shuffled(sorting->keys, COUNT, 1);
    akd_sort_args args = sort_args(sorting->keys, COUNT, sorting->keys);
    akd_job *job;
    assert_ok(akd_submit_sort(client, &args, &job));
    assert_ok(akd_watch(job, sorting));
    return job;
}

/* As an edge-triggered loop may: it sleeps whenever there is no job. */
static akd_job *await_next(akd_client *client, void **context) {
    struct pollfd events = {.events = POLLIN};
    assert_ok(akd_event_descriptor(client, &events.fd));
    akd_job *job;
    while (!(job = akd_next_ended(client, context)))
        poll(&events, 1, -1);
    return job;
}

static void finish_next_sort(akd_client *client) {
    void *context;
    assert_ok(akd_wait(await_next(client, &context), 0));
    struct sorting *sorting = context;
    ck_assert(is_counting(sorting->keys, COUNT) && ++sorting->times_ended == 1);
}

TEST_EACH(each_watched_job_is_given_once_with_its_pointer, COUNT_OF(devices)) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, devices[_i]);
    ck_assert_int_eq(akd_set_threads(client, 3), AKD_OK);
    akd_job *endless = submit_endless(client);
    assert_ok(akd_watch(endless, NULL));
    static struct sorting sortings[200];
    for (size_t at = 0; at < COUNT_OF(sortings); at++)
        submit_watched(client, &sortings[at]);
    for (size_t at = 0; at < COUNT_OF(sortings); at++)
        finish_next_sort(client);
    void *context = sortings;
    ck_assert(!akd_next_ended(client, &context) && !context);
    assert_fails(akd_cancel(endless), AKD_CANCELLED, "cancelled");
    ck_assert_ptr_null(akd_next_ended(client, NULL));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST_EACH(a_job_that_is_unwatched_or_freed_is_not_given, COUNT_OF(devices)) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, devices[_i]);
    static struct sorting freed;
    uint32_t key = 0;
    akd_sort_args args = sort_args(&key, 1, &key);
    akd_job *late;
    assert_ok(akd_submit_sort(client, &args, &late));
    assert_ok(akd_wait(submit_watched(client, &freed), AKD_FOREVER));
    ck_assert_ptr_null(akd_next_ended(client, NULL));
    assert_ok(akd_watch(late, &key));
    void *context;
    ck_assert(await_next(client, &context) == late && context == &key);
    ck_assert_ptr_null(akd_next_ended(client, NULL));
    assert_ok(akd_wait(late, 0));
    assert_fails(akd_watch(NULL, NULL), AKD_BAD_ARGUMENT, "`job` is NULL");
    ck_assert_ptr_null(akd_next_ended(NULL, NULL));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_watched_job_outlives_its_daemon_and_a_wait_that_gives_up) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    static struct sorting first, second;
    submit_watched(client, &first);
    finish_next_sort(client);
    freeze(daemon.pid);
    ck_assert_int_eq(akd_wait(submit_watched(client, &second), 0), AKD_PENDING);
    daemon_kill(&daemon);
    daemon_restart(&daemon);
    finish_next_sort(client);
    ck_assert_int_eq(second.times_ended, 1);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_watched_job_times_out_though_the_daemon_is_stopped) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    akd_reduce_args args = endless_args();
    args.timeout = 0.01;
    assert_fails(akd_reduce(client, &args), AKD_TIMED_OUT, "timeout");
    freeze(daemon.pid);
    args.timeout = 0.2;
    akd_job *job;
    akd_status status = akd_submit_reduce(client, &args, &job);
    if (status == AKD_OK && akd_watch(job, NULL) == AKD_OK)
        status = akd_wait(await_next(client, NULL), 0);
    ck_assert_int_eq(status, AKD_TIMED_OUT);
    kill(daemon.pid, SIGCONT);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST_EACH(a_child_of_fork_is_given_its_parents_jobs_as_cancelled, COUNT_OF(devices)) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, devices[_i]);
    ck_assert_int_eq(akd_set_threads(client, 2), AKD_OK);
    akd_job *job = submit_endless(client);
    assert_ok(akd_watch(job, NULL));
    pid_t child = fork();
    if (child == 0)
        _exit(akd_next_ended(client, NULL) != job || akd_wait(job, 0) != AKD_CANCELLED);
    ck_assert_int_eq(exit_status_of(child), 0);
    ck_assert_ptr_null(akd_next_ended(client, NULL));
    akd_close(client);
    daemon_finish(&daemon);
}
