/* `local` on several threads: their number and their life, and jobs that are submitted to them. */
#include <dirent.h>
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixtures.h"

enum {
    LONG = 1 << 21
};

static akd_client *local_client(int threads) {
    akd_client *client;
    assert_ok(akd_connect(
        &(akd_options){.size = sizeof(akd_options), .device = "local", .threads = threads},
        &client));
    return client;
}

/* The number of akd's threads, each of which must block signals. */
static int count_helpers(void) {
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(threads);
    for (struct dirent *entry; (entry = readdir(threads));) {
        char path[300], status[4096] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/status", entry->d_name);
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        size_t length = fread(status, 1, sizeof status - 1, file);
        fclose(file);
        if (!length || !strstr(status, "akd-pool") || strstr(status, "Threads:\t0"))
            continue;
        uint64_t blocked = strtoull(strstr(status, "SigBlk:") + strlen("SigBlk:"), NULL, 16);
        ck_assert(blocked >> (SIGINT - 1) & blocked >> (SIGCHLD - 1) & 1);
        count++;
    }
    closedir(threads);
    return count;
}

static int default_threads(const char *own, const char *openmps) {
    own ? setenv("AKD_THREADS", own, 1) : unsetenv("AKD_THREADS");
    openmps ? setenv("OMP_NUM_THREADS", openmps, 1) : unsetenv("OMP_NUM_THREADS");
    akd_client *client = local_client(0);
    int threads = akd_threads(client);
    assert_ok(akd_set_threads(client, 7));
    ck_assert_int_eq(akd_threads(client), 7);
    assert_fails(akd_set_threads(client, -1), AKD_BAD_ARGUMENT, "threads is -1");
    assert_ok(akd_set_threads(client, 0));
    ck_assert_int_eq(akd_threads(client), threads);
    akd_close(client);
    return threads;
}

TEST(the_first_setting_that_is_given_decides_the_threads) {
    ck_assert_int_eq(default_threads("5", "3"), 5);
    ck_assert_int_eq(default_threads(NULL, "3,2"), 3);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_int_eq(default_threads(NULL, "many"), 1);
    setenv("AKD_THREADS", "many", 1);
    akd_client *client;
    assert_fails(akd_connect(NULL, &client), AKD_BAD_ARGUMENT, "AKD_THREADS");
}

TEST(no_thread_starts_for_small_jobs_or_with_a_limit_of_one) {
    akd_client *small = local_client(4), *alone = local_client(1);
    ck_assert(sorts_rightly(small, 10000, 1) && sorts_rightly(alone, LONG, 1));
    uint32_t *keys = shared_keys(alone, LONG);
    akd_sort_args args = sort_args(keys, LONG, keys);
    akd_job *job;
    assert_ok(akd_submit_sort(alone, &args, &job));
    ck_assert(is_counting(keys, LONG));
    assert_ok(akd_wait(job, 0));
    akd_free(alone, keys);
    ck_assert_int_eq(count_helpers(), 0);
    akd_close(small);
    akd_close(alone);
}

/* The sanitizers keep memory of their own. */
#if !defined __SANITIZE_THREAD__ && !defined __SANITIZE_ADDRESS__
static long resident_bytes(void) {
    long pages[2];
    char text[128], *rest;
    FILE *file = fopen("/proc/self/statm", "re");
    ck_assert(file && fgets(text, sizeof text, file));
    fclose(file);
    pages[0] = strtol(text, &rest, 10);
    pages[1] = strtol(rest, NULL, 10);
    return pages[1] * getpagesize();
}

TEST(an_idle_client_gives_back_its_memory) {
    const int64_t count = 4 * (int64_t)LONG;
    akd_client *client = local_client(3);
    long before = resident_bytes();
    uint32_t *keys = shared_keys(client, count);
    akd_sort_args args = sort_args(keys, count, keys);
    assert_ok(akd_sort(client, &args));
    akd_free(client, keys);
    /* The keys' buffer and the sorted copy each took four times this. */
    wait_until(resident_bytes() - before < count);
    akd_close(client);
}
#endif

static void await_helpers(akd_client *client) {
    akd_job *job = submit_endless(client);
    wait_until(count_helpers() > 0);
    assert_fails(akd_cancel(job), AKD_CANCELLED, "cancelled");
}

TEST(threads_end_when_their_client_is_idle_or_closed) {
    akd_client *client = local_client(3);
    await_helpers(client);
    wait_until(count_helpers() == 0);
    await_helpers(client);
    akd_close(client);
    wait_until(count_helpers() == 0);
}

/* Long enough for backends/cpu/sort/waves.c. */
TEST(threads_share_a_sort_whose_output_is_its_workspace) {
    akd_client *client = local_client(3);
    ck_assert(sorts_rightly(client, LONG + 77, 1));
    akd_close(client);
}

TEST(a_sum_has_the_same_bits_whatever_the_threads_and_the_rounding_mode) {
    float *values = malloc(LONG * sizeof *values);
    for (int at = 0; at < LONG; at++)
        values[at] = 1 / (float)(at % 1000 + 3);
    double sums[4];
    for (int at = 0; at < 4; at++) {
        fesetround(at ? FE_UPWARD : FE_TONEAREST);
        akd_client *client = local_client(1 + 2 * at);
        for (int round = 0; round < 20; round++) {
            assert_ok(
                akd_reduce(client, &(akd_reduce_args){.size = sizeof(akd_reduce_args),
                                                      .input = akd_vector(AKD_F32, values, LONG),
                                                      .result_type = AKD_F64,
                                                      .output = &sums[at]}));
            ck_assert(sums[at] == sums[0]);
        }
        ck_assert_int_eq(fegetround(), at ? FE_UPWARD : FE_TONEAREST);
        akd_close(client);
    }
    free(values);
}

