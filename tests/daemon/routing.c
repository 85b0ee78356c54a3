/* `auto`, and a card's failures as a client sees them, on two stand-ins that pass for real cards.
 * The daemon times its jobs by step_clock.c, so that the machine's load decides no route. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "raw_client.h"

enum {
    /* Enough that `auto` asks the daemon, and the daemon thinks of a GPU. */
    COUNT = 1 << 18
};

struct machine {
    struct test_daemon daemon;
    akd_client *client;
    char faults[64];
};

/* `program` is NULL for the usual akd. */
static void boot_program(struct machine *machine, const char *program, const char *configuration) {
    machine->daemon = daemon_prepare();
    if (program)
        machine->daemon.program = program;
    setenv("STANDIN_CONDITIONS", machine->daemon.folder, 1);
    snprintf(machine->faults, sizeof machine->faults, "%s/faults", machine->daemon.folder);
    setenv("STANDIN_FAULTS", machine->faults, 1);
    setenv("STANDIN_CARDS", "2", 0);
    daemon_configure(&machine->daemon, configuration);
    daemon_restart(&machine->daemon);
    machine->client = daemon_client(&machine->daemon, "cuda");
}

static void boot(struct machine *machine, const char *configuration) {
    boot_program(machine, CLOCKED_AKD, configuration);
}

static void shut_down(struct machine *machine) {
    akd_close(machine->client);
    daemon_finish(&machine->daemon);
}

static void plan_faults(const struct machine *machine, const char *lines) {
    FILE *file = fopen(machine->faults, "we");
    ck_assert(file && fputs(lines, file) >= 0 && fclose(file) == 0);
}

static akd_profile sort_on_auto(akd_client *client, int64_t count) {
    uint32_t *keys = shared_keys(client, count);
    akd_profile profile = {.size = sizeof profile};
    akd_sort_args args = sort_args(keys, count, keys);
    args.device = "auto";
    args.profile = &profile;
    assert_ok(akd_sort(client, &args));
    ck_assert(is_counting(keys, count));
    akd_free(client, keys);
    return profile;
}

/* Gives the first sort for which a card has been found and has passed its self-test. */
static akd_profile sort_once_ready(akd_client *client) {
    for (;; usleep(100000)) {
        akd_profile profile = sort_on_auto(client, COUNT);
        if (strcmp(profile.reason, "no GPU is ready for it") != 0)
            return profile;
    }
}

struct device_record {
    const char *device;
    uint64_t jobs, restarts;
    char note[1024];
};

static void copy_record(const akd_device_info *device, void *context) {
    struct device_record *record = context;
    if (strcmp(device->id, record->device) != 0)
        return;
    record->jobs = device->jobs_done;
    record->restarts = device->restarts;
    snprintf(record->note, sizeof record->note, "%s", device->note ? device->note : "");
}

static struct device_record record_of(const struct machine *machine, const char *device) {
    struct device_record record = {.device = device};
    assert_ok(akd_devices(machine->client, copy_record, &record));
    return record;
}

static uint64_t jobs_done_on(const struct machine *machine, const char *device) {
    return record_of(machine, device).jobs;
}

static void argsort_on(const struct machine *machine, const akd_argsort_args *args,
                       const char *expected_device) {
    const uint32_t *keys = args->input.data;
    int64_t *order = args->indices, count = args->input.shape[0], wrong = 0;
    memset(order, 0, (size_t)count * sizeof *order);
    assert_ok(akd_argsort(machine->client, args));
    ck_assert_str_eq(args->profile->device, expected_device);
    for (int64_t at = 0; at < count; at++)
        wrong += keys[order[at]] != at;
    ck_assert_int_eq(wrong, 0);
}

/* That makes akd start the threads that split a job, but not yet the staging buffer for its pieces.
 */
static void ask_for_forecast(const struct machine *machine, int64_t count) {
    Akd__Job job = AKD__JOB__INIT;
    job.type = AKD_U32;
    job.length = count;
    Akd__Question question = QUESTION_OF_KIND(FORECAST);
    question.forecast = &job;
    struct raw_client raw;
    raw_connect(&raw, &machine->daemon);
    raw_send(&raw, question_request(&question), -1);
    ck_assert_int_eq(raw_reply(&raw), AKD_OK);
    channel_close(&raw.channel);
}

