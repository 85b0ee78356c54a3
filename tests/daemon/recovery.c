/* What happens to jobs when akd or a GPU worker dies. */
#include <signal.h>

#include "fixtures.h"
#include "job_check.h"

enum {
    COUNT = 3000
};

/* A worker that has run a job, and is then frozen so that it cannot finish another. */
static pid_t frozen_worker(const struct test_daemon *daemon, akd_client *client) {
    ck_assert_msg(sorts_rightly(client, COUNT, 1), "%s", akd_last_error());
    pid_t worker = daemon_worker(daemon);
    ck_assert_int_gt(worker, 0);
    freeze(worker);
    return worker;
}

static akd_job *submit_in_place(akd_client *client, uint32_t *keys) {
    akd_sort_args args = sort_args(keys, COUNT, keys);
    akd_job *job;
    uint64_t active = daemon_info(client).jobs_active;
    assert_ok(akd_submit_sort(client, &args, &job));
    wait_until(daemon_info(client).jobs_active > active);
    return job;
}

TEST(a_worker_is_kept_between_jobs_and_replaced_when_it_dies) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "sim");
    ck_assert(sorts_rightly(client, COUNT, 1));
    pid_t first = daemon_worker(&daemon);
    ck_assert_int_eq(frozen_worker(&daemon, client), first);
    uint32_t *keys[] = {shared_keys(client, COUNT), shared_keys(client, COUNT)};
    akd_job *jobs[] = {submit_in_place(client, keys[0]), submit_in_place(client, keys[1])};
    kill(first, SIGKILL);
    for (size_t at = 0; at < COUNT_OF(jobs); at++) {
        assert_ok(akd_wait(jobs[at], AKD_FOREVER));
        ck_assert(is_counting(keys[at], COUNT));
    }
    ck_assert_int_ne(daemon_worker(&daemon), first);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_job_that_is_with_two_workers_when_they_die_fails) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "sim");
    pid_t worker = frozen_worker(&daemon, client), second;
    akd_job *job = submit_endless(client);
    await_jobs(client, 2);
    kill(worker, SIGKILL);
    wait_until((second = daemon_worker(&daemon)) && second != worker);
    kill(second, SIGKILL);
    assert_fails(akd_wait(job, AKD_FOREVER), AKD_DEVICE_FAILED, "failed twice on this job");
    ck_assert(sorts_rightly(client, COUNT, 2));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_hung_worker_is_replaced_and_its_job_runs_again) {
    compile_sort("sim", COUNT);
    struct test_daemon daemon = daemon_start_with("hang_seconds = 1");
    akd_client *client = daemon_client(&daemon, "sim");
    pid_t worker = frozen_worker(&daemon, client);
    ck_assert(sorts_rightly(client, COUNT, 2) && !is_running(worker));
    akd_close(client);
    daemon_finish(&daemon);
}

static bool at_once(void *context) {
    (void)context;
    return true;
}

/* The watchdog would take ten minutes. */
TEST_EACH(a_stopped_worker_holds_up_no_timeout_interrupt_or_auto_and_loses_nothing, 3) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "auto");
    uint32_t *resident = resident_keys(client, COUNT), *sorted = shared_keys(client, COUNT);
    akd_sort_args args = sort_args(resident, COUNT, resident);
    assert_ok(akd_sort(client, &args));
    freeze(daemon_worker(&daemon));
    akd_reduce_args endless = endless_args();
    endless.device = "sim";
    endless.timeout = _i == 0 ? 0.1 : 0;
    endless.interrupt = _i == 1 ? at_once : NULL;
    if (_i < 2)
        ck_assert_int_eq(akd_reduce(client, &endless), _i ? AKD_CANCELLED : AKD_TIMED_OUT);
    args.output = sorted;
    assert_ok(akd_sort(client, &args));
    assert_ok(akd_fetch(client, resident));
    ck_assert(is_counting(sorted, COUNT) && is_counting(resident, COUNT));
    akd_close(client);
    daemon_finish(&daemon);
}

/* akd is killed at the first sign of a result, be that in the array or in its own count. */
TEST(an_in_place_job_leaves_its_input_or_its_result_whenever_akd_dies) {
    enum {
        LARGE = 1 << 23
    };
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu"), *observer = daemon_client(&daemon, NULL);
    uint32_t *keys = shared_keys(client, LARGE), *original = shared_keys(client, LARGE);
    akd_sort_args args = sort_args(keys, LARGE, keys);
    akd_job *job;
    assert_ok(akd_submit_sort(client, &args, &job));
    while (*(volatile uint32_t *)keys == *original && daemon_info(observer).jobs_done == 0)
        continue;
    daemon_kill(&daemon);
    akd_status status = akd_wait(job, AKD_FOREVER);
    ck_assert(status == AKD_OK
                  ? is_counting(keys, LARGE)
                  : status == AKD_NO_DAEMON && !memcmp(keys, original, sizeof(uint32_t[LARGE])));
    akd_close(observer);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(workers_die_with_akd_and_jobs_go_to_its_successor) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "sim");
    pid_t worker = frozen_worker(&daemon, client);
    uint32_t *keys = shared_keys(client, COUNT);
    akd_job *job = submit_in_place(client, keys);
    daemon_kill(&daemon);
    daemon_restart(&daemon);
    assert_ok(akd_wait(job, AKD_FOREVER));
    ck_assert(is_counting(keys, COUNT));
    wait_until(!is_running(worker));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_job_fails_when_no_daemon_comes_back) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    akd_job *job = submit_endless(client);
    daemon_kill(&daemon);
    assert_fails(akd_wait(job, AKD_FOREVER), AKD_NO_DAEMON, "no akd is running");
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(the_commit_word_of_a_client_that_sends_one_decides_a_crashed_jobs_fate) {
    uint32_t keys[4], other[4], word;
    struct job_context context = {.commit_word = &word};
    struct job job = {
        .context = &context, .input[0] = operand_vector(AKD_U32, keys, 4), .output[0].data = keys};
    struct failure failure;
    ck_assert_int_eq(job_check(&job, &failure), AKD_OK);
    const akd_status fates[] = {
        [COMMIT_UNTOUCHED] = AKD_PENDING, [COMMIT_BEGUN] = AKD_INPUT_LOST, [COMMIT_DONE] = AKD_OK};
    for (word = 0; word < COUNT_OF(fates); word++)
        ck_assert_int_eq(job_outcome_after_crash(&job, &failure), fates[word]);
    context.commit_word = NULL;
    ck_assert_int_eq(job_outcome_after_crash(&job, &failure), AKD_INPUT_LOST);
    job.output->data = other;
    ck_assert_int_eq(job_outcome_after_crash(&job, &failure), AKD_PENDING);
}
