/* More connections than select() or the usual limit on descriptors would allow. */
#include <stdio.h>
#include <unistd.h>

#include "fixtures.h"

enum {
    CONNECTIONS = 1000,
    /* A socket, the liveness pipe, the ring's doorbell and a buffer. */
    DESCRIPTORS_EACH = 4,
    COUNT = 1000
};

TEST(a_thousand_connections_each_have_a_job_at_once) {
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    skip_unless(limit.rlim_max >= (rlim_t)(DESCRIPTORS_EACH + 1) * CONNECTIONS,
                "a higher `ulimit -Hn`");
    /* akd must raise the limit that it is given. */
    limit_descriptors(getpid(), 1024);
    struct test_daemon daemon = daemon_start();
    limit_descriptors(getpid(), limit.rlim_max);
    akd_client *observer = daemon_client(&daemon, "cpu");
    int descriptors = descriptors_at_rest(observer);

    static struct {
        akd_client *client;
        akd_job *job;
        uint32_t keys[COUNT];
    } all[CONNECTIONS];
    for (int at = 0; at < CONNECTIONS; at++) {
        all[at].client = daemon_client(&daemon, "cpu");
        fill_shuffled(all[at].keys, COUNT, (uint64_t)at);
        akd_sort_args args = sort_args(all[at].keys, COUNT, all[at].keys);
        assert_ok(akd_submit_sort(all[at].client, &args, &all[at].job));
    }
    ck_assert_uint_eq(daemon_info(observer).clients, CONNECTIONS + 1);
    for (int at = 0; at < CONNECTIONS; at++) {
        assert_ok(akd_wait(all[at].job, AKD_FOREVER));
        ck_assert(is_counting(all[at].keys, COUNT));
        akd_close(all[at].client);
    }
    wait_until(count_descriptors(daemon.pid) <= descriptors);
    akd_close(observer);
    daemon_finish(&daemon);
}
