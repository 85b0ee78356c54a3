/* The configuration file, and the limits that it sets. */
#include "core/config.h"
#include "fixtures.h"

enum {
    MIB = 1 << 20
};

static akd_status load(const char *text, struct config *config, struct failure *failure) {
    struct test_daemon folder = daemon_prepare();
    akd_status status = config_load(config, daemon_configure(&folder, text), failure);
    daemon_finish(&folder);
    return status;
}

TEST(a_file_is_read_as_people_write_it) {
    struct config config;
    struct failure failure;
    ck_assert_int_eq(load("\xef\xbb\xbf# akd\r\n[AKD]\r\n  Threads = 3 ; few\r\nmemory: 1.5 GiB\r\n"
                          "\r\n[users]\nworkspace=512m # each\n[user root]\nweight = 7",
                          &config, &failure),
                     AKD_OK);
    ck_assert(config.threads == 3 && config.memory == UINT64_C(1536) * MIB);
    struct quota root = config_quota(&config, 0, true), other = config_quota(&config, 5, true);
    ck_assert(root.weight == 7 && other.weight == USUAL_WEIGHT);
    ck_assert(root.workspace == UINT64_C(512) * MIB && other.workspace == root.workspace);
    ck_assert_uint_eq(other.shared_memory, config.memory / 2);
    config_free(&config);
}

static const char *const mistakes[][2] = {
    {"[akd]\nthread = 2\n", "line 2: [akd] has no setting \"thread\""},
    {"[akd]\n\nmemory = lots\n", "line 3: memory is \"lots\""},
    {"memory = 1,5G\n", "must be a size"},
    {"[users]\nweight = 0\n", "from 1 to 10000"},
    {"[users]\njobs = 1\njobs = 2\n", "set twice"},
    {"[user no-such-user]\njobs = 1\n", "no user \"no-such-user\""},
    {"[quotas]\njobs = 1\n", "[quotas] is not"},
    {"threads\n", "line 1: expected"},
};

TEST_EACH(a_mistake_is_named_with_its_line, COUNT_OF(mistakes)) {
    struct config config;
    struct failure failure;
    ck_assert_int_eq(load(mistakes[_i][0], &config, &failure), AKD_BAD_ARGUMENT);
    assert_contains(failure.message, mistakes[_i][1]);
}

static const struct {
    const char *file;
    akd_status status;
    const char *words;
} too_little[] = {
    {"[users]\nshared_memory = 8M", AKD_LIMIT, "shared_memory"},
    {"[users]\nworkspace = 8M", AKD_LIMIT, "workspace quota"},
    {"[users]\nworkspace = 1G\n[akd]\nmemory = 40M", AKD_NO_MEMORY, "akd's memory"},
};

TEST_EACH(a_job_that_can_never_fit_is_refused_and_auto_does_without, COUNT_OF(too_little)) {
    enum {
        COUNT = 4 * MIB
    };
    struct test_daemon daemon = daemon_start_with(too_little[_i].file);
    akd_client *client = daemon_client(&daemon, "cpu");
    uint32_t *keys = shared_keys(client, COUNT), first = keys[0];
    akd_sort_args args = sort_args(keys, COUNT, keys);
    assert_fails(akd_sort(client, &args), too_little[_i].status, too_little[_i].words);
    ck_assert(keys[0] == first && sorts_rightly(client, 1000, 1));
    args.device = "auto";
    assert_ok(akd_sort(client, &args));
    ck_assert(is_counting(keys, COUNT));
    akd_close(client);
    daemon_finish(&daemon);
}

/* A sort of 8 MiB shares twice that, and is expected to take 24 MiB of workspace. */
static const char *const room_for_one[] = {"[users]\nshared_memory = 20M", "memory = 44M"};

