/* The tuner. From the usual values, it takes each tunable in turn, times each candidate on the
 * exercises that ask for it, and moves to the candidate with the best geometric mean.
 *
 * Every run's outputs must be the same bits as with the values held so far. Runs go back and forth
 * between two inputs, so that what the last one left in device memory cannot pass for an answer. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/exercises.h"
#include "gpu/state.h"
#include "run.h"

enum {
    /* An element takes up to 64 bytes with outputs and scratch, and others may use the card. */
    DEVICE_BYTES_PER_ELEMENT = 256,
    /* Of each candidate on each exercise. The fastest counts. */
    TIMINGS = 3,
    LINE_SIZE = 512
};

/* A smaller gain may be noise, and the usual values are the best tested. */
#define WORTHWHILE 0.98

struct tuner {
    struct gpu_backend *gpu;
    struct block_pool pool;
    int64_t elements;
    gpu_tune_report *report;
    void *context;
};

/* An exercise with its operands. */
struct trial {
    struct exercise exercise;
    struct workspace workspace;
    struct job answered[2]; /* each input, with the outputs that it must give */
    void *outputs[SLOT_COUNT];
    unsigned runs;
};

/* Adds the tunables that it asks for. An exercise that the device cannot run has none. */
static void find_tunables(struct tuner *tuner, int number, struct tunables *tunables) {
    struct tunables asked = *tunables;
    struct plan_target target = tuner->gpu->target;
    target.asked = &asked;
    struct exercise exercise;
    struct failure refusal;
    if (exercise_make(number, tuner->elements, &exercise, &refusal) == AKD_OK &&
        gpu_foresee(&target, &exercise.job, &tuner->pool, NULL, NULL, &refusal) == AKD_OK)
        *tunables = asked;
}

static akd_status run_job(struct tuner *tuner, const struct job *job, struct failure *failure) {
    tuner->gpu->is_being_tuned = true;
    akd_status status =
        run_here(&tuner->gpu->backend, &tuner->pool, job, NULL, &(struct profile){0}, failure);
    tuner->gpu->is_being_tuned = false;
    return status;
}

static akd_status take_outputs(struct trial *trial, void *data[SLOT_COUNT],
                               struct failure *failure) {
    const int64_t *bytes = trial->exercise.job.bytes;
    for (enum slot slot = SLOT_FIRST_OUTPUT; slot < SLOT_COUNT; slot++)
        if (bytes[slot] &&
            !(data[slot] = workspace_take(&trial->workspace, (size_t)bytes[slot], failure)))
            return AKD_NO_MEMORY;
    return AKD_OK;
}

static akd_status set_up(struct tuner *tuner, struct trial *trial, struct failure *failure) {
    for (uint64_t seed = 0; seed < 2; seed++) {
        struct job *job = &trial->answered[seed];
        *job = trial->exercise.job;
        void *input = workspace_take(&trial->workspace, (size_t)job->bytes[SLOT_INPUT], failure);
        if (!(job->data[SLOT_INPUT] = input))
            return AKD_NO_MEMORY;
        input_fill(trial->exercise.input, job->type, input, job_elements(job), seed);
        TRY(take_outputs(trial, job->data, failure));
        TRY(run_job(tuner, job, failure));
    }
    return take_outputs(trial, trial->outputs, failure);
}

/* Lowers `ns` to the time of one more run, or leaves it if the device refuses these values. */
static akd_status time_run(struct tuner *tuner, struct trial *trial, double *ns,
                           struct failure *failure) {
    const struct job *answered = &trial->answered[trial->runs % 2];
    struct job job = *answered;
    for (enum slot slot = SLOT_FIRST_OUTPUT; slot < SLOT_COUNT; slot++)
        job.data[slot] = trial->outputs[slot];
    akd_status status = run_job(tuner, &job, failure);
    if (status != AKD_OK)
        return public_status(status) == AKD_NO_DEVICE || status == AKD_NO_MEMORY ? AKD_OK : status;
    trial->runs++;
    for (enum slot slot = SLOT_FIRST_OUTPUT; slot < SLOT_COUNT; slot++)
        if (job.bytes[slot] &&
            memcmp(job.data[slot], answered->data[slot], (size_t)job.bytes[slot]) != 0)
            return fail(failure, AKD_DEVICE_FAILED, "it gave a different answer");
    if (tuner->gpu->kernel_ns <= 0)
        return fail(failure, AKD_NO_DEVICE, "the device does not time its kernels");
    *ns = fmin(*ns, (double)tuner->gpu->kernel_ns);
    return AKD_OK;
}

/* A tunable's values, with the usual one first, and the sum of the logarithms of each one's times.
 */
