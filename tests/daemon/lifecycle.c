/* Starting, stopping, and what a client leaves behind. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "raw_client.h"

TEST(sigterm_finishes_running_jobs_and_leaves_no_file) {
    enum {
        COUNT = 1 << 21
    };
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    uint32_t *keys = shared_keys(client, COUNT);
    akd_sort_args args = sort_args(keys, COUNT, keys);
    akd_job *job;
    assert_ok(akd_submit_sort(client, &args, &job));
    await_jobs(client, 1);
    kill(daemon.pid, SIGTERM);
    ck_assert_int_eq(exit_status_of(daemon.pid), 0);
    assert_ok(akd_wait(job, AKD_FOREVER));
    ck_assert(is_counting(keys, COUNT));
    ck_assert_int_eq(rmdir(daemon.folder), 0);
    akd_close(client);
}

TEST(a_job_that_outlasts_a_stop_goes_to_the_next_daemon) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    akd_job *job = submit_endless(client);
    await_jobs(client, 1);
    kill(daemon.pid, SIGTERM);
    kill(daemon.pid, SIGINT);
    ck_assert_int_eq(exit_status_of(daemon.pid), 0);
    daemon_restart(&daemon);
    do
        ck_assert_int_eq(akd_wait(job, 0.001), AKD_PENDING);
    while (daemon_info(client).jobs_active == 0);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(stop_returns_once_the_daemon_has_gone) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    assert_ok(akd_daemon_stop(client));
    ck_assert_int_ne(access(daemon.socket, F_OK), 0);
    ck_assert_int_eq(exit_status_of(daemon.pid), 0);
    ck_assert_int_eq(rmdir(daemon.folder), 0);
    akd_close(client);
}

TEST(a_stale_socket_is_replaced_and_a_live_one_is_not) {
    struct test_daemon daemon = daemon_start();
    daemon_kill(&daemon);
    ck_assert_int_eq(access(daemon.socket, F_OK), 0);
    daemon_restart(&daemon);
    ck_assert_int_eq(exit_status_of(daemon_spawn(&daemon, NULL)), 1);
    akd_client *client = daemon_client(&daemon, NULL);
    ck_assert_int_eq(daemon_info(client).pid, daemon.pid);
    struct stat status;
    ck_assert(stat(daemon.socket, &status) == 0 && (status.st_mode & 0777) == 0600);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_daemon_whose_socket_is_removed_listens_again) {
    struct test_daemon daemon = daemon_start();
    ck_assert_int_eq(unlink(daemon.socket), 0);
    daemon_await(&daemon);
    ck_assert_int_eq(exit_status_of(daemon_spawn(&daemon, NULL)), 1);
    daemon_finish(&daemon);
}

TEST(a_daemon_that_was_started_by_hand_is_not_taken_over) {
    struct test_daemon daemon = daemon_start();
    struct raw_client raw;
    raw_connect(&raw, &daemon);
    Akd__Question question = QUESTION_OF_KIND(HAND_OVER);
    raw_send(&raw, question_request(&question), STDIN_FILENO);
    assert_reply(&raw, raw_reply(&raw), AKD_PERMISSION, "only a daemon that libakd started");
    channel_close(&raw.channel);
    daemon_await(&daemon);
    daemon_finish(&daemon);
}

TEST(a_file_at_the_sockets_path_is_left_alone) {
    struct test_daemon daemon = daemon_prepare();
    close(creat(daemon.socket, 0600));
    ck_assert_int_eq(exit_status_of(daemon_spawn(&daemon, NULL)), 1);
    struct stat status;
    ck_assert(stat(daemon.socket, &status) == 0 && S_ISREG(status.st_mode));
    daemon_finish(&daemon);
}

TEST(a_wrong_flag_is_wrong_usage) {
    struct test_daemon daemon = daemon_prepare();
    ck_assert_int_eq(exit_status_of(daemon_spawn(&daemon, "--frobnicate", NULL)), 2);
    ck_assert_int_eq(exit_status_of(daemon_spawn(&daemon, "--threads", "0", NULL)), 2);
    ck_assert_int_eq(exit_status_of(daemon_spawn(&daemon, "--threads", "2x", NULL)), 2);
    ck_assert_int_eq(exit_status_of(daemon_spawn(&daemon, "stray", NULL)), 2);
    daemon_finish(&daemon);
}

/* False if the daemon's time ran out before the client could reach it. */
static bool reach_in_time(struct test_daemon *daemon, akd_client *client, int idle_ms) {
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%de-3", idle_ms);
    daemon->pid = daemon_spawn(daemon, "--idle-exit", seconds, NULL);
    akd_daemon_info info = {.size = sizeof info};
    wait_until(akd_daemon_status(client, &info) == AKD_OK || !is_running(daemon->pid));
    ck_assert(info.pid || exit_status_of(daemon->pid) == 0);
    return info.pid;
}

