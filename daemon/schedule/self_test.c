#include "schedule/self_test.h"

#include <stdlib.h>

#include "clock.h"
#include "container.h"
#include "operations.h"
#include "suite/suite.h"

/* `auto` runs such a job on the CPU, so the device may still be trusted with the rest. */
static void allow_refusal(const char *description, const char *reason, void *context) {
    (void)description, (void)reason, (void)context;
}

/* About one of each operation that `auto` may send to a GPU, for each type. */
static const struct suite_options short_run = {.cases = 280,
                                               .max_length = 1 << 18,
                                               .max_pitfall_length = 1 << 10,
                                               .takes = operation_may_move,
                                               .refused = allow_refusal};

/* The suite runs on a thread of libuv's, and hands each job to the loop. */
struct self_test {
    struct scheduler *scheduler;
    uv_work_t suite;
    uv_async_t job_is_ready;
    uv_sem_t job_is_done;
    struct task task;
    struct failure outcome;
    void (*done)(const struct failure *outcome, void *context);
    void *context;
};

static void on_job_done(struct task *task) {
    uv_sem_post(&CONTAINER_OF(task, struct self_test, task)->job_is_done);
}

static void on_job_ready(uv_async_t *async) {
    struct self_test *test = CONTAINER_OF(async, struct self_test, job_is_ready);
    scheduler_submit(test->scheduler, &test->task);
}

static akd_status run_job(void *context, const struct job *job, struct failure *failure) {
    struct self_test *test = context;
    task_init(&test->task, clock_ns(), on_job_done);
    test->task.job = *job;
    test->task.owner = (struct owner){.user_weight = USUAL_WEIGHT, .client_weight = USUAL_WEIGHT};
    uv_async_send(&test->job_is_ready);
    uv_sem_wait(&test->job_is_done);
    *failure = test->task.failure;
    return failure->status;
}

static void run_suite(uv_work_t *work) {
    struct self_test *test = CONTAINER_OF(work, struct self_test, suite);
    struct suite_subject subject = {
        .command = "akctl selftest --device DEVICE", .run = run_job, .context = test};
    int64_t passed;
    test->outcome.status = suite_run(&subject, &short_run, &passed, &test->outcome);
}

static void on_closed(uv_handle_t *async) {
    free(CONTAINER_OF(async, struct self_test, job_is_ready));
}

static void on_suite_done(uv_work_t *work, int status) {
    (void)status;
    struct self_test *test = CONTAINER_OF(work, struct self_test, suite);
    test->done(&test->outcome, test->context);
    uv_sem_destroy(&test->job_is_done);
    uv_close((uv_handle_t *)&test->job_is_ready, on_closed);
}

akd_status self_test_start(struct scheduler *scheduler,
                           void (*done)(const struct failure *outcome, void *context),
                           void *context, struct failure *failure) {
    struct self_test *test = malloc(sizeof *test);
    if (!test)
        return fail_errno(failure, "cannot start the self-test");
    *test = (struct self_test){.scheduler = scheduler, .done = done, .context = context};
    uv_sem_init(&test->job_is_done, 0);
    uv_async_init(scheduler->loop, &test->job_is_ready, on_job_ready);
    uv_queue_work(scheduler->loop, &test->suite, run_suite, on_suite_done);
    return AKD_OK;
}