/* No card holds this job, so a split is tried. Its pieces are a new
 * kind of job, of which each card gets some. */
static void check_split(const struct machine *machine) {
    const int64_t count = 9 * (int64_t)COUNT;
    uint64_t before[2] = {jobs_done_on(machine, "cuda:0"), jobs_done_on(machine, "cuda:1")};
    uint32_t *keys = shared_keys(machine->client, count);
    int64_t *order = malloc((size_t)count * sizeof *order);
    akd_profile profile = {.size = sizeof profile};
    akd_argsort_args args = {.size = sizeof args,
                             .device = "auto",
                             .profile = &profile,
                             .input = akd_vector(AKD_U32, keys, count),
                             .indices = order};

    /* With no descriptor for its staging buffer the split is refused, and the job is routed afresh.
     */
    argsort_on(machine,
               &(akd_argsort_args){.size = sizeof args,
                                   .device = "cpu",
                                   .profile = &profile,
                                   .input = args.input,
                                   .indices = order},
               "cpu");
    ask_for_forecast(machine, count);
    rlim_t usual = limit_descriptors(machine->daemon.pid, 0);
    argsort_on(machine, &args, "cpu");
    ck_assert_str_eq(profile.reason, "no GPU is ready for it");
    limit_descriptors(machine->daemon.pid, usual);

    argsort_on(machine, &args, "split");
    ck_assert_uint_gt(jobs_done_on(machine, "cuda:0"), before[0]);
    ck_assert_uint_gt(jobs_done_on(machine, "cuda:1"), before[1]);
    free(order);
}

TEST(auto_times_each_card_once_it_is_ready_and_then_takes_the_fastest) {
    struct machine machine;
    setenv("AKD_TEST_QUICK_CARD", "cuda:1", 1);
    boot(&machine, "device_memory = 48M");
    akd_profile profile = sort_on_auto(machine.client, COUNT);
    ck_assert_str_eq(profile.device, "local");
    ck_assert_str_eq(profile.reason, "no GPU is ready for it");
    assert_contains(sort_once_ready(machine.client).reason, "to time");
    sort_on_auto(machine.client, COUNT);
    ck_assert_uint_eq(jobs_done_on(&machine, "cuda:0"), 2);

    /* The other card of that model stays cold until somebody needs it. */
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);
    akd_client *first = daemon_client(&machine.daemon, "auto");
    assert_contains(sort_once_ready(first).reason, "to time");
    sort_on_auto(first, COUNT);
    akd_close(first);
    for (int round = 0; round < 5; round++)
        ck_assert_str_eq(sort_on_auto(machine.client, COUNT).device, "cuda:1");
    ck_assert_uint_eq(jobs_done_on(&machine, "cuda:0"), 2);

    /* A client that sees only the slow card sorts for itself. */
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    akd_client *second = daemon_client(&machine.daemon, "auto");
    profile = sort_once_ready(second);
    ck_assert_str_eq(profile.reason, "a GPU would take longer");
    ck_assert_str_eq(profile.device, "local");
    akd_close(second);
    unsetenv("CUDA_VISIBLE_DEVICES");

    check_split(&machine);

    plan_faults(&machine, "lose\n");
    profile = sort_on_auto(machine.client, 4 * COUNT);
    assert_contains(profile.reason, "could not");
    ck_assert_str_eq(profile.device, "cpu");
    shut_down(&machine);
}

TEST(auto_opens_no_card_that_would_shut_other_processes_out) {
    struct machine machine;
    setenv("STANDIN_EXCLUSIVE", "1", 1);
    boot(&machine, "");
    ck_assert_uint_eq(jobs_done_on(&machine, "cuda:0"), 0);
    ck_assert_str_eq(sort_on_auto(machine.client, COUNT).device, "local");
    ck_assert_int_eq(daemon_worker(&machine.daemon), 0);
    ck_assert_msg(sorts_rightly(machine.client, 1000, 1), "%s", akd_last_error());
    shut_down(&machine);
}

