#include "crowd.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

int64_t soak_seconds(void) {
    const char *setting = getenv("AKD_SOAK_SECONDS");
    return setting ? atoll(setting) : 2;
}

static void pause_up_to(struct random *random, int longest_us) {
    usleep((useconds_t)random_below(random, longest_us));
}

static _Noreturn void be_client(const struct crowd *crowd, int which, struct random random) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    akd_client *client;
    void *shared = NULL;
    uint32_t *resident = NULL;
    struct job_mix mix = crowd->plan.mix;
    akd_options options = {.size = sizeof options, .socket = crowd->daemon.socket};
    if (akd_connect(&options, &client) != AKD_OK)
        _exit(1);
    for (struct tally *tally = crowd->tally;; pause_up_to(&random, crowd->plan.longest_pause_us)) {
        if (!shared && akd_alloc(client, sizeof(uint32_t[CHECKED_JOB_WORDS]), &shared) != AKD_OK)
            _exit(1);
        tally->right[which] += random_one_in(&random, 2 * mix.gpu_one_in)
                                   ? run_automatic_job(client, mix, &resident, shared)
                                   : run_checked_job(client, mix, &random, shared);
        /* An array that was taken back from a stopped daemon is copied from then on. */
        if (random_one_in(&random, 20)) {
            akd_free(client, shared);
            shared = NULL;
        }
        if (tally->must_rest) {
            tally->resting++;
            wait_until(!tally->must_rest);
            tally->resting--;
        }
    }
}

static void start_client(struct crowd *crowd, int which) {
    struct random random = {random_bits(&crowd->random)};
    crowd->clients[which] = fork();
    if (crowd->clients[which] == 0)
        be_client(crowd, which, random);
    ck_assert_int_gt(crowd->clients[which], 0);
}

static void assert_no_client_failed(const struct crowd *crowd) {
    for (int at = 0; at < crowd->plan.clients; at++)
        ck_assert_msg(!crowd->clients[at] || is_running(crowd->clients[at]), "client %d failed",
                      at);
}

static void end_client(struct crowd *crowd, int which) {
    kill(crowd->clients[which], SIGKILL);
    ck_assert_int_eq(exit_status_of(crowd->clients[which]), -SIGKILL);
    crowd->clients[which] = 0;
}

static void add_reserved(const akd_device_info *device, void *holdings) {
    ((struct holdings *)holdings)->reserved_bytes += (int64_t)device->reserved_bytes;
}

static struct holdings holdings_of(const struct crowd *crowd) {
    akd_daemon_info info = {.size = sizeof info};
    struct holdings held = {.descriptors = descriptors_at_rest(crowd->observer)};
    assert_ok(
        akd_daemon_inspect(crowd->observer, &(akd_inspect_args){.size = sizeof(akd_inspect_args),
                                                                .daemon = &info,
                                                                .visit_device = add_reserved,
                                                                .context = &held}));
    held.workers_descriptors = count_descriptors(daemon_worker(&crowd->daemon));
    held.buffers = (int64_t)info.buffers;
    held.buffer_bytes = (int64_t)info.buffer_bytes;
    return held;
}

static bool is_within(struct holdings now, struct holdings most) {
    return now.descriptors <= most.descriptors &&
           now.workers_descriptors <= most.workers_descriptors && now.buffers <= most.buffers &&
           now.buffer_bytes <= most.buffer_bytes && now.reserved_bytes <= most.reserved_bytes;
}

void crowd_open(struct crowd *crowd, struct crowd_plan plan) {
    *crowd = (struct crowd){.plan = plan, .daemon = daemon_start(), .random = {1}};
    crowd->observer = daemon_client(&crowd->daemon, NULL);
    use_the_worker(crowd->observer);
    crowd->before = holdings_of(crowd);
    crowd->tally =
        mmap(NULL, sizeof *crowd->tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(crowd->tally != MAP_FAILED);
}

void crowd_start(struct crowd *crowd) {
    crowd->tally->must_rest = false;
    wait_until(crowd->tally->resting == 0);
    for (int at = 0; at < crowd->plan.clients; at++)
        if (!crowd->clients[at])
            start_client(crowd, at);
}

/* Longer than a client waits for a stopped daemon, or the daemon for a stopped worker. */
static void stop_for_long(pid_t victim) {
    enum {
        LONG_STOP_US = 800000
    };
    if (!victim)
        return;
    kill(victim, SIGSTOP);
    usleep(LONG_STOP_US);
    kill(victim, SIGCONT);
}

/* These cost time, so they come by turns and not by chance. False if it is no such turn. */
static bool disturb_deeply(struct crowd *crowd) {
    int64_t turn = crowd->events++ % 120;
    if (turn == 10)
        stop_for_long(crowd->daemon.pid);
    else if (turn == 20)
        stop_for_long(daemon_worker(&crowd->daemon));
    else if (turn % 60 == 30 && crowd->plan.mix.daemon_dies)
        daemon_remove_folder(&crowd->daemon);
    else
        return false;
    return true;
}

void crowd_disturb(struct crowd *crowd) {
    enum {
        LONGEST_PAUSE_US = 30000
    };
    struct random *random = &crowd->random;
    pause_up_to(random, LONGEST_PAUSE_US);
    if (disturb_deeply(crowd))
        return;
    /* The daemon and its worker each count for a few clients. */
    int which = (int)random_below(random, crowd->plan.clients + 8);
    bool is_client = which < crowd->plan.clients, is_daemon = !is_client && which % 2;
    pid_t victim = is_client   ? crowd->clients[which]
                   : is_daemon ? crowd->daemon.pid
                               : daemon_worker(&crowd->daemon);
    if (!victim)
        return;
    if (random_one_in(random, 2) || which < crowd->plan.survivors ||
        (is_daemon && !crowd->plan.mix.daemon_dies)) {
        kill(victim, SIGSTOP);
        pause_up_to(random, LONGEST_PAUSE_US);
        kill(victim, SIGCONT);
        return;
    }
    crowd->kills++;
    if (is_daemon) {
        daemon_kill(&crowd->daemon);
        mkdir(crowd->daemon.folder, S_IRWXU);
        daemon_restart(&crowd->daemon);
    } else if (is_client) {
        end_client(crowd, which);
        start_client(crowd, which);
    } else {
        kill(victim, SIGKILL);
    }
}

void crowd_rest(struct crowd *crowd) {
    struct tally *tally = crowd->tally;
    int64_t enough[CROWD_MAX_CLIENTS] = {0};
    daemon_await(&crowd->daemon);
    for (int at = 0; at < crowd->plan.clients; at++)
        enough[at] = tally->right[at] + 2;
    for (int at = 0; at < crowd->plan.clients; at++) {
        for (; tally->right[at] < enough[at]; pause_briefly())
            ck_assert_msg(is_running(crowd->clients[at]), "client %d failed", at);
        if (at >= crowd->plan.survivors)
            end_client(crowd, at);
    }
    for (tally->must_rest = true; tally->resting < crowd->plan.survivors; pause_briefly())
        assert_no_client_failed(crowd);
    wait_until(daemon_info(crowd->observer).clients == (uint64_t)crowd->plan.survivors + 1);
}

void crowd_close(struct crowd *crowd) {
    for (int at = 0; at < crowd->plan.survivors; at++)
        end_client(crowd, at);
    use_the_worker(crowd->observer);
    wait_until(is_within(holdings_of(crowd), crowd->before));
    akd_close(crowd->observer);
    daemon_finish(&crowd->daemon);
}
