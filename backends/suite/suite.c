#include "suite/suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "job_check.h"
#include "suite/case.h"

enum {
    DESCRIPTION_SIZE = 384
};

struct suite_state {
    const struct suite_subject *subject;
    const struct suite_options *options;
    struct block_pool pool;
    int64_t passed;
};

static void describe_options(FILE *text, const struct test_case *test) {
    static const char *const flag_names[] = {"ragged",   "descending", "nan_first",
                                             "reverse",  "unsorted",   "ids",
                                             "skip_nan", "wrap",       "initial"};
    struct job checked = test->job, *job = &checked;
    job_check(job, &(struct failure){0});
    for (size_t bit = 0; bit < sizeof flag_names / sizeof *flag_names; bit++)
        if (job->flags & 1U << bit)
            fprintf(text, " %s", flag_names[bit]);
    if (job_has(job, JOB_RAGGED))
        fprintf(text, " rows=%" PRId64, job->ragged_rows);
    if (job->flags >= JOB_OWN_FLAG)
        fprintf(text, " own_flags=%u", job->flags / JOB_OWN_FLAG);
    if (job->extras && job->extras->text[0])
        fprintf(text, " \"%.120s\"", job->extras->text);
    FOR_EACH_OPERAND (slot, job) {
        const struct operand *operand = &job->operands[slot];
        if (slot <= SLOT_INPUT || !operand->bytes)
            continue;
        fprintf(text, " %s=%" PRId64 "x", job_operand_name(job, slot), operand->length);
        if (operand->type)
            fputs(type_name(operand->type), text);
        else
            fprintf(text, "%" PRId64 "B", operand->item_bytes);
    }
    fprintf(text, "%s%s", test->misaligned ? " misaligned" : "", test->in_place ? " in-place" : "");
}

/* "[r12] op=topk f32 3x100x1 strides=100,1,1 zipf descending values=7xf32 indices=7xi64" */
static void describe(const struct test_case *test, const char *label, char *description) {
    const struct job *job = &test->job;
    FILE *text = fmemopen(description, DESCRIPTION_SIZE, "w");
    if (!text) {
        snprintf(description, DESCRIPTION_SIZE, "%s", label);
        return;
    }
    fprintf(text, "%s op=%s ", label, operations[job->operation]->name);
    if (operations[job->operation]->flags & JOB_INITIAL)
        fprintf(text, "%s ", reduction_names[job->reduce.reduction]);
    fprintf(text, "%s %" PRId64 "x%" PRId64 "x%" PRId64, type_name(job->input->type),
            job->input->outer, job->input->length, job->input->inner);
    fprintf(text, " strides=%" PRId64 ",%" PRId64 ",%" PRId64 " %s", job->input->outer_stride,
            job->input->stride, job->input->inner_stride,
            test->pitfall ? test->pitfall->name : input_names[test->kind]);
    describe_options(text, test);
    fclose(text);
}

static akd_status run_case(struct suite_state *state, const struct test_case *test, int64_t number,
                           struct failure *failure) {
    const struct suite_options *options = state->options;
    char label[32], description[DESCRIPTION_SIZE];
    snprintf(label, sizeof label, "[%c%" PRId64 "]", test->pitfall ? 'p' : 'r', number);
    describe(test, label, description);
    if ((options->only && !strstr(description, options->only)) ||
        (options->takes && !options->takes(test->job.operation)))
        return AKD_OK;
    if (options->progress)
        options->progress(description, options->context);

    akd_status status = trial_run(state->subject, test, &state->pool, failure);
    if (status == STATUS_NOT_OFFERED && options->refused) {
        options->refused(description, failure->message, options->context);
        return AKD_OK;
    }
    if (status != AKD_OK)
        return fail(failure, status,
                    "%s: %s. To repeat it: %s --seed %" PRIu64 " --cases %" PRId64
                    " --max-length %" PRId64 " --only '%s'",
                    description, failure->message, state->subject->command, options->seed,
                    options->cases, options->max_length, label);
    state->passed++;
    return AKD_OK;
}

static akd_status run_cases(struct suite_state *state, struct failure *failure) {
    const struct suite_options *options = state->options;
    struct test_case test;
    int64_t pitfall_length =
        options->max_pitfall_length ? options->max_pitfall_length : options->max_length;
    for (int64_t number = 0; pitfall_case(number, pitfall_length, &test); number++)
        if (test.job.input->length >= 0)
            TRY(run_case(state, &test, number, failure));
    for (int64_t number = 0; number < options->cases; number++) {
        random_case(number, options, &test);
        TRY(run_case(state, &test, number, failure));
    }
    if (state->passed == 0)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "no case's description holds \"%s\", of those that the device offers",
                    options->only ? options->only : "");
    return AKD_OK;
}

akd_status suite_run(const struct suite_subject *subject, const struct suite_options *options,
                     int64_t *passed, struct failure *failure) {
    *passed = 0;
    if (options->cases < 0)
        return fail(failure, AKD_BAD_ARGUMENT, "cases is %" PRId64 ", but must not be negative",
                    options->cases);
    if (options->max_length < 1 || options->max_length > INT32_MAX)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "max_length is %" PRId64 ", but must be from 1 to 2^31 - 1",
                    options->max_length);
    struct suite_state state = {.subject = subject, .options = options};
    block_pool_init(&state.pool, (size_t)256 << 20);
    akd_status status = run_cases(&state, failure);
    block_pool_trim(&state.pool);
    *passed = state.passed;
    return status;
}