static bool has_line(const char *path, const char *wanted) {
    FILE *file = fopen(path, "re");
    ck_assert_ptr_nonnull(file);
    bool found = false;
    for (char line[256]; !found && fgets(line, sizeof line, file);)
        found = strcmp(line, wanted) == 0;
    fclose(file);
    return found;
}

TEST(auto_opens_no_card_that_the_client_cannot_see) {
    struct machine machine;
    char log[] = "/tmp/akd-log-XXXXXX";
    close(mkstemp(log));
    setenv("STANDIN_LOG", log, 1);
    boot(&machine, "");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    ck_assert_uint_eq(jobs_done_on(&machine, "cuda:0"), 0);
    ck_assert_str_eq(sort_on_auto(machine.client, COUNT).reason, "no GPU is at hand");
    ck_assert_int_eq(daemon_worker(&machine.daemon), 0);

    setenv("CUDA_VISIBLE_DEVICES", "1", 1);
    akd_client *second = daemon_client(&machine.daemon, "auto");
    while (!has_line(log, "enter 1\n")) {
        usleep(10000);
        sort_on_auto(second, COUNT);
    }
    akd_close(second);
    ck_assert(!has_line(log, "enter 0\n"));
    shut_down(&machine);
    unlink(log);
}

TEST(a_named_array_is_not_resident_for_a_client_that_lacks_its_card) {
    struct machine machine;
    boot(&machine, "");
    uint32_t keys[] = {1, 0}, sorted[2];
    assert_ok(akd_put(machine.client, &(akd_put_args){.size = sizeof(akd_put_args),
                                                      .name = "keys",
                                                      .device = "cuda:1",
                                                      .input = akd_vector(AKD_U32, keys, 2)}));
    const char *const lists[] = {"1,0", "1"}, *const devices[] = {"cuda:1", ""};
    for (size_t at = 0; at < COUNT_OF(lists); at++) {
        setenv("CUDA_VISIBLE_DEVICES", lists[at], 1);
        akd_client *client = daemon_client(&machine.daemon, "auto");
        akd_named_array found = {.size = sizeof found};
        assert_ok(akd_get(client, "keys", &found));
        ck_assert_str_eq(found.device, devices[at]);
        akd_sort_args args = sort_args(found.array.data, 2, sorted);
        assert_ok(akd_sort(client, &args));
        ck_assert(is_counting(sorted, 2));
        akd_close(client);
    }
    shut_down(&machine);
}

static const char *const faults[] = {"lose\n", "crash\n", "hang\n"};

TEST_EACH(a_job_survives_one_fault_of_its_card_but_not_two, COUNT_OF(faults)) {
    struct machine machine;
    compile_sort("cuda", 1000);
    boot_program(&machine, NULL, strstr(faults[_i], "hang") ? "hang_seconds = 3" : "");
    ck_assert_msg(sorts_rightly(machine.client, 1000, 1), "%s", akd_last_error());
    pid_t worker = daemon_worker(&machine.daemon);
    plan_faults(&machine, faults[_i]);
    ck_assert_msg(sorts_rightly(machine.client, 1000, 2), "%s", akd_last_error());
    ck_assert(!is_running(worker));

    char twice[32];
    snprintf(twice, sizeof twice, "%s%s", faults[_i], faults[_i]);
    plan_faults(&machine, twice);
    ck_assert(!sorts_rightly(machine.client, 1000, 3));
    assert_contains(akd_last_error(), "failed twice on this job");
    ck_assert(sorts_rightly(machine.client, 1000, 4));
    shut_down(&machine);
}

TEST(a_named_card_that_is_too_small_says_so) {
    struct machine machine;
    setenv("STANDIN_MEMORY", "1000000", 1);
    boot(&machine, "");
    ck_assert(!sorts_rightly(machine.client, COUNT, 1));
    assert_contains(akd_last_error(), "the device's memory");
    ck_assert(sorts_rightly(machine.client, 1000, 1));
    shut_down(&machine);
}

