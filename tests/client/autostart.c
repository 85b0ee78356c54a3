/* With no daemon named or running, the first job that needs one starts it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "fixtures.h"

/* The user's own socket goes into the test's folder. libakd would prefer a system daemon's. */
static akd_client *fresh_user(struct test_daemon *home) {
    skip_unless(access("/run/akd/akd.sock", F_OK) != 0, "a machine with no system daemon");
    *home = daemon_prepare();
    setenv("XDG_RUNTIME_DIR", home->folder, 1);
    unsetenv("AKD_SOCKET");
    unsetenv("AKD_AUTOSTART");
    akd_client *client;
    assert_ok(akd_connect(&(akd_options){.size = sizeof(akd_options), .device = "cpu"}, &client));
    return client;
}

static void stop_and_finish(akd_client *client, struct test_daemon *home) {
    assert_ok(akd_daemon_stop(client));
    akd_close(client);
    daemon_finish(home);
}

TEST(twenty_processes_that_start_at_once_get_one_daemon) {
    struct test_daemon home;
    akd_client *client = fresh_user(&home);
    pid_t children[20];
    for (size_t at = 0; at < COUNT_OF(children); at++)
        if ((children[at] = fork()) == 0)
            _exit(!sorts_rightly(client, 1000, at));
    for (size_t at = 0; at < COUNT_OF(children); at++)
        ck_assert_int_eq(exit_status_of(children[at]), 0);
    ck_assert_uint_eq(daemon_info(client).jobs_done, COUNT_OF(children));
    stop_and_finish(client, &home);
}

TEST(the_daemon_inherits_no_descriptor_directory_or_signal_state) {
    struct test_daemon home;
    akd_client *client = fresh_user(&home);
    int ends[2];
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGCHLD, SIG_IGN);
    ck_assert(sorts_rightly(client, 1000, 1));

    close(ends[1]);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 0);
    pid_t daemon = (pid_t)daemon_info(client).pid;
    char link[64], directory[64] = "";
    snprintf(link, sizeof link, "/proc/%d/cwd", daemon);
    ck_assert_int_eq(readlink(link, directory, sizeof directory - 1), 1);
    ck_assert_int_ne(getsid(daemon), getsid(0));
    kill(daemon, SIGTERM);
    wait_until(!is_running(daemon));
    akd_close(client);
    daemon_finish(&home);
}

TEST(a_client_starts_another_daemon_when_its_own_has_died) {
    struct test_daemon home;
    akd_client *client = fresh_user(&home);
    ck_assert(sorts_rightly(client, 1000, 1));
    pid_t first = (pid_t)daemon_info(client).pid;
    kill_and_await(first);
    ck_assert_msg(sorts_rightly(client, 1000, 2), "%s", akd_last_error());
    ck_assert_int_ne(daemon_info(client).pid, first);
    stop_and_finish(client, &home);
}

TEST(a_limited_daemon_is_replaced_at_a_freer_clients_first_job_and_not_before) {
    struct test_daemon home;
    akd_client *client = fresh_user(&home);
    pid_t child = fork();
    if (child == 0)
        _exit(setrlimit(RLIMIT_CPU, &(struct rlimit){100, 100}) || !sorts_rightly(client, 1000, 1));
    ck_assert_int_eq(exit_status_of(child), 0);
    akd_daemon_info limited = daemon_info(client);
    ck_assert_uint_eq(limited.jobs_done, 1);
    ck_assert_msg(sorts_rightly(client, 1000, 2), "%s", akd_last_error());
    ck_assert_int_ne(daemon_info(client).pid, limited.pid);
    ck_assert_uint_eq(daemon_info(client).jobs_done, 1);
    stop_and_finish(client, &home);
}

TEST(status_stop_and_AKD_AUTOSTART_0_start_nothing) {
    enum {
        COUNT = 1 << 20
    };
    struct test_daemon home;
    akd_client *client = fresh_user(&home);
    assert_fails(akd_daemon_stop(client), AKD_NO_DAEMON, "no akd is running");
    setenv("AKD_AUTOSTART", "0", 1);
    uint32_t *keys = shared_keys(client, COUNT);
    akd_sort_args args = sort_args(keys, COUNT, keys);
    assert_fails(akd_sort(client, &args), AKD_NO_DAEMON, "AKD_AUTOSTART=0");
    args.device = "auto";
    assert_ok(akd_sort(client, &args));
    ck_assert(is_counting(keys, COUNT));
    assert_fails(akd_daemon_status(client, &(akd_daemon_info){.size = sizeof(akd_daemon_info)}),
                 AKD_NO_DAEMON, "no akd is running");
    akd_close(client);
    daemon_finish(&home);
}

TEST(a_socket_directory_that_others_can_enter_is_refused) {
    struct test_daemon home;
    akd_client *client = fresh_user(&home);
    char directory[64];
    snprintf(directory, sizeof directory, "%s/akd", home.folder);
    ck_assert(mkdir(directory, 0) == 0 && chmod(directory, 0777) == 0);
    uint32_t keys[] = {2, 1};
    akd_sort_args args = sort_args(keys, 2, keys);
    /* That is the status on which `auto` carries on by itself. */
    assert_fails(akd_sort(client, &args), AKD_NO_DAEMON, "only user");
    akd_close(client);
    daemon_finish(&home);
}

TEST(a_named_socket_with_no_daemon_is_an_error) {
    struct test_daemon absent = daemon_prepare();
    akd_client *client = daemon_client(&absent, "cpu");
    ck_assert(!sorts_rightly(client, 1000, 1));
    assert_contains(akd_last_error(), absent.socket);
    akd_close(client);
    daemon_finish(&absent);
}

TEST(a_listener_whose_backlog_is_full_hangs_nobody) {
    struct test_daemon stopped = daemon_prepare();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", stopped.socket);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), waiting = socket(AF_UNIX, SOCK_STREAM, 0);
    ck_assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(listener, 0) == 0 &&
              connect(waiting, (struct sockaddr *)&address, sizeof address) == 0);
    akd_client *client = daemon_client(&stopped, "cpu");
    assert_fails(akd_daemon_stop(client), AKD_NO_DAEMON, "accepts no connection");
    akd_close(client);
    close(waiting);
    close(listener);
    daemon_finish(&stopped);
}
