/* A case's operands lie in one image, with guard bytes between them. The reference runs on one
 * copy of the image and the subject on another, and the copies must end up the same. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "job_check.h"
#include "pages.h"
#include "reference/number.h"
#include "reference/reference.h"
#include "run.h"
#include "suite/case.h"

enum {
    GUARD_VALUE = 0xa5
};

struct trial {
    const struct test_case *test;
    struct job job;
    size_t starts[SLOT_COUNT]; /* of each operand's span; 0 if it is absent */
    size_t bytes;
    char *expected, *actual;
};

static void lay_out(struct trial *trial) {
    const struct job *job = &trial->job;
    struct random random = {trial->test->seed};
    enum slot over_input = SLOT_COUNT;
    for (enum slot slot = SLOT_COUNT - 1; trial->test->in_place && slot >= SLOT_OUTPUT; slot--)
        if (job->operands[slot].bytes && job->input->bytes &&
            !(trial->test->omitted << SLOT_OUTPUT & 1U << slot))
            over_input = slot;

    trial->bytes = SUITE_GUARD_BYTES;
    FOR_EACH_OPERAND (slot, job) {
        if (!job->operands[slot].bytes || slot == over_input ||
            trial->test->omitted << SLOT_OUTPUT & 1U << slot)
            continue;
        int64_t bytes = job->operands[slot].bytes, alignment = job->operands[slot].alignment;
        if (slot == SLOT_INPUT && over_input < SLOT_COUNT) {
            bytes = larger(bytes, job->operands[over_input].bytes);
            alignment = type_size(AKD_U64);
        }
        int64_t shift = trial->test->misaligned ? alignment * (1 + random_below(&random, 7)) : 0;
        trial->starts[slot] = trial->bytes + (size_t)shift;
        trial->bytes =
            round_up(trial->starts[slot] + (size_t)bytes, SUITE_GUARD_BYTES) + SUITE_GUARD_BYTES;
    }
    if (over_input < SLOT_COUNT)
        trial->starts[over_input] = trial->starts[SLOT_INPUT];
}

static struct job job_on(const struct trial *trial, char *image) {
    struct job job = trial->job;
    FOR_EACH_OPERAND (slot, &job)
        if (trial->starts[slot])
            job.operands[slot].data = image + trial->starts[slot] + job.operands[slot].lead;
    return job;
}

/* Any byte but 0 is a true bool. In half of the cases, some or all of them are other than 1. */
static void vary_bools(const struct trial *trial, char *image) {
    struct random random = {trial->test->seed + 1};
    int64_t odds = PICK(&random, 0, 0, 1, 50);
    for (enum slot slot = 0; odds && slot < SLOT_OUTPUT; slot++)
        if (trial->job.operands[slot].type == AKD_BOOL)
            input_vary_bools(image + trial->starts[slot], trial->job.operands[slot].bytes, odds,
                             random_bits(&random));
}

static void fill_inputs(const struct trial *trial, char *image) {
    const struct test_case *test = trial->test;
    const struct job *job = &trial->job;
    memset(image, GUARD_VALUE, trial->bytes);
    char *input = image + trial->starts[SLOT_INPUT];
    int64_t count = job->input->bytes / type_size(job->input->type);
    int64_t *offsets = (int64_t *)(image + trial->starts[SLOT_OFFSETS]);
    if (test->pitfall) {
        pitfall_fill(test->pitfall, input, count);
        memset(offsets, 0, (size_t)job->offsets.bytes);
        return;
    }
    input_fill(test->kind, job->input->type, input, count, test->seed);
    if (job_has(job, JOB_RAGGED))
        random_offsets(test, offsets);
    for (enum slot slot = SLOT_INPUT + 1; slot < SLOT_OUTPUT; slot++)
        input_fill(INPUT_ANY_BITS, AKD_U8, image + trial->starts[slot], job->operands[slot].bytes,
                   test->seed + slot);
    if (job_has(job, JOB_GROUPED))
        random_labels(test, (struct job[]){job_on(trial, image)});
    if (case_makers[job->operation]->fill)
        case_makers[job->operation]->fill(test, (struct job[]){job_on(trial, image)});
    vary_bools(trial, image);
}

