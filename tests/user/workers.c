/* Code that crashes or never ends costs its own job only. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "rig.h"

static struct report *shared_report(akd_client *client) {
    void *memory;
    assert_ok(akd_share(client, "cpu", NULL, sizeof(struct report), &memory));
    return memory;
}

static void finish(akd_client *client, struct test_daemon *daemon) {
    akd_close(client);
    daemon_finish(daemon);
}

static int count_modules(pid_t worker) {
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/maps", worker);
    FILE *maps = fopen(path, "re");
    ck_assert_ptr_nonnull(maps);
    int count = 0;
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "r-xp") && strstr(line, "memfd:akd-sim");
    fclose(maps);
    return count;
}

TEST(code_is_loaded_once_into_a_warm_worker_and_never_into_akd) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL), *other = daemon_client(&daemon, NULL);
    pid_t worker = worker_of(client);
    ck_assert_int_eq(worker_of(client), worker);
    ck_assert_int_eq(worker_of(other), worker);
    ck_assert_int_eq(count_modules(worker), 1);
    ck_assert_int_eq(count_modules(daemon.pid), 0);
    akd_close(other);
    finish(client, &daemon);
    ck_assert(!is_running(worker));
}

TEST_EACH(a_failure_ends_its_job_and_leaves_its_arrays_as_they_were, 2) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    pid_t worker = worker_of(client);
    struct report *report = shared_report(client);
    struct test_launch bad, good;
    struct report beside = {0};
    akd_job *jobs[2];
    assert_ok(akd_submit_launch(client, test_launch_args(&bad, _i ? SKIP_BARRIER : CRASH, report),
                                &jobs[0]));
    assert_ok(akd_submit_launch(client, test_launch_args(&good, BEHAVE, &beside), &jobs[1]));
    assert_fails(akd_wait(jobs[0], AKD_FOREVER), AKD_KERNEL_FAILED,
                 _i ? "only some threads of block 0" : "failed on cpu: its worker ended");
    ck_assert(report->count == 0 && !is_running(worker));
    assert_ok(akd_wait(jobs[1], AKD_FOREVER));
    ck_assert_int_eq(beside.count, 1);
    ck_assert(sorts_rightly(client, 1000, 1));
    finish(client, &daemon);
}

TEST(a_timeout_kills_the_worker) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    pid_t worker = worker_of(client);
    struct report *report = shared_report(client);
    struct test_launch launch;
    test_launch_args(&launch, SPIN, report);
    /* On a busy machine, the timeout may come before the kernel has begun. */
    for (launch.args.timeout = 0.05; is_running(worker); launch.args.timeout *= 2)
        assert_fails(akd_launch(client, &launch.args), AKD_TIMED_OUT, "timeout");
    ck_assert_int_eq(report->count, 0);
    ck_assert_int_ne(worker_of(client), worker);
    finish(client, &daemon);
}

/* Until then, a worker would heed a cancel. Nothing else here takes it so much CPU time. */
static void await_spinning(pid_t worker) {
    clockid_t clock;
    struct timespec start, now;
    ck_assert(clock_getcpuclockid(worker, &clock) == 0 && clock_gettime(clock, &start) == 0);
    wait_until(clock_gettime(clock, &now) != 0 ||
               (now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 > 100);
}

TEST(other_jobs_pass_one_that_never_ends_until_a_cancel_kills_it) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    pid_t first = worker_of(client);
    struct test_launch launch;
    akd_job *endless, *queued;
    assert_ok(akd_submit_launch(client, test_launch_args(&launch, SPIN, shared_report(client)),
                                &endless));
    await_spinning(first);
    assert_ok(akd_submit_launch(client, &launch.args, &queued));
    ck_assert_int_eq(akd_cancel(queued), AKD_CANCELLED);
    ck_assert_int_ne(worker_of(client), first);
    ck_assert_int_eq(akd_wait(endless, 0), AKD_PENDING);
    ck_assert_int_eq(akd_cancel(endless), AKD_CANCELLED);
    ck_assert(!is_running(first));
    finish(client, &daemon);
}

TEST(compiling_has_a_time_limit) {
    struct test_daemon daemon = daemon_start_with("hang_seconds = 1");
    akd_client *client = daemon_client(&daemon, "cpu");
    /* The compiler waits for ever to read a pipe. */
    char path[64], source[128];
    snprintf(path, sizeof path, "%s/pipe", daemon.folder);
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    snprintf(source, sizeof source, "#include <%s>\nEACH(stuck, OUTPUT(u8, out)) {}", path);
    akd_argument out = akd_buffer(AKD_U8, &(uint8_t){0}, 1);
    akd_launch_args args = {.size = sizeof args,
                            .code = {source, "stuck"},
                            .range = {1},
                            .arguments = &out,
                            .argument_count = 1};
    assert_fails(akd_launch(client, &args), AKD_LIMIT, "compiling took more than the limit of 1 s");
    finish(client, &daemon);
}