TEST(only_a_job_that_is_profiled_records_timers) {
    struct machine machine;
    char log[] = "/tmp/akd-log-XXXXXX";
    close(mkstemp(log));
    setenv("STANDIN_LOG", log, 1);
    boot_program(&machine, NULL, "");
    uint32_t keys[] = {1, 0}, sorted[2];
    akd_sort_args args = sort_args(keys, 2, sorted);
    assert_ok(akd_sort(machine.client, &args));
    ck_assert(!has_line(log, "timer\n"));
    args.profile = &(akd_profile){.size = sizeof(akd_profile)};
    assert_ok(akd_sort(machine.client, &args));
    ck_assert(has_line(log, "timer\n") && args.profile->kernel_count > 0);
    shut_down(&machine);
    unlink(log);
}

/* ---- A machine that changes while akd runs ---- */

static void set_condition(const struct machine *machine, const char *name, bool holds) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", machine->daemon.folder, name);
    ck_assert_int_eq(holds ? mknod(path, S_IFREG | 0600, 0) : unlink(path), 0);
}

static void await_card_for_auto(const struct machine *machine) {
    while (strncmp(sort_on_auto(machine->client, COUNT).device, "cuda", 4) != 0)
        usleep(100000);
}

TEST(a_card_that_was_full_for_its_self_test_is_tried_again_and_ends_its_worker_when_idle) {
    struct machine machine;
    setenv("STANDIN_CARDS", "1", 1);
    setenv("AKD_TEST_QUICK_CARD", "cuda:0", 1);
    setenv("AKD_TEST_SELF_TEST", "op=sort u32", 1);
    boot(&machine, "worker_idle_seconds = 2");
    set_condition(&machine, "full", true);
    while (!record_of(&machine, "cuda:0").note[0])
        ck_assert_str_eq(sort_on_auto(machine.client, COUNT).device, "local");
    struct device_record full = record_of(&machine, "cuda:0");
    assert_contains(full.note, "will try it again later");
    assert_contains(full.note, "memory");

    set_condition(&machine, "full", false);
    await_card_for_auto(&machine);
    ck_assert_str_eq(record_of(&machine, "cuda:0").note, "");

    wait_until(daemon_worker(&machine.daemon) == 0);
    ck_assert_uint_eq(record_of(&machine, "cuda:0").restarts, 0);
    await_card_for_auto(&machine);
    shut_down(&machine);
}

TEST(of_eight_cards_auto_opens_another_only_when_the_first_cannot_serve) {
    struct machine machine;
    char log[] = "/tmp/akd-log-XXXXXX";
    close(mkstemp(log));
    setenv("STANDIN_LOG", log, 1);
    setenv("STANDIN_CARDS", "8", 1);
    boot(&machine, "");
    plan_faults(&machine, "hang\n");
    while (!has_line(log, "enter 0\n"))
        sort_on_auto(machine.client, COUNT);
    for (int round = 0; round < 20; round++)
        sort_on_auto(machine.client, COUNT);
    ck_assert_int_eq(daemon_worker_count(&machine.daemon), 1);

    plan_faults(&machine, "hang\n");
    kill_and_await(daemon_worker(&machine.daemon));
    while (!has_line(log, "enter 1\n"))
        sort_on_auto(machine.client, COUNT);
    ck_assert(!has_line(log, "enter 2\n"));
    shut_down(&machine);
    unlink(log);
}

TEST(a_worker_stays_for_a_resident_array_and_no_longer) {
    struct machine machine;
    boot(&machine, "worker_idle_seconds = 1");
    void *keys;
    assert_ok(akd_share(machine.client, "cuda", (uint32_t[]){1, 0}, 2 * sizeof(uint32_t), &keys));
    akd_sort_args args = sort_args(keys, 2, keys);
    assert_ok(akd_sort(machine.client, &args));
    pid_t worker = daemon_worker(&machine.daemon);

    /* The other card's worker shows when the idle time has passed. */
    akd_client *other = daemon_client(&machine.daemon, "cuda:1");
    ck_assert_msg(sorts_rightly(other, 2, 1), "%s", akd_last_error());
    akd_close(other);
    wait_until(daemon_worker_count(&machine.daemon) < 2);
    assert_ok(akd_fetch(machine.client, keys));
    ck_assert(is_counting(keys, 2) && is_running(worker));

    akd_free(machine.client, keys);
    wait_until(!is_running(worker));
    shut_down(&machine);
}

