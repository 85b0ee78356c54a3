/* The tuner, a coordinate descent. From the default values, it takes each tunable in turn, times
 * each candidate on the workloads that ask for it, and moves to the candidate with the best
 * geometric mean.
 *
 * Every run's outputs must be the same bits as with the values held so far. Runs go back and forth
 * between two inputs, so that what the last one left in device memory cannot pass for an answer. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/state.h"
#include "gpu/workloads.h"
#include "run.h"

enum {
    /* An element takes up to 64 bytes with outputs and scratch, and others may use the card. */
    DEVICE_BYTES_PER_ELEMENT = 256,
    /* Of each candidate on each workload. The fastest counts. */
    TIMINGS = 3,
    LINE_SIZE = 512
};

/* A smaller gain may be noise, and the default values are the best tested. */
#define WINNING_TIME_RATIO 0.98

struct tuner {
    struct gpu_backend *gpu;
    struct block_pool pool;
    int64_t elements;
    gpu_tune_report *report;
    void *context;
};

/* A workload with its operands. */
struct timed_job {
    struct tuning_workload workload;
    struct workspace workspace;
    struct job expected[2]; /* each input, with the outputs that it must give */
    struct job tried;       /* with the outputs that each candidate writes */
    unsigned runs;
};

/* Adds the tunables that it asks for. A workload that the device cannot run has none. */
static void find_tunables(struct tuner *tuner, int number, struct tunables *tunables) {
    struct tunables asked = *tunables;
    struct plan_target target = tuner->gpu->target;
    target.asked = &asked;
    struct tuning_workload workload;
    struct failure refusal;
    if (workload_make(number, tuner->elements, &workload, &refusal) == AKD_OK &&
        gpu_dry_run(&target, &workload.job, &tuner->pool, NULL, NULL, &refusal) == AKD_OK)
        *tunables = asked;
}

static akd_status run_job(struct tuner *tuner, const struct job *job, struct failure *failure) {
    tuner->gpu->is_being_tuned = true;
    akd_status status =
        run_here(&tuner->gpu->backend, &tuner->pool, job, NULL, &(struct profile){0}, failure);
    tuner->gpu->is_being_tuned = false;
    return status;
}

static akd_status take_outputs(struct timed_job *timed, struct job *job, struct failure *failure) {
    FOR_EACH_OUTPUT (slot, job) {
        struct operand *output = &job->operands[slot];
        if (output->bytes &&
            !(output->data = workspace_take(&timed->workspace, (size_t)output->bytes, failure)))
            return AKD_NO_MEMORY;
    }
    return AKD_OK;
}

static akd_status set_up(struct tuner *tuner, struct timed_job *timed, struct failure *failure) {
    for (uint64_t seed = 0; seed < 2; seed++) {
        struct job *job = &timed->expected[seed];
        *job = timed->workload.job;
        void *input = workspace_take(&timed->workspace, (size_t)job->input->bytes, failure);
        if (!(job->input->data = input))
            return AKD_NO_MEMORY;
        input_fill(timed->workload.input, job->input->type, input, job_elements(job), seed);
        TRY(take_outputs(timed, job, failure));
        TRY(run_job(tuner, job, failure));
    }
    timed->tried = timed->workload.job;
    return take_outputs(timed, &timed->tried, failure);
}

/* Lowers `ns` to the time of one more run, or leaves it if the device refuses these values. */
static akd_status time_run(struct tuner *tuner, struct timed_job *timed, double *ns,
                           struct failure *failure) {
    const struct job *expected = &timed->expected[timed->runs % 2];
    struct job job = *expected;
    FOR_EACH_OUTPUT (slot, &job)
        job.operands[slot].data = timed->tried.operands[slot].data;
    akd_status status = run_job(tuner, &job, failure);
    if (status != AKD_OK)
        return public_status(status) == AKD_NO_DEVICE || status == AKD_NO_MEMORY ? AKD_OK : status;
    timed->runs++;
    FOR_EACH_OUTPUT (slot, &job)
        if (job.operands[slot].bytes &&
            memcmp(job.operands[slot].data, expected->operands[slot].data,
                   (size_t)job.operands[slot].bytes) != 0)
            return fail(failure, AKD_DEVICE_FAILED, "it gave a different answer");
    if (tuner->gpu->kernel_ns <= 0)
        return fail(failure, AKD_NO_DEVICE, "the device does not time its kernels");
    *ns = fmin(*ns, (double)tuner->gpu->kernel_ns);
    return AKD_OK;
}

/* The timing of one tunable's values, of which the default is first. A score is the sum of the
 * logarithms of a value's times. */
struct tunable_sweep {
    const struct gpu_tunable *tunable;
    int count, workloads;
    int values[1 + GPU_MAX_CANDIDATES];
    double scores[1 + GPU_MAX_CANDIDATES];
};

