/* Each allocation and system call of a scenario fails in turn, in libakd and then in akd. The
 * scenario must give the right answer or an error. Afterwards the same client must get it done, and
 * neither side may have leaked a descriptor, a mapping or (under AddressSanitizer) memory. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "failure.h"
#include "faults.h"
#include "fixtures.h"

enum {
    FEW = 100,
    /* Enough for a workspace, and for the daemon's threads. */
    MANY = 70000
};

static uint32_t keys[MANY], sorted[MANY];

/* ---- Scenarios ---- */

/* An assertion allocates, and so must wait until the scenario is over. */
static akd_status right_if(bool condition, akd_status status) {
    return condition ? status : AKD_WRONG_RESULT;
}

static akd_status sort_on(akd_client *client, const char *device, int64_t count) {
    fill_shuffled(keys, count, 1);
    memset(sorted, 0, sizeof sorted);
    akd_sort_args args = sort_args(keys, count, sorted);
    args.device = device;
    TRY(akd_sort(client, &args));
    return right_if(is_counting(sorted, count), AKD_OK);
}

static akd_status sort_here_and_there(akd_client *client) {
    TRY(sort_on(client, "local", MANY));
    TRY(sort_on(client, "cpu", FEW));
    return sort_on(client, "cpu", MANY);
}

/* The input must be whole if the job fails, and nothing may write to it afterwards. */
static akd_status sort_in_place(akd_client *client) {
    void *shared;
    TRY(akd_alloc(client, sizeof keys, &shared));
    fill_shuffled(keys, MANY, 2);
    akd_sort_args args = sort_args(memcpy(shared, keys, sizeof keys), MANY, shared);
    akd_status status = akd_sort(client, &args);
    status = right_if(status == AKD_OK ? is_counting(shared, MANY)
                                       : memcmp(shared, keys, sizeof keys) == 0,
                      status);
    akd_free(client, shared);
    return status;
}

static akd_status submit_and_cancel(akd_client *client) {
    akd_reduce_args args = endless_args();
    akd_job *job;
    TRY(akd_event_descriptor(client, &(int){0}));
    TRY(akd_submit_reduce(client, &args, &job));
    akd_status status =
        akd_daemon_status(client, &(akd_daemon_info){.size = sizeof(akd_daemon_info)});
    akd_status outcome = akd_cancel(job);
    return right_if(outcome != AKD_OK, outcome == AKD_CANCELLED ? status : outcome);
}

static akd_status sum_squares(akd_client *client, akd_array input) {
    uint64_t sum = 0;
    akd_variable variable = {"x", AKD_U32, input.data, FEW, AKD_ARRAY};
    TRY(akd_mapreduce(client, &(akd_mapreduce_args){.size = sizeof(akd_mapreduce_args),
                                                    .expression = {"x * x", FEW, &variable, 1},
                                                    .output = &sum}));
    return right_if(sum == (FEW - 1) * FEW * (2 * FEW - 1) / 6, AKD_OK);
}

static akd_status use_named_array(akd_client *client) {
    fill_shuffled(keys, FEW, 3);
    TRY(akd_put(client, &(akd_put_args){sizeof(akd_put_args), "keys",
                                        .input = akd_vector(AKD_U32, keys, FEW)}));
    akd_named_array found = {.size = sizeof found};
    TRY(akd_get(client, "keys", &found));
    akd_status status = sum_squares(client, found.array);
    akd_free(client, found.array.data);
    return status == AKD_OK ? akd_drop(client, "keys") : status;
}

static akd_status sort_on_a_gpu(akd_client *client) {
    return sort_on(client, "sim", FEW);
}

typedef akd_status scenario(akd_client *client);

static scenario *const scenarios[] = {sort_here_and_there, sort_in_place, submit_and_cancel,
                                      use_named_array, sort_on_a_gpu};

/* ---- Trials ---- */

struct trial {
    struct test_daemon daemon;
    struct fault_plan *daemons_plan, *plan;
    int descriptors_at_exit; /* of a daemon in which nothing failed; 0 until that is known */
};