TEST(a_card_is_found_once_its_driver_is_ready_and_its_compiler_is_installed) {
    struct machine machine;
    char compiler[PATH_MAX], installed[] = "/tmp/akd-nvrtc-XXXXXX";
    snprintf(compiler, sizeof compiler, "%s/libnvrtc.so", getenv("LD_LIBRARY_PATH"));
    close(mkstemp(installed));
    unlink(installed);
    setenv("AKD_NVRTC", installed, 1);
    boot(&machine, "");
    set_condition(&machine, "unready", true);
    ck_assert(!sorts_rightly(machine.client, 1000, 1));
    assert_contains(akd_last_error(), "error 802");

    set_condition(&machine, "unready", false);
    wait_until(!sorts_rightly(machine.client, 1000, 1) && !strstr(akd_last_error(), "error 802"));
    assert_contains(akd_last_error(), "needs NVRTC");

    ck_assert_int_eq(symlink(compiler, installed), 0);
    wait_until(sorts_rightly(machine.client, 1000, 1));
    shut_down(&machine);
    unlink(installed);
}

TEST(auto_finds_a_card_whose_driver_was_not_ready_at_first) {
    struct machine machine;
    boot(&machine, "");
    set_condition(&machine, "unready", true);
    ck_assert(!sorts_rightly(machine.client, 1000, 1));
    set_condition(&machine, "unready", false);
    while (daemon_worker(&machine.daemon) == 0) {
        usleep(100000);
        sort_on_auto(machine.client, COUNT);
    }
    shut_down(&machine);
}

static akd_status add_one(akd_client *client, int32_t *count) {
    static const char source[] = "KERNEL(add_one, NO_SHARED, BUFFER(i32, count)) {\n"
                                 "    if (in_range()) *count += 1;\n"
                                 "}\n";
    return akd_launch(
        client, &(akd_launch_args){.size = sizeof(akd_launch_args),
                                   .code = {source, "add_one"},
                                   .range = {1},
                                   .arguments = (akd_argument[]){akd_buffer(AKD_I32, count, 1)},
                                   .argument_count = 1});
}

TEST(jobs_a_users_kernel_and_the_tuner_take_turns_on_an_exclusive_card) {
    struct machine machine;
    setenv("STANDIN_EXCLUSIVE", "1", 1);
    boot(&machine, "");
    int32_t count = 0;
    for (int round = 1; round <= 2; round++) {
        ck_assert_msg(sorts_rightly(machine.client, 1000, 1), "%s", akd_last_error());
        assert_ok(add_one(machine.client, &count));
        ck_assert_int_eq(count, round);
    }
    /* A whole search would take minutes. The fault shows that the tuner has launched a kernel. */
    plan_faults(&machine, "lose\n");
    assert_fails(akd_tune(machine.client, "cuda", NULL, NULL), AKD_DEVICE_FAILED, "error 700");

    void *keys;
    assert_ok(akd_share(machine.client, "cuda", (uint32_t[]){1, 0}, 2 * sizeof(uint32_t), &keys));
    akd_sort_args args = sort_args(keys, 2, keys);
    assert_ok(akd_sort(machine.client, &args));
    assert_fails(add_one(machine.client, &count), AKD_LIMIT, "fetch or free that first");
    assert_fails(akd_tune(machine.client, "cuda", NULL, NULL), AKD_LIMIT, "one process at a time");
    assert_ok(akd_fetch(machine.client, keys));
    ck_assert(is_counting(keys, 2));
    assert_ok(add_one(machine.client, &count));
    ck_assert_uint_eq(record_of(&machine, "cuda:0").restarts, 0);
    shut_down(&machine);
}
