/* A daemon that is stopped, as by SIGSTOP, and later continued. */
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "fixtures.h"

enum {
    COUNT = 1000
};

struct scene {
    struct test_daemon daemon;
    akd_client *client;
    uint32_t *resident, *shared; /* the daemon knows both */
};

static struct scene stopped_daemon(void) {
    struct scene scene = {.daemon = daemon_start()};
    scene.client = daemon_client(&scene.daemon, "auto");
    scene.resident = resident_keys(scene.client, COUNT);
    scene.shared = shared_keys(scene.client, COUNT);
    akd_sort_args args = sort_args(scene.resident, COUNT, scene.shared);
    assert_ok(akd_sort(scene.client, &args));
    fill_shuffled(scene.shared, COUNT, 1);
    freeze(scene.daemon.pid);
    return scene;
}

/* Returns once the daemon has done all that it was sent. */
static void continue_daemon(struct scene *scene) {
    kill(scene->daemon.pid, SIGCONT);
    uint32_t key = 0;
    akd_sort_args args = sort_args(&key, 1, &key);
    args.device = "cpu";
    assert_ok(akd_sort(scene->client, &args));
    wait_until(daemon_info(scene->client).jobs_active == 0);
}

static void finish(struct scene *scene) {
    akd_close(scene->client);
    daemon_finish(&scene->daemon);
}

static akd_status await_by_events(akd_client *client, akd_job *job) {
    int events;
    assert_ok(akd_event_descriptor(client, &events));
    akd_status status;
    while ((status = akd_wait(job, 0)) == AKD_PENDING)
        poll(&(struct pollfd){events, POLLIN, 0}, 1, -1);
    return status;
}

static bool count_and_refuse(void *count) {
    ++*(int *)count;
    return false;
}

TEST_EACH(auto_carries_on_without_a_stopped_daemon_and_waits_only_once, 2) {
    struct scene scene = stopped_daemon();
    akd_profile profile = {.size = sizeof profile};
    akd_sort_args args = sort_args(scene.resident, COUNT, scene.shared);
    args.profile = &profile;
    akd_job *job;
    if (_i)
        assert_ok(akd_submit_sort(scene.client, &args, &job));
    assert_ok(_i ? await_by_events(scene.client, job) : akd_sort(scene.client, &args));
    ck_assert(is_counting(scene.shared, COUNT));
    ck_assert_str_eq(profile.device, "local");

    /* A call that waited would ask its `interrupt` ten times. */
    int asked = 0;
    args.output = scene.resident;
    args.interrupt = count_and_refuse;
    args.interrupt_context = &asked;
    assert_ok(akd_sort(scene.client, &args));
    ck_assert(is_counting(scene.resident, COUNT) && asked < 4);

    continue_daemon(&scene);
    args.output = scene.shared;
    fill_shuffled(scene.shared, COUNT, 2);
    assert_ok(akd_sort(scene.client, &args));
    ck_assert(is_counting(scene.shared, COUNT));
    ck_assert_str_eq(profile.device, "sim:0");
    finish(&scene);
}

TEST_EACH(a_submitted_auto_job_that_the_daemon_refuses_runs_on_local, 2) {
    enum {
        LARGE = 1 << 20
    };
    struct test_daemon daemon = daemon_start_with("[users]\nworkspace = 1M\ndevice_memory = 1M");
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *keys = resident_keys(client, LARGE), *sorted = _i ? keys : shared_keys(client, LARGE);
    akd_profile profile = {.size = sizeof profile};
    akd_sort_args args = sort_args(keys, LARGE, sorted);
    args.profile = &profile;
    akd_job *job;
    assert_ok(akd_submit_sort(client, &args, &job));
    assert_ok(await_by_events(client, job));
    assert_ok(akd_fetch(client, sorted));
    ck_assert(is_counting(sorted, LARGE));
    ck_assert_str_eq(profile.device, "local");
    akd_close(client);
    daemon_finish(&daemon);
}

static bool at_once(void *context) {
    (void)context;
    return true;
}

/* So small a job runs as soon as akd reads it, before the cancel that follows. */
TEST_EACH(a_job_that_is_given_up_returns_and_never_writes_later, 6) {
    enum {
        FEW = 100
    };
    struct scene scene = stopped_daemon();
    uint32_t *output = scene.shared + (_i / 3 ? 0 : FEW), before[COUNT];
    akd_sort_args args = sort_args(scene.shared, FEW, output);
    args.device = "cpu";
    args.timeout = _i % 3 == 0 ? 0.2 : 0;
    args.interrupt = _i % 3 == 1 ? at_once : NULL;
    memcpy(before, scene.shared, sizeof before);
    akd_job *job;
    assert_ok(akd_submit_sort(scene.client, &args, &job));
    ck_assert_int_eq(_i % 3 == 2 ? akd_cancel(job) : akd_wait(job, AKD_FOREVER),
                     _i % 3 == 0 ? AKD_TIMED_OUT : AKD_CANCELLED);
    continue_daemon(&scene);
    ck_assert_mem_eq(scene.shared, before, sizeof before);

    /* The array is still fit for jobs, and still shared with a child. */
    pid_t child = fork();
    args = sort_args(scene.shared, COUNT, scene.shared);
    args.device = "cpu";
    if (child == 0)
        _exit(akd_sort(scene.client, &args));
    ck_assert_int_eq(exit_status_of(child), AKD_OK);
    ck_assert(is_counting(scene.shared, COUNT));
    finish(&scene);
}