static void start_faulty_daemon(struct trial *trial) {
    int file = memfd_create("plan", 0);
    ck_assert_int_eq(ftruncate(file, sizeof(struct fault_plan)), 0);
    trial->daemons_plan =
        mmap(NULL, sizeof(struct fault_plan), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    trial->daemon = daemon_prepare();
    trial->daemon.pid = fork();
    if (trial->daemon.pid == 0) {
        char number[16];
        snprintf(number, sizeof number, "%d", file);
        setenv(FAULT_PLAN_VARIABLE, number, true);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(FAULTY_AKD, "akd", "--socket", trial->daemon.socket, "--config", "/dev/null",
              "--threads", "2", NULL);
        _exit(127);
    }
    close(file);
    daemon_await(&trial->daemon);
}

static void finish_faulty_daemon(struct trial *trial) {
    daemon_finish(&trial->daemon);
    ck_assert_int_eq(trial->daemons_plan->mapped_bytes, 0);
    if (!trial->descriptors_at_exit)
        trial->descriptors_at_exit = trial->daemons_plan->descriptors_at_exit;
    ck_assert_int_gt(trial->descriptors_at_exit, STDERR_FILENO);
    ck_assert_int_eq(trial->daemons_plan->descriptors_at_exit, trial->descriptors_at_exit);
    munmap(trial->daemons_plan, sizeof(struct fault_plan));
}

/* False if the scenario has fewer calls than the plan lets by. */
static bool run_trial(const struct trial *trial, scenario *run) {
    struct fault_plan *plan = trial->plan;
    akd_client *observer = daemon_client(&trial->daemon, "cpu"), *client;
    wait_until(daemon_info(observer).clients == 1);
    int descriptors = count_descriptors(getpid());
    akd_options options = {.size = sizeof options, .socket = trial->daemon.socket, .device = "cpu"};

    fault_plan = plan == trial->daemons_plan ? NULL : plan;
    plan->is_armed = true;
    akd_status status = akd_connect(&options, &client);
    status = status == AKD_OK ? run(client) : status;
    plan->is_armed = false;
    ck_assert_msg(status != AKD_WRONG_RESULT, "%s failed, and the data is wrong",
                  plan->failed_call);
    ck_assert_msg(status == AKD_OK || (plan->error && !strstr(akd_last_error(), "has not ended")),
                  "%s failed, and then: %s", plan->failed_call, akd_last_error());
    /* akd may yet be ending the connection over the fault, or pausing before another try. */
    while (client && plan->error && (status = run(client)) != AKD_OK) {
        ck_assert_int_ne(status, AKD_WRONG_RESULT);
        pause_briefly();
    }
    akd_close(client);
    ck_assert(!fault_plan || fault_plan->mapped_bytes == 0);
    fault_plan = NULL;

    ck_assert_int_eq(count_descriptors(getpid()), descriptors);
    akd_daemon_info info;
    wait_until((info = daemon_info(observer)).clients == 1 && info.buffers == 0);
    ck_assert_uint_eq(info.jobs_active, 0);
    akd_close(observer);
    return plan->error;
}

enum {
    /* Each scenario meets a passing fault and then a lasting one. But the GPU's, which is the last,
     * starts three processes and is nothing new to libakd: it gets one series. */
    CPU_TRIALS = 2 * (COUNT_OF(scenarios) - 1),
    NO_FAULT = -1,
    LEAST_CALLS = 20
};

TEST_EACH(libakd_survives_the_failure_of_each_call, CPU_TRIALS) {
    struct fault_plan plan;
    struct trial trial = {.plan = &plan};
    start_faulty_daemon(&trial);
    int64_t calls = 0;
    do
        plan = (struct fault_plan){.lasts = _i % 2, .calls_left = calls++};
    while (run_trial(&trial, scenarios[_i / 2]));
    ck_assert_int_gt(calls, LEAST_CALLS);
    finish_faulty_daemon(&trial);
}

/* Each trial has a new daemon, since a warm one allocates less. That is slow, so a scenario's two
 * series share its calls between them, unless the test is thorough. */
TEST_EACH(akd_survives_the_failure_of_each_call, CPU_TRIALS + 1) {
    struct trial trial = {0};
    int64_t calls = NO_FAULT, stride = is_thorough() || _i == CPU_TRIALS ? 1 : 2;
    for (bool goes_on = true; goes_on; calls = calls == NO_FAULT ? _i % stride : calls + stride) {
        start_faulty_daemon(&trial);
        trial.plan = trial.daemons_plan;
        trial.plan->lasts = _i % 2;
        trial.plan->calls_left = calls;
        goes_on = run_trial(&trial, scenarios[_i / 2]) || calls == NO_FAULT;
        finish_faulty_daemon(&trial);
    }
    ck_assert_int_gt(calls, LEAST_CALLS);
}