struct contest {
    const struct gpu_tunable *tunable;
    int count, exercises;
    int values[1 + GPU_MAX_CANDIDATES];
    double scores[1 + GPU_MAX_CANDIDATES];
};

/* The values take turns, so that a change in the card's clock falls on all of them. */
static akd_status race(struct tuner *tuner, struct trial *trial, struct contest *contest,
                       struct failure *failure) {
    const char *name = contest->tunable->name;
    settings_put(&tuner->gpu->settings, name, contest->values[0]);
    TRY(set_up(tuner, trial, failure));
    double best[1 + GPU_MAX_CANDIDATES];
    for (int at = 0; at <= GPU_MAX_CANDIDATES; at++)
        best[at] = INFINITY;
    for (int turn = 0; turn < TIMINGS * contest->count; turn++) {
        int at = turn % contest->count;
        if (isinf(contest->scores[at]) || (turn >= contest->count && isinf(best[at])))
            continue;
        settings_put(&tuner->gpu->settings, name, contest->values[at]);
        akd_status status = time_run(tuner, trial, &best[at], failure);
        if (status != AKD_OK)
            return fail(failure, status, "with %s at %d, %s", name, contest->values[at],
                        failure->message);
    }
    for (int at = 0; at < contest->count; at++)
        contest->scores[at] += log(best[at]);
    contest->exercises++;
    return AKD_OK;
}

static akd_status run_exercise(struct tuner *tuner, int number, struct contest *contest,
                               struct failure *failure) {
    struct trial trial = {0};
    TRY(exercise_make(number, tuner->elements, &trial.exercise, failure));
    workspace_init(&trial.workspace, &tuner->pool);
    akd_status status = race(tuner, &trial, contest, failure);
    workspace_release(&trial.workspace);
    if (status != AKD_OK)
        return fail(failure, status, "cannot tune on \"%s\": %s", trial.exercise.name,
                    failure->message);
    return AKD_OK;
}

static double mean_us(const struct contest *contest, int at) {
    return exp(contest->scores[at] / contest->exercises) / 1000;
}

/* "sort.items: 8 (16 takes 120.5 us, 4 takes 130.0 us, 8 takes 101.2 us, 32 does not run)" */
static void announce(const struct tuner *tuner, const struct contest *contest, int winner) {
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "%.64s: %d (", contest->tunable->name, contest->values[winner]);
    for (int at = 0; at < contest->count; at++) {
        size_t used = strlen(line);
        const char *next = at + 1 < contest->count ? ", " : ")";
        if (isinf(contest->scores[at]))
            snprintf(line + used, sizeof line - used, "%d does not run%s", contest->values[at],
                     next);
        else
            snprintf(line + used, sizeof line - used, "%d takes %.1f us%s", contest->values[at],
                     mean_us(contest, at), next);
    }
    tuner->report(tuner->context, line);
}

static akd_status tune_one(struct tuner *tuner, const struct gpu_tunable *tunable,
                           struct failure *failure) {
    struct contest contest = {.tunable = tunable, .count = 1, .values = {tunable->usual}};
    for (int choice = 0; choice < candidate_count(tunable); choice++)
        if (tunable->candidates[choice] != tunable->usual)
            contest.values[contest.count++] = tunable->candidates[choice];
    for (int number = 0; number < exercise_count; number++) {
        struct tunables asked = {0};
        settings_put(&tuner->gpu->settings, tunable->name, tunable->usual);
        find_tunables(tuner, number, &asked);
        if (tunables_have(&asked, tunable))
            TRY(run_exercise(tuner, number, &contest, failure));
    }
    int winner = 0;
    for (int at = 1; at < contest.count && contest.exercises; at++)
        if (mean_us(&contest, at) <
            fmin(mean_us(&contest, winner), WORTHWHILE * mean_us(&contest, 0)))
            winner = at;
    settings_put(&tuner->gpu->settings, tunable->name, contest.values[winner]);
    if (contest.exercises)
        announce(tuner, &contest, winner);
    return AKD_OK;
}

static akd_status tune_all(struct tuner *tuner, struct failure *failure) {
    struct tunables tunables = {0};
    for (int number = 0; number < exercise_count; number++)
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
        .gpu = gpu, .elements = EXERCISE_LEAST_ELEMENTS, .report = report, .context = context};
    uint64_t bytes = gpu->device->info.emulated ? 0 : gpu->device->info.memory_bytes;
    bytes = bytes < gpu->memory.limit ? bytes : gpu->memory.limit;
    while (tuner.elements < EXERCISE_MOST_ELEMENTS &&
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