/* The values take turns, so that a change in the card's clock falls on all of them. */
static akd_status time_candidates(struct tuner *tuner, struct timed_job *timed,
                                  struct tunable_sweep *sweep, struct failure *failure) {
    const char *name = sweep->tunable->name;
    settings_put(&tuner->gpu->settings, name, sweep->values[0]);
    TRY(set_up(tuner, timed, failure));
    double best[1 + GPU_MAX_CANDIDATES];
    for (int at = 0; at <= GPU_MAX_CANDIDATES; at++)
        best[at] = INFINITY;
    for (int turn = 0; turn < TIMINGS * sweep->count; turn++) {
        int at = turn % sweep->count;
        if (isinf(sweep->scores[at]) || (turn >= sweep->count && isinf(best[at])))
            continue;
        settings_put(&tuner->gpu->settings, name, sweep->values[at]);
        akd_status status = time_run(tuner, timed, &best[at], failure);
        if (status != AKD_OK)
            return fail(failure, status, "with %s at %d, %s", name, sweep->values[at],
                        failure->message);
    }
    for (int at = 0; at < sweep->count; at++)
        sweep->scores[at] += log(best[at]);
    sweep->workloads++;
    return AKD_OK;
}

static akd_status run_workload(struct tuner *tuner, int number, struct tunable_sweep *sweep,
                               struct failure *failure) {
    struct timed_job timed = {0};
    TRY(workload_make(number, tuner->elements, &timed.workload, failure));
    workspace_init(&timed.workspace, &tuner->pool);
    akd_status status = time_candidates(tuner, &timed, sweep, failure);
    workspace_release(&timed.workspace);
    if (status != AKD_OK)
        return fail(failure, status, "cannot tune on \"%s\": %s", timed.workload.name,
                    failure->message);
    return AKD_OK;
}

static double mean_us(const struct tunable_sweep *sweep, int at) {
    return exp(sweep->scores[at] / sweep->workloads) / 1000;
}

/* "sort.items: 8 (16 takes 120.5 us, 4 takes 130.0 us, 8 takes 101.2 us, 32 does not run)" */
static void report_sweep(const struct tuner *tuner, const struct tunable_sweep *sweep,
                         int fastest) {
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "%.64s: %d (", sweep->tunable->name, sweep->values[fastest]);
    for (int at = 0; at < sweep->count; at++) {
        size_t used = strlen(line);
        const char *next = at + 1 < sweep->count ? ", " : ")";
        if (isinf(sweep->scores[at]))
            snprintf(line + used, sizeof line - used, "%d does not run%s", sweep->values[at], next);
        else
            snprintf(line + used, sizeof line - used, "%d takes %.1f us%s", sweep->values[at],
                     mean_us(sweep, at), next);
    }
    tuner->report(tuner->context, line);
}

static akd_status tune_one(struct tuner *tuner, const struct gpu_tunable *tunable,
                           struct failure *failure) {
    struct tunable_sweep sweep = {.tunable = tunable, .count = 1, .values = {tunable->usual}};
    for (int choice = 0; choice < candidate_count(tunable); choice++)
        if (tunable->candidates[choice] != tunable->usual)
            sweep.values[sweep.count++] = tunable->candidates[choice];
    for (int number = 0; number < workload_count; number++) {
        struct tunables asked = {0};
        settings_put(&tuner->gpu->settings, tunable->name, tunable->usual);
        find_tunables(tuner, number, &asked);
        if (tunables_have(&asked, tunable))
            TRY(run_workload(tuner, number, &sweep, failure));
    }
    int fastest = 0;
    for (int at = 1; at < sweep.count && sweep.workloads; at++)
        if (mean_us(&sweep, at) <
            fmin(mean_us(&sweep, fastest), WINNING_TIME_RATIO * mean_us(&sweep, 0)))
            fastest = at;
    settings_put(&tuner->gpu->settings, tunable->name, sweep.values[fastest]);
    if (sweep.workloads)
        report_sweep(tuner, &sweep, fastest);
    return AKD_OK;
}

static akd_status tune_all(struct tuner *tuner, struct failure *failure) {
    struct tunables tunables = {0};
    for (int number = 0; number < workload_count; number++)
        find_tunables(tuner, number, &tunables);
    if (tunables.count == 0)
        return fail(failure, AKD_NO_DEVICE, "the device runs no job that can be tuned");
    for (int at = 0; at < tunables.count; at++)
        TRY(tune_one(tuner, tunables.items[at], failure));
    return AKD_OK;
}

akd_status gpu_tune(struct backend *backend, gpu_tune_report *report, void *context,
                    struct failure *failure) {
    struct gpu_backend *gpu = (struct gpu_backend *)backend;
    const struct settings before = gpu->settings;
    /* Better to learn now than after minutes of work. */
    if (!settings_save(&before, gpu->cache, gpu->device))
        return fail(failure, AKD_SYSTEM,
                    "there is nowhere to keep the result: set AKD_CACHE_DIR to a folder that only "
                    "akd's user can write to");

    struct tuner tuner = {
        .gpu = gpu, .elements = WORKLOAD_LEAST_ELEMENTS, .report = report, .context = context};
    uint64_t bytes = gpu->device->info.emulated ? 0 : gpu->device->info.memory_bytes;
    bytes = bytes < gpu->memory.limit ? bytes : gpu->memory.limit;
    while (tuner.elements < WORKLOAD_MOST_ELEMENTS &&
           (uint64_t)tuner.elements * 2 * DEVICE_BYTES_PER_ELEMENT <= bytes)
        tuner.elements *= 2;
    block_pool_init(&tuner.pool, 0);
    gpu->settings = (struct settings){0};
    akd_status status = tune_all(&tuner, failure);
    block_pool_trim(&tuner.pool);
    backend->trim(backend);
    if (status == AKD_OK && !settings_save(&gpu->settings, gpu->cache, gpu->device))
        status = fail_errno(failure, "cannot keep the result");
    if (status != AKD_OK)
        gpu->settings = before;
    return status;
}