TEST(a_job_on_a_named_device_waits_though_its_neighbour_is_given_up) {
    struct scene scene = stopped_daemon();
    uint32_t keys[COUNT / 2], late[COUNT / 2];
    fill_shuffled(keys, COUNT / 2, 1);
    akd_sort_args args = sort_args(keys, COUNT / 2, scene.shared);
    args.device = "cpu";
    akd_job *sent, *postponed;
    assert_ok(akd_submit_sort(scene.client, &args, &sent));
    args.output = scene.shared + COUNT / 2;
    args.timeout = 0.1;
    ck_assert_int_eq(akd_sort(scene.client, &args), AKD_TIMED_OUT);
    ck_assert_int_eq(akd_sort(scene.client, &args), AKD_TIMED_OUT);
    args.output = late;
    args.timeout = 0;
    assert_ok(akd_submit_sort(scene.client, &args, &postponed));
    ck_assert(akd_wait(sent, 0.01) == AKD_PENDING && akd_wait(postponed, 0.01) == AKD_PENDING);
    kill(scene.daemon.pid, SIGCONT);
    assert_ok(await_by_events(scene.client, postponed));
    assert_ok(akd_wait(sent, AKD_FOREVER));
    ck_assert(is_counting(scene.shared, COUNT / 2) && is_counting(late, COUNT / 2));
    finish(&scene);
}

TEST(more_jobs_than_the_ring_holds_can_be_sent_and_cancelled) {
    static akd_job *jobs[2000];
    static uint32_t outputs[COUNT_OF(jobs)];
    struct scene scene = stopped_daemon();
    for (size_t at = 0; at < COUNT_OF(jobs); at++) {
        akd_sort_args args = sort_args(scene.shared, 1, scene.shared + 1 + at % (COUNT - 1));
        args.device = "cpu";
        args.output = at < 1500 ? args.output : outputs + at;
        assert_ok(akd_submit_sort(scene.client, &args, &jobs[at]));
    }
    for (size_t at = 0; at < COUNT_OF(jobs); at++)
        ck_assert_int_eq(akd_cancel(jobs[at]), AKD_CANCELLED);
    continue_daemon(&scene);
    ck_assert_uint_ne(scene.shared[1], scene.shared[0]);
    finish(&scene);
}

static void ignore_device(const akd_device_info *device, void *context) {
    (void)device, (void)context;
}

TEST(questions_say_that_the_daemon_is_stopped_and_unfetched_results_survive) {
    struct scene scene = stopped_daemon();
    continue_daemon(&scene);
    akd_sort_args args = sort_args(scene.resident, COUNT, scene.resident);
    assert_ok(akd_sort(scene.client, &args));
    freeze(scene.daemon.pid);
    akd_client *newcomer = daemon_client(&scene.daemon, NULL);
    akd_daemon_info info = {.size = sizeof info};
    void *memory;
    assert_fails(akd_daemon_status(newcomer, &info), AKD_NO_DAEMON, "is stopped");
    assert_fails(akd_devices(newcomer, ignore_device, NULL), AKD_NO_DAEMON, "is stopped");
    assert_fails(akd_share(newcomer, "sim", NULL, 4, &memory), AKD_NO_DAEMON, "is stopped");
    assert_fails(akd_fetch(scene.client, scene.resident), AKD_NO_DAEMON, "is stopped");
    kill(scene.daemon.pid, SIGCONT);
    assert_ok(akd_daemon_status(newcomer, &info));
    assert_ok(akd_fetch(scene.client, scene.resident));
    ck_assert(is_counting(scene.resident, COUNT));
    akd_close(newcomer);
    finish(&scene);
}

TEST(a_resident_array_is_not_changed_by_a_job_that_was_given_up) {
    struct scene scene = stopped_daemon();
    akd_sort_args args = sort_args(scene.resident, COUNT, scene.resident);
    args.timeout = 0.1;
    ck_assert_int_eq(akd_sort(scene.client, &args), AKD_TIMED_OUT);
    continue_daemon(&scene);
    uint32_t first;
    args = sort_args(scene.resident + 5, 1, &first);
    assert_ok(akd_sort(scene.client, &args));
    assert_ok(akd_fetch(scene.client, scene.resident));
    ck_assert_uint_eq(first, scene.shared[5]);
    ck_assert_mem_eq(scene.resident, scene.shared, sizeof(uint32_t[COUNT]));
    finish(&scene);
}