TEST_EACH(what_an_idle_client_has_cached_leaves_room_for_another, COUNT_OF(room_for_one)) {
    struct test_daemon daemon = daemon_start_with(room_for_one[_i]);
    akd_client *clients[] = {daemon_client(&daemon, "cpu"), daemon_client(&daemon, "cpu"),
                             daemon_client(&daemon, "cpu")};
    for (size_t turn = 0; turn < 2 * COUNT_OF(clients); turn++)
        ck_assert_msg(sorts_rightly(clients[turn % COUNT_OF(clients)], 2 * MIB, turn), "%s",
                      akd_last_error());
    /* Nor does a client's cache stand in its own way. */
    ck_assert_msg(sorts_rightly(clients[0], MIB, 1), "%s", akd_last_error());
    for (size_t at = 0; at < COUNT_OF(clients); at++)
        akd_close(clients[at]);
    daemon_finish(&daemon);
}

TEST(what_a_running_job_shares_still_counts) {
    struct test_daemon daemon = daemon_start_with("[users]\nshared_memory = 20M");
    akd_client *busy = daemon_client(&daemon, "cpu"), *other = daemon_client(&daemon, "cpu");
    ck_assert(sorts_rightly(other, 2 * MIB, 1));
    akd_reduce_args args = endless_args();
    args.input.data = shared_keys(busy, 3 * MIB);
    akd_job *job;
    assert_ok(akd_submit_reduce(busy, &args, &job));
    await_jobs(busy, 2);
    ck_assert(!sorts_rightly(other, 2 * MIB, 1));
    assert_contains(akd_last_error(), "shared_memory quota");
    ck_assert_int_eq(akd_cancel(job), AKD_CANCELLED);
    ck_assert(sorts_rightly(other, 2 * MIB, 1));
    akd_close(busy);
    akd_close(other);
    daemon_finish(&daemon);
}

static void count_waiting(const akd_job_info *job, void *count) {
    *(int *)count += job->waits_for_room;
}

TEST(a_job_that_does_not_fit_yet_waits) {
    enum {
        ROWS = 1 << 18
    };
    struct test_daemon daemon = daemon_start_with("[users]\nworkspace = 8M");
    akd_client *client = daemon_client(&daemon, "cpu");
    static double products[ROWS];
    akd_reduce_args large = endless_args();
    large.input.shape[0] = ROWS;
    large.input.shape[1] = 1 << 20;
    large.output = products;
    akd_job *running, *waiting;
    assert_ok(akd_submit_reduce(client, &large, &running));
    uint32_t *keys = shared_keys(client, ROWS);
    akd_sort_args args = sort_args(keys, ROWS, keys);
    assert_ok(akd_submit_sort(client, &args, &waiting));
    await_jobs(client, 2);
    int count = 0;
    assert_ok(akd_daemon_inspect(client, &(akd_inspect_args){.size = sizeof(akd_inspect_args),
                                                             .visit_job = count_waiting,
                                                             .context = &count}));
    ck_assert_int_eq(count, 1);
    ck_assert(sorts_rightly(client, 1000, 1));
    ck_assert_int_eq(akd_cancel(running), AKD_CANCELLED);
    assert_ok(akd_wait(waiting, AKD_FOREVER));
    ck_assert(is_counting(keys, ROWS));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(jobs_and_connections_are_counted_across_a_users_clients) {
    struct test_daemon daemon = daemon_start_with("[users]\njobs = 1\nconnections = 2");
    akd_client *clients[] = {daemon_client(&daemon, "cpu"), daemon_client(&daemon, "cpu"),
                             daemon_client(&daemon, "cpu")};
    wait_until(daemon_info(clients[0]).clients == 1);
    akd_job *job = submit_endless(clients[0]);
    await_jobs(clients[0], 1);
    ck_assert(!sorts_rightly(clients[1], 10, 1));
    assert_contains(akd_last_error(), "jobs");
    ck_assert(!sorts_rightly(clients[2], 10, 1));
    assert_contains(akd_last_error(), "connections");
    akd_cancel(job);
    ck_assert(sorts_rightly(clients[1], 10, 1));
    for (size_t at = 0; at < COUNT_OF(clients); at++)
        akd_close(clients[at]);
    daemon_finish(&daemon);
}
