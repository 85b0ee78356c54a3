/* How a busy device is shared, and what one client cannot do to the others. */
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw_client.h"
#include "ring.h"
#include "suite/random.h"

static akd_client *weighted_client(const struct test_daemon *daemon, int weight) {
    akd_client *client;
    assert_ok(akd_connect(&(akd_options){.size = sizeof(akd_options),
                                         .socket = daemon->socket,
                                         .device = "cpu",
                                         .weight = weight},
                          &client));
    return client;
}

/* From its first step to its last. Its steps take half as long as an endless job's. */
static double time_job(akd_client *client) {
    akd_profile profile = {.size = sizeof profile};
    akd_reduce_args args = endless_args();
    args.profile = &profile;
    args.input.type = AKD_F32;
    args.input.shape[0] = 1;
    assert_ok(akd_reduce(client, &args));
    return profile.run_us;
}

/* On the clock of step_clock.c. */
TEST_EACH(device_time_follows_weight_though_one_queues_a_hundred_times_as_much, 2) {
    const int weights[] = {100, 300}, percents[] = {50, 75};
    struct test_daemon daemon = daemon_prepare();
    daemon.program = CLOCKED_AKD;
    daemon.pid = daemon_spawn(&daemon, "--threads", "1", NULL);
    daemon_await(&daemon);
    akd_client *modest = weighted_client(&daemon, weights[_i]);
    akd_client *greedy = weighted_client(&daemon, 100);
    double alone_us = time_job(modest);
    for (int jobs = 0; jobs < 100; jobs++)
        submit_endless(greedy);
    await_jobs(modest, 101);
    ck_assert_double_eq_tol(100 * alone_us / time_job(modest), percents[_i], 1);
    akd_close(modest);
    akd_close(greedy);
    daemon_finish(&daemon);
}

static _Noreturn void flood(const struct test_daemon *daemon) {
    for (;;) {
        struct raw_client raw;
        Akd__Question question = QUESTION_OF_KIND(STATUS);
        for (raw_connect(&raw, daemon); raw.failure.status == AKD_OK;)
            raw_send(&raw, question_request(&question), -1);
        channel_close(&raw.channel);
    }
}

TEST(a_client_that_floods_and_never_reads_holds_up_nobody) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    pid_t flooder = fork();
    if (flooder == 0)
        flood(&daemon);
    wait_until(daemon_info(client).clients > 1);
    for (uint64_t round = 0; round < 200; round++)
        ck_assert(sorts_rightly(client, 100, round));
    kill(flooder, SIGKILL);
    ck_assert_int_eq(exit_status_of(flooder), -SIGKILL);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST_EACH(a_client_that_scribbles_on_its_ring_loses_its_own_connection_only, 8) {
    struct test_daemon daemon = daemon_start();
    akd_client *bystander = daemon_client(&daemon, "cpu");
    struct raw_client raw;
    raw_connect(&raw, &daemon);
    int descriptor = make_memfd(sizeof(struct ring_memory), true);
    struct ring_memory *ring =
        mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    Akd__Question question = QUESTION_OF_KIND(OPEN_RING);
    raw_send(&raw, question_request(&question), descriptor);
    ck_assert_int_eq(raw_reply(&raw), AKD_OK);
    int doorbell = raw.descriptor;

    struct random random = {(uint64_t)_i};
    for (size_t at = 0; at < sizeof *ring; at++)
        ((uint8_t *)ring)[at] = (uint8_t)random_below(&random, 256);
    /* Half get past the ring's own checks, to the parser's. */
    if (_i % 2) {
        memcpy(ring->requests.bytes, &(uint32_t){60}, sizeof(uint32_t));
        ring->requests.written = 64;
    }
    eventfd_write(doorbell, 1);
    assert_reply(&raw, raw_reply(&raw), AKD_PROTOCOL, _i % 2 ? "valid" : "the ring is damaged");
    ck_assert_int_eq(raw_reply(&raw), AKD_NO_DAEMON);
    ck_assert(sorts_rightly(bystander, 1000, 1));
    channel_close(&raw.channel);
    akd_close(bystander);
    daemon_finish(&daemon);
}

TEST(small_jobs_that_wait_for_a_gpu_run_as_one_with_their_own_outcomes) {
    enum {
        JOBS = 20,
        OVERFLOWING = 7
    };
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "sim");
    for (int round = 0; round < 3; round++) {
        int64_t terms[JOBS][2], sums[JOBS];
        akd_profile profiles[JOBS];
        akd_job *jobs[JOBS];
        pid_t worker = daemon_worker(&daemon);
        if (worker)
            freeze(worker);
        for (int at = 0; at < JOBS; at++) {
            terms[at][0] = at;
            terms[at][1] = round == 2 && at == OVERFLOWING ? INT64_MAX : 100;
            profiles[at].size = sizeof *profiles;
            akd_reduce_args args = {.size = sizeof args,
                                    .profile = &profiles[at],
                                    .input = akd_vector(AKD_I64, terms[at], 2),
                                    .output = &sums[at]};
            assert_ok(akd_submit_reduce(client, &args, &jobs[at]));
        }
        await_jobs(client, (uint64_t)(round + 1) * JOBS);
        if (worker)
            kill(worker, SIGCONT);
        for (int at = 0; at < JOBS; at++) {
            bool overflows = terms[at][1] == INT64_MAX;
            ck_assert_int_eq(akd_wait(jobs[at], AKD_FOREVER), overflows ? AKD_OVERFLOW : AKD_OK);
            ck_assert(overflows || sums[at] == at + 100);
        }
        ck_assert(round != 1 || profiles[JOBS - 1].batch == JOBS - 1);
    }
    akd_close(client);
    daemon_finish(&daemon);
}