TEST(submitted_jobs_run_on_other_threads_and_can_be_stopped_while_they_queue) {
    akd_client *client = local_client(2);
    int events;
    assert_ok(akd_event_descriptor(client, &events));
    akd_job *endless[3] = {submit_endless(client), submit_endless(client), submit_endless(client)};
    uint32_t *keys = shared_keys(client, LONG), *sorted = malloc(LONG * sizeof *sorted);
    akd_sort_args args = sort_args(keys, LONG, sorted);
    akd_job *late, *job;
    assert_ok(akd_submit_sort(client, &args, &job));
    args.timeout = 0.01;
    assert_ok(akd_submit_sort(client, &args, &late));
    memset(&args, 0, sizeof args);
    /* The job keeps the keys. */
    akd_free(client, keys);
    memset(shared_keys(client, LONG), 0, LONG * sizeof *keys);

    ck_assert_int_eq(poll(&(struct pollfd){events, POLLIN, 0}, 1, -1), 1);
    assert_fails(akd_wait(late, 0), AKD_TIMED_OUT, "timeout");
    ck_assert_int_eq(akd_wait(job, 0.01), AKD_PENDING);
    assert_fails(akd_cancel(endless[2]), AKD_CANCELLED, "cancelled");
    assert_fails(akd_cancel(endless[0]), AKD_CANCELLED, "cancelled");
    ck_assert_int_eq(poll(&(struct pollfd){events, POLLIN, 0}, 1, -1), 1);
    assert_ok(akd_wait(job, 0));
    ck_assert(is_counting(sorted, LONG));
    akd_close(client); /* with one still running */
    free(sorted);
}

/* It grows with the threads that the sort is planned for. */
static uint64_t workspace_of_submitted_sort(akd_client *client) {
    uint32_t *keys = shared_keys(client, LONG), *sorted = malloc(LONG * sizeof *sorted);
    akd_profile profile = {.size = sizeof profile};
    akd_sort_args args = sort_args(keys, LONG, sorted);
    args.profile = &profile;
    akd_job *job;
    assert_ok(akd_submit_sort(client, &args, &job));
    assert_ok(akd_wait(job, AKD_FOREVER));
    free(sorted);
    return profile.workspace_bytes;
}

TEST(a_lower_limit_holds_for_the_next_job_though_another_is_under_way) {
    akd_client *wide = local_client(16), *client = local_client(16);
    submit_endless(client);
    assert_ok(akd_set_threads(client, 2));
    ck_assert_uint_lt(workspace_of_submitted_sort(client), workspace_of_submitted_sort(wide) / 2);
    akd_close(wide);
    akd_close(client);
}

/* ThreadSanitizer does not follow a child that starts threads. */
#ifndef __SANITIZE_THREAD__
TEST_EACH(a_child_of_fork_has_threads_of_its_own, 2) {
    akd_client *client = local_client(3);
    ck_assert(sorts_rightly(client, LONG, 1));
    akd_job *running = _i ? submit_endless(client) : NULL;
    pid_t child = fork();
    if (child == 0) {
        bool is_right = (!running || akd_wait(running, AKD_FOREVER) == AKD_CANCELLED) &&
                        sorts_rightly(client, LONG, 2);
        await_helpers(client);
        akd_close(client);
        _exit(!is_right);
    }
    ck_assert_int_eq(exit_status_of(child), 0);
    ck_assert(sorts_rightly(client, LONG, 3));
    akd_close(client);
}
#endif

/* The sanitizers need threads and address space of their own. */
#if !defined __SANITIZE_THREAD__ && !defined __SANITIZE_ADDRESS__
TEST(a_job_is_done_where_no_thread_can_be_made) {
    /* The limit does not bind root. */
    const uid_t nobody = 65534;
    ck_assert(geteuid() != 0 || setuid(nobody) == 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}), 0);
    akd_client *client = local_client(4);
    uint32_t *keys = shared_keys(client, LONG);
    akd_sort_args args = sort_args(keys, LONG, keys);
    akd_job *job;
    ck_assert(sorts_rightly(client, LONG, 1));
    assert_ok(akd_submit_sort(client, &args, &job));
    assert_ok(akd_wait(job, AKD_FOREVER));
    ck_assert(is_counting(keys, LONG) && count_helpers() == 0);
    akd_close(client);
}
#endif

static void *sort_and_change_the_limit(void *client) {
    for (int round = 0; round < 12; round++)
        if (akd_set_threads(client, 1 + round % 4) ||
            !sorts_rightly(client, LONG / 4, (uint64_t)round))
            return NULL;
    return client;
}

TEST(callers_share_the_threads_while_their_limit_changes) {
    akd_client *client = local_client(3);
    pthread_t callers[3];
    for (size_t at = 0; at < COUNT_OF(callers); at++)
        ck_assert_int_eq(pthread_create(&callers[at], NULL, sort_and_change_the_limit, client), 0);
    for (size_t at = 0; at < COUNT_OF(callers); at++) {
        void *right;
        pthread_join(callers[at], &right);
        ck_assert_ptr_nonnull(right);
    }
    akd_close(client);
}

/* For ThreadSanitizer. Other tests run the pitfalls, which take most of the time. */
TEST(the_suites_random_cases_pass_on_three_threads) {
    akd_client *client = local_client(3);
    int64_t passed;
    assert_ok(akd_selftest(
        client,
        &(akd_selftest_args){
            .size = sizeof(akd_selftest_args), .cases = 150, .max_length = 300000, .only = "[r"},
        &passed));
    ck_assert_int_ge(passed, 150);
    akd_close(client);
}
