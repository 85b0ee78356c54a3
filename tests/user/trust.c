/* A user's code runs as that user, or not at all. */
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rig.h"
#include "socket_path.h"

enum {
    STRANGER = 60001,
    MEMBERS = 60000
};

TEST(a_daemon_refuses_another_users_code) {
    skip_unless(geteuid() == 0, "root");
    struct test_daemon daemon = daemon_start_with("group = 60000");
    ck_assert(chmod(daemon.folder, 0711) == 0 && setegid(MEMBERS) == 0 && seteuid(STRANGER) == 0);
    akd_client *client = daemon_client(&daemon, "cpu");
    ck_assert(sorts_rightly(client, 1000, 1));
    assert_fails(run_test_launch(client, BEHAVE, &(struct report){0}), AKD_PERMISSION,
                 "will not run user 60001's own code");
    ck_assert(seteuid(0) == 0 && setegid(0) == 0);
    akd_close(client);
    daemon_finish(&daemon);
}

/* Gives this process an empty /run that no other sees, for a system daemon of the test's own. */
static bool hide_run(void) {
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", "/run", "tmpfs", 0, NULL) == 0 && mkdir("/run/akd", 0755) == 0;
}

TEST(code_goes_to_the_users_own_daemon_where_there_is_a_system_one) {
    skip_unless(hide_run(), "root, with namespaces");
    struct test_daemon system = daemon_prepare(), own = daemon_prepare();
    setenv("XDG_RUNTIME_DIR", own.folder, 1);
    setenv("AKD_AUTOSTART", "0", 1);
    unsetenv("AKD_SOCKET");
    struct sockaddr_un address;
    ck_assert_int_eq(socket_address_of_user(&address, &(struct failure){0}), AKD_OK);
    snprintf(own.socket, sizeof own.socket, "%.63s", address.sun_path);
    snprintf(system.socket, sizeof system.socket, SYSTEM_SOCKET_PATH);
    daemon_restart(&system);
    daemon_restart(&own);

    akd_client *client, *watcher = daemon_client(&own, NULL);
    assert_ok(akd_connect(NULL, &client));
    struct report *report;
    assert_ok(akd_share(client, "cpu", NULL, sizeof *report, (void **)&report));
    int events;
    assert_ok(akd_event_descriptor(client, &events));
    akd_job *job;
    assert_ok(akd_submit_launch(client, test_launch_args(&(struct test_launch){0}, BEHAVE, report),
                                &job));
    akd_status status;
    do
        ck_assert_int_eq(poll(&(struct pollfd){events, POLLIN, 0}, 1, -1), 1);
    while ((status = akd_wait(job, 0)) == AKD_PENDING);
    ck_assert(status == AKD_OK && report->count == 1);
    ck_assert_int_eq(daemon_info(client).pid, system.pid);
    ck_assert_uint_eq(daemon_info(client).jobs_done, 0);
    ck_assert_uint_eq(daemon_info(watcher).jobs_done, 1);
    akd_close(watcher);
    akd_close(client);
    daemon_finish(&system);
    daemon_finish(&own);
}
