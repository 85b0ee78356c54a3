/* Two real users on one daemon. Only root can become them. */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "raw_client.h"
#include "skip.h"

enum {
    FIRST_USER = 60001,
    SECOND_USER = 60002,
    MEMBERS = 60000 /* the socket's group */
};

__attribute__((constructor)) static void skip_unless_root(void) {
    if (geteuid() == 0)
        return;
    print_skip("every test of two users", "root");
    exit(EXIT_SKIPPED);
}

/* A connection belongs to whoever made it, so this process can hold one for each user. */
static void act_as(uid_t user, gid_t group) {
    ck_assert(seteuid(0) == 0 && setgroups(0, NULL) == 0 && setegid(group) == 0 &&
              seteuid(user) == 0);
}

static struct test_daemon start_open_to(const char *configuration) {
    struct test_daemon daemon = daemon_start_with(configuration);
    ck_assert_int_eq(chmod(daemon.folder, 0711), 0);
    return daemon;
}

static akd_client *client_of(const struct test_daemon *daemon, uid_t user) {
    act_as(user, MEMBERS);
    akd_client *client = daemon_client(daemon, "cpu");
    daemon_info(client);
    act_as(0, 0);
    return client;
}

static void put_number(akd_client *client, const char *name, uint32_t number) {
    assert_ok(akd_put(client, &(akd_put_args){.size = sizeof(akd_put_args),
                                              .name = name,
                                              .input = akd_vector(AKD_U32, &number, 1)}));
}

static void count_array(const akd_named_array *array, void *count) {
    *(int *)count += array != NULL;
}

TEST(a_user_cannot_read_list_replace_or_drop_anothers_array) {
    struct test_daemon daemon = start_open_to("group = 60000");
    akd_client *owner = client_of(&daemon, FIRST_USER), *other = client_of(&daemon, SECOND_USER);
    put_number(owner, "secret", 1);
    akd_named_array found = {.size = sizeof found};
    int count = 0;
    assert_fails(akd_get(other, "secret", &found), AKD_NOT_FOUND, "secret");
    assert_fails(akd_drop(other, "secret"), AKD_NOT_FOUND, "secret");
    assert_ok(akd_list(other, count_array, &count));
    ck_assert_int_eq(count, 0);
    put_number(other, "secret", 2);
    assert_ok(akd_get(owner, "secret", &found));
    ck_assert_uint_eq(*(const uint32_t *)found.array.data, 1);
    akd_close(owner);
    akd_close(other);
    daemon_finish(&daemon);
}

struct seen {
    int clients;
    uint64_t job;
};

static void see_client(const akd_client_info *client, void *seen) {
    ((struct seen *)seen)->clients += client->user != 0;
}

static void see_job(const akd_job_info *job, void *seen) {
    ((struct seen *)seen)->job = job->number;
}

static struct seen seen_by(akd_client *client, bool history) {
    struct seen seen = {0, 0};
    assert_ok(akd_daemon_inspect(client, &(akd_inspect_args){.size = sizeof(akd_inspect_args),
                                                             .visit_client = see_client,
                                                             .visit_job = see_job,
                                                             .context = &seen,
                                                             .history = history}));
    return seen;
}

TEST(a_user_cannot_see_or_cancel_anothers_job_nor_stop_the_daemon) {
    struct test_daemon daemon = start_open_to("group = 60000");
    akd_client *owner = client_of(&daemon, FIRST_USER), *other = client_of(&daemon, SECOND_USER),
               *root = client_of(&daemon, 0);
    akd_job *job = submit_endless(owner);
    await_jobs(owner, 1);
    uint64_t number = seen_by(owner, false).job;
    ck_assert(number != 0 && seen_by(root, false).job == number && seen_by(other, false).job == 0);
    ck_assert(seen_by(root, false).clients == 2 && seen_by(other, false).clients == 1);
    assert_fails(akd_daemon_cancel(other, number), AKD_NOT_FOUND, "no job");
    assert_fails(akd_daemon_stop(other), AKD_PERMISSION, "may stop");
    assert_fails(akd_tune(other, "sim", NULL, NULL), AKD_PERMISSION, "may tune");
    ck_assert_int_eq(akd_wait(job, 0), AKD_PENDING);
    assert_ok(akd_daemon_cancel(owner, number));
    ck_assert_int_eq(akd_wait(job, AKD_FOREVER), AKD_CANCELLED);
    ck_assert(seen_by(owner, true).job == number && seen_by(other, true).job != number);
    akd_close(owner);
    akd_close(other);
    akd_close(root);
    daemon_finish(&daemon);
}

TEST(one_users_quota_leaves_the_other_alone) {
    struct test_daemon daemon = start_open_to("group = 60000\n[user 60001]\nshared_memory = 1M");
    akd_client *small = client_of(&daemon, FIRST_USER), *large = client_of(&daemon, SECOND_USER);
    ck_assert(!sorts_rightly(small, 1 << 20, 1));
    assert_contains(akd_last_error(), "shared_memory");
    ck_assert(sorts_rightly(large, 1 << 20, 1));
    akd_close(small);
    akd_close(large);
    daemon_finish(&daemon);
}

TEST_EACH(a_user_outside_the_group_is_refused, 2) {
    struct test_daemon daemon = start_open_to(_i ? "group = 60000" : "");
    act_as(FIRST_USER, FIRST_USER);
    akd_client *client = daemon_client(&daemon, "cpu");
    assert_fails(akd_daemon_status(client, &(akd_daemon_info){.size = sizeof(akd_daemon_info)}),
                 AKD_PERMISSION, "Permission denied");
    act_as(0, 0);
    akd_close(client);
    daemon_finish(&daemon);
}

static akd_status greet_with(struct raw_client *raw, const char *environment, size_t bytes) {
    Akd__Hello hello = AKD__HELLO__INIT;
    hello.has_environment = true;
    hello.environment = (ProtobufCBinaryData){bytes, (uint8_t *)environment};
    Akd__Question question = QUESTION_OF_KIND(HELLO);
    question.hello = &hello;
    raw_send(raw, question_request(&question), -1);
    return raw_reply(raw);
}

/* No child of akd's can start with the empty C library in that folder. */
TEST_EACH(only_the_daemons_own_user_may_say_where_libraries_are, 2) {
    const uid_t user = _i ? FIRST_USER : 0;
    struct test_daemon daemon = start_open_to("group = 60000");
    char text[128];
    snprintf(text, sizeof text, "%s/libc.so.6", daemon.folder);
    close(creat(text, 0644));
    snprintf(text, sizeof text, "LD_LIBRARY_PATH=%s", daemon.folder);
    struct raw_client raw;
    act_as(user, MEMBERS);
    raw_connect(&raw, &daemon);
    act_as(0, 0);
    ck_assert_int_eq(greet_with(&raw, text, strlen(text) + 1), AKD_OK);
    close(raw.descriptor);
    Akd__Job job = AKD__JOB__INIT;
    job.type = AKD_U8;
    job.device = "sim";
    raw_send_job(&raw, &job);
    ck_assert_int_eq(raw_reply(&raw), user == 0 ? AKD_NO_DEVICE : AKD_OK);

    assert_reply(&raw, greet_with(&raw, text, strlen(text)), AKD_BAD_ARGUMENT, "must end in a NUL");
    ck_assert_int_eq(raw_reply(&raw), AKD_NO_DAEMON);
    channel_close(&raw.channel);
    daemon_finish(&daemon);
}
