/* Many clients on one daemon, for AKD_SOAK_SECONDS. The run is cut into rounds, and what the daemon
 * and a client that is never killed hold after each may not grow beyond the first. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "crowd.h"

enum {
    ROUNDS = 4,
    /* A longer run can afford the ten idle seconds after which akd gives its workspaces back. */
    LONG_SECONDS = 120,
    /* What an allocator keeps, and the history of jobs, come and go within this. */
    SLACK_KIB = 8 << 10,
    /* A client's pool gains a buffer for each new size of array. */
    POOL_DESCRIPTORS = 16
};

/* A sanitizer's allocator keeps what is freed, and itself looks for leaks as akd ends. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool memory_is_telling = false;
#else
static const bool memory_is_telling = true;
#endif

struct sample {
    int64_t daemon_kib, workspace_kib, client_kib;
    int64_t daemon_descriptors; /* beside its buffers' */
    int64_t client_descriptors;
};

static int64_t private_kib(pid_t process) {
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", process);
    FILE *status = fopen(path, "re");
    ck_assert_ptr_nonnull(status);
    int64_t kib = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", strlen("RssAnon:")) == 0)
            kib = strtoll(line + strlen("RssAnon:"), NULL, 10);
    fclose(status);
    ck_assert_int_gt(kib, 0);
    return kib;
}

static struct sample take_sample(const struct crowd *crowd) {
    akd_daemon_info info = daemon_info(crowd->observer);
    return (struct sample){.daemon_kib = private_kib(crowd->daemon.pid),
                           .workspace_kib = (int64_t)info.workspace_bytes >> 10,
                           .client_kib = private_kib(crowd->clients[0]),
                           .daemon_descriptors =
                               count_descriptors(crowd->daemon.pid) - (int64_t)info.buffers,
                           .client_descriptors = count_descriptors(crowd->clients[0])};
}

/* A connection has a socket and its ring's doorbell. */
static struct sample settled_sample(const struct crowd *crowd) {
    int64_t most = crowd->before.descriptors - crowd->before.buffers + 2 * crowd->plan.survivors;
    struct sample sample;
    wait_until((sample = take_sample(crowd)).daemon_descriptors <= most);
    return sample;
}

/* akd stops counting its workspaces before it has unmapped them. */
static void await_trim(const struct crowd *crowd) {
    wait_until(daemon_info(crowd->observer).workspace_bytes == 0);
    for (int64_t before = INT64_MAX, now; (now = private_kib(crowd->daemon.pid)) < before; sleep(1))
        before = now;
}

static void print_round(const struct crowd *crowd, struct sample sample) {
    int64_t right = 0;
    for (int at = 0; at < crowd->plan.clients; at++)
        right += crowd->tally->right[at];
    printf("%jd right answers, %jd kills. akd: %jd KiB, %jd descriptors. A client: %jd KiB, %jd.\n",
           (intmax_t)right, (intmax_t)crowd->kills, (intmax_t)sample.daemon_kib,
           (intmax_t)sample.daemon_descriptors, (intmax_t)sample.client_kib,
           (intmax_t)sample.client_descriptors);
    fflush(stdout);
}

TEST(sixty_four_clients_get_right_answers_and_nothing_grows) {
    int64_t seconds = soak_seconds();
    struct crowd crowd;
    crowd_open(&crowd, (struct crowd_plan){.clients = CROWD_MAX_CLIENTS,
                                           .survivors = 8,
                                           .longest_pause_us = 150000,
                                           .mix.gpu_one_in = 30});
    struct sample first = {0};
    for (int round = 0; round < ROUNDS; round++) {
        crowd_start(&crowd);
        for (int64_t end = clock_ns() + seconds * NS_PER_SECOND / ROUNDS; clock_ns() < end;)
            crowd_disturb(&crowd);
        crowd_rest(&crowd);
        use_the_worker(crowd.observer);
        if (seconds >= LONG_SECONDS)
            await_trim(&crowd);
        struct sample now = settled_sample(&crowd);
        print_round(&crowd, now);
        first = round == 0 ? now : first;
        ck_assert_int_le(now.client_descriptors, first.client_descriptors + POOL_DESCRIPTORS);
        if (memory_is_telling) {
            ck_assert_int_le(now.daemon_kib - now.workspace_kib, first.daemon_kib + SLACK_KIB);
            ck_assert_int_le(now.client_kib, first.client_kib + SLACK_KIB);
        }
    }
    crowd_close(&crowd);
}
