/* An akd of a test's own, in a folder of its own, and ways to look at it from outside. */
#ifndef AKD_TEST_DAEMON_H
#define AKD_TEST_DAEMON_H

#include <akd.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "test.h"

#define assert_ok(call) ck_assert_msg((call) == AKD_OK, "%s: %s", #call, akd_last_error())

#define assert_fails(call, status, words)                                                     \
    do {                                                                                      \
        akd_status outcome = (call);                                                          \
        ck_assert_msg(outcome == (status), "%s gave %s: %s", #call, akd_status_name(outcome), \
                      akd_last_error());                                                      \
        assert_contains(akd_last_error(), words);                                             \
    } while (0)

/* The test's own timeout ends a wait for something that never happens. */
#define wait_until(condition) \
    while (!(condition))      \
    pause_briefly()

/* A client that has sent a job holds this many more than its arrays need. */
enum {
    RING_BUFFERS = 1
};

void pause_briefly(void);

struct test_daemon {
    pid_t pid;
    const char *program; /* akd, unless the test names a build of its own */
    char folder[32], socket[64], configuration[64];
};

/* Makes the folder, and starts nothing. */
struct test_daemon daemon_prepare(void);
/* Starts akd with the flags, which end in NULL, and returns at once. */
pid_t daemon_spawn(const struct test_daemon *daemon, ...);
void daemon_await(const struct test_daemon *daemon);
/* All three, with two threads. */
struct test_daemon daemon_start(void);
/* The same, with the text of a configuration file. */
struct test_daemon daemon_start_with(const char *configuration);
/* Writes that file, and gives its path. */
const char *daemon_configure(struct test_daemon *daemon, const char *text);
void daemon_restart(struct test_daemon *daemon);
void daemon_kill(struct test_daemon *daemon);
/* With the socket. False if there is none, or the daemon fills it again meanwhile. */
bool daemon_remove_folder(const struct test_daemon *daemon);
/* Asserts that it stops cleanly, if it is running, and removes the folder. */
void daemon_finish(struct test_daemon *daemon);

akd_client *daemon_client(const struct test_daemon *daemon, const char *device);
akd_daemon_info daemon_info(akd_client *client);
/* Returns once it has taken so many jobs in all. */
void await_jobs(akd_client *client, uint64_t count);
/* Its GPU worker, or 0. */
pid_t daemon_worker(const struct test_daemon *daemon);
int daemon_worker_count(const struct test_daemon *daemon);

int exit_status_of(pid_t child);
/* Leaves out the one that `sim` holds for each kernel that it has loaded. */
int count_descriptors(pid_t process);
/* The daemon's, once `client` is its only one and nothing is half done. Compare a later count with
 * this in a wait_until, since akd closes descriptors off its loop. */
int descriptors_at_rest(akd_client *client);
/* Sets the soft limit, and gives the one before. */
rlim_t limit_descriptors(pid_t process, rlim_t count);
/* False for a zombie too. */
bool is_running(pid_t process);
bool is_stopped(pid_t process);
/* These return once the process has stopped, and once it has died. */
void freeze(pid_t process);
void kill_and_await(pid_t process);

#endif