/* Checks the reference itself against an answer that was worked out by other means. */
static akd_status check_answer(const struct trial *trial, struct failure *failure) {
    const struct pitfall *pitfall = trial->test->pitfall;
    enum slot slot =
        trial->job.output[OUTPUT_INDICES].bytes ? SLOT_OUTPUT + OUTPUT_INDICES : SLOT_OUTPUT;
    akd_type type = trial->job.operands[slot].type;
    int64_t first = trial->job.operands[slot].bytes / type_size(type) - pitfall->answer_count;
    for (int at = 0; at < pitfall->answer_count; at++) {
        const char *output = trial->expected + trial->starts[slot];
        double value = (double)number_of_bits(element_load(output, first + at, type), type);
        double answer = pitfall->answer[at], rounding = 1e-7 * fabs(answer);
        bool right = isfinite(answer) ? fabs(value - answer) <= rounding
                                      : value == answer || (isnan(value) && isnan(answer));
        if (!right)
            return fail(failure, AKD_WRONG_RESULT, "the reference gives %.17g, not %.17g", value,
                        answer);
    }
    return AKD_OK;
}

/* A failed job may have written anything to its outputs, unless it was in place. */
static void forget_outputs(const struct trial *trial, char *image) {
    struct job job = job_on(trial, image);
    FOR_EACH_OUTPUT (slot, &job)
        if (job.operands[slot].data && !job_is_in_place(&job))
            memset(job.operands[slot].data, 0, (size_t)job.operands[slot].bytes);
}

static akd_status compare_images(const struct trial *trial, struct failure *failure) {
    if (memcmp(trial->expected, trial->actual, trial->bytes) == 0)
        return AKD_OK;
    size_t at = 0;
    while (trial->expected[at] == trial->actual[at])
        at++;
    for (int slot = SLOT_COUNT - 1; slot >= 0; slot--) {
        size_t start = trial->starts[slot];
        if (!start || at < start || at - start >= (size_t)trial->job.operands[slot].bytes)
            continue;
        akd_type type = trial->job.operands[slot].type ? trial->job.operands[slot].type : AKD_U8;
        int64_t index = (int64_t)(at - start) / type_size(type);
        return fail(failure, AKD_WRONG_RESULT,
                    "%s[%" PRId64 "] is 0x%" PRIx64 ", but should be 0x%" PRIx64,
                    job_operand_name(&trial->job, (enum slot)slot), index,
                    element_load(trial->actual + start, index, type),
                    element_load(trial->expected + start, index, type));
    }
    return fail(failure, AKD_WRONG_RESULT, "byte %zu, outside every operand, was written", at);
}

static akd_status run_both(const struct suite_subject *subject, const struct trial *trial,
                           struct block_pool *pool, struct failure *failure) {
    fill_inputs(trial, trial->expected);
    memcpy(trial->actual, trial->expected, trial->bytes);

    struct job job = job_on(trial, trial->expected);
    akd_status expected =
        run_here(&reference_backend, pool, &job, NULL, &(struct profile){0}, failure);
    if (expected == AKD_NO_MEMORY)
        return expected;
    if (trial->test->pitfall && !trial->test->stretched)
        TRY(check_answer(trial, failure));

    job = job_on(trial, trial->actual);
    akd_status actual = subject->run(subject->context, &job, failure);
    if (actual == AKD_OK && expected != AKD_OK)
        return fail(failure, AKD_WRONG_RESULT, "it succeeded, but should have failed");
    if (actual != expected)
        return actual;
    if (expected != AKD_OK) {
        forget_outputs(trial, trial->expected);
        forget_outputs(trial, trial->actual);
    } else if (case_makers[job.operation]->tolerate) {
        case_makers[job.operation]->tolerate(trial->test,
                                             (struct job[]){job_on(trial, trial->expected)}, &job);
    }
    return compare_images(trial, failure);
}

akd_status trial_run(const struct suite_subject *subject, const struct test_case *test,
                     struct block_pool *pool, struct failure *failure) {
    struct trial trial = {.test = test, .job = test->job};
    TRY(job_check(&trial.job, failure));
    lay_out(&trial);

    struct workspace workspace;
    workspace_init(&workspace, pool);
    bool shared = test->shared && subject->allocate;
    trial.expected = workspace_take(&workspace, trial.bytes, failure);
    trial.actual = shared ? subject->allocate(subject->context, trial.bytes, failure)
                          : workspace_take(&workspace, trial.bytes, failure);
    akd_status status = trial.expected && trial.actual ? run_both(subject, &trial, pool, failure)
                                                       : failure_status(failure);
    if (shared && trial.actual)
        subject->release(subject->context, trial.actual);
    workspace_release(&workspace);
    return status;
}