TEST(an_idle_daemon_exits_but_not_under_a_client) {
    struct test_daemon daemon = daemon_prepare();
    akd_client *client = daemon_client(&daemon, "cpu");
    int idle_ms = 100;
    while (!reach_in_time(&daemon, client, idle_ms))
        idle_ms *= 2;
    poll(NULL, 0, 3 * idle_ms);
    ck_assert_int_eq(daemon_info(client).pid, daemon.pid);
    akd_close(client);
    ck_assert_int_eq(exit_status_of(daemon.pid), 0);
    ck_assert_int_eq(rmdir(daemon.folder), 0);
}

TEST(all_that_a_killed_client_held_is_freed) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    int descriptors = descriptors_at_rest(client);
    pid_t child = fork();
    if (child == 0) {
        for (int job = 0; job < 10; job++)
            submit_endless(client);
        pause();
    }
    wait_until(daemon_info(client).jobs_active == 10);
    ck_assert_uint_gt(daemon_info(client).buffer_bytes, 0);
    kill(child, SIGKILL);
    exit_status_of(child);
    wait_until(daemon_info(client).clients == 1 && daemon_info(client).buffers == 0);
    akd_daemon_info info = daemon_info(client);
    ck_assert(info.jobs_active == 0 && info.buffer_bytes == 0);
    wait_until(count_descriptors(daemon.pid) <= descriptors);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(fifty_processes_are_served_at_once) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    pid_t children[50];
    for (size_t at = 0; at < COUNT_OF(children); at++)
        if ((children[at] = fork()) == 0)
            _exit(!sorts_rightly(client, 100, at) || !sorts_rightly(client, 300000, at));
    for (size_t at = 0; at < COUNT_OF(children); at++)
        ck_assert_int_eq(exit_status_of(children[at]), 0);
    ck_assert_uint_eq(daemon_info(client).jobs_done, 2 * COUNT_OF(children));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_daemon_with_no_descriptor_left_says_so_and_recovers) {
    struct test_daemon daemon = daemon_start();
    akd_client *first = daemon_client(&daemon, "cpu"), *late = daemon_client(&daemon, "cpu");
    limit_descriptors(daemon.pid, (rlim_t)descriptors_at_rest(first) + 10);
    struct raw_client crowd[64];
    for (size_t at = 0; at < COUNT_OF(crowd); at++)
        raw_connect(&crowd[at], &daemon);
    assert_fails(akd_daemon_status(late, &(akd_daemon_info){.size = sizeof(akd_daemon_info)}),
                 AKD_LIMIT, "cannot take another connection");
    for (size_t at = 0; at < COUNT_OF(crowd); at++)
        channel_close(&crowd[at].channel);
    wait_until(daemon_info(first).clients == 1);
    ck_assert(sorts_rightly(late, 1000, 1));
    akd_close(first);
    akd_close(late);
    daemon_finish(&daemon);
}
