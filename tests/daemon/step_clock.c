/* Linked into a second akd, whose jobs then take the same time on any machine under any load.
 *
 * The threads that run jobs get a clock that only their steps advance. The loop's thread keeps the
 * real one, as does the code inside a step. */
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "gpu/gpu.h"
#include "run.h"
#include "suite/suite.h"

/* For each byte of the job's element. No real job of these tests takes as long as one such step. */
#define STEP_NS (10 * NS_PER_SECOND)

enum {
    /* In the worker of the card that AKD_TEST_QUICK_CARD names. No real job is as quick. */
    QUICK_STEP_NS = 100,
    /* For each look at the clock, so that a thread which spins until a deadline reaches it. */
    TICK_NS = 10
};

static int64_t step_ns = STEP_NS;
static _Thread_local bool has_real_clock;
static _Thread_local int64_t now_ns;

/* A worker's last argument is its card. */
__attribute__((constructor)) static void start(int count, char **arguments) {
    const char *quick_card = getenv("AKD_TEST_QUICK_CARD");
    if (quick_card && strcmp(quick_card, arguments[count - 1]) == 0)
        step_ns = QUICK_STEP_NS;
    has_real_clock = true;
}

/* The linker puts each wrapper in the place of the real function. */
__typeof__(clock_gettime) __real_clock_gettime, __wrap_clock_gettime;
__typeof__(gpu_open) __real_gpu_open, __wrap_gpu_open;
__typeof__(suite_run) __real_suite_run, __wrap_suite_run;
__typeof__(run_step) __real_run_step, __wrap_run_step;

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    if (has_real_clock)
        return __real_clock_gettime(clock, time);
    now_ns += TICK_NS;
    *time = timespec_of(now_ns);
    return 0;
}

/* So that no job starts on a worker's loop. */
akd_status __wrap_gpu_open(const char *driver, int index, struct backend **backend,
                           struct failure *failure) {
    TRY(__real_gpu_open(driver, index, backend, failure));
    (*backend)->is_prepared = NULL;
    return AKD_OK;
}

/* A whole self-test takes a stand-in ten seconds or more. AKD_TEST_SELF_TEST picks some cases. */
akd_status __wrap_suite_run(const struct suite_subject *subject,
                            const struct suite_options *options, int64_t *passed,
                            struct failure *failure) {
    struct suite_options fewer = *options;
    fewer.only = getenv("AKD_TEST_SELF_TEST");
    return __real_suite_run(subject, &fewer, passed, failure);
}

void __wrap_run_step(struct run *run, int64_t index, int thread) {
    bool had_real_clock = has_real_clock;
    has_real_clock = true;
    __real_run_step(run, index, thread);
    has_real_clock = had_real_clock;
    now_ns += step_ns * type_size(run->job->input->type);
}
