/* The suite's sampling. */
#include "operations/sample.h"

#include "reference/number.h"
#include "suite/case.h"

enum {
    /* Each row is a block of a simulated GPU, which takes as long as this many logits do. */
    ROW_COST = 4096
};

static uint64_t random_option(struct random *random, enum sample_option option, int64_t length) {
    float fraction = (float)random_fraction(random);
    switch (option) {
    case SAMPLE_TEMPERATURE:
        return bits_of_f32((const float[]){1, 1, 1, 0, 2 * fraction, 2 * fraction, 1e-30F,
                                           1e30F}[random_below(random, 8)]);
    case SAMPLE_TOP_P:
        return bits_of_f32(
            (const float[]){1, 1, fraction, fraction, 0.9F, 0}[random_below(random, 6)]);
    case SAMPLE_MIN_P:
        return bits_of_f32(
            (const float[]){0, 0, 0, fraction, fraction / 16, 1}[random_below(random, 6)]);
    case SAMPLE_TOP_K:
        return (uint64_t)PICK(random, 0, -1, 1, 50, random_size(random, length),
                              random_size(random, length + 2));
    default:
        return random_bits(random);
    }
}

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    struct job *job = &test->job;
    struct operand *logits = job->input;
    job->flags = 0;
    logits->type = (akd_type)(AKD_F16 + turn % 4);
    logits->length = smaller(logits->length, SAMPLE_MAX_LENGTH);
    int64_t most_rows = 3 + max_length / ROW_COST;
    logits->inner = smaller(logits->inner, most_rows);
    logits->outer = job_rows(job) <= most_rows ? logits->outer : most_rows / logits->inner;
    struct sample_settings settings;
    for (enum sample_option option = 0; option < SAMPLE_OPTIONS; option++) {
        settings.bits[option] = random_option(random, option, logits->length);
        settings.counts[option] = PICK(random, 0, 0, 0, 1, job_rows(job), job_rows(job));
    }
    sample_set_settings(job, &test->extras, &settings);
}

/* In one case of sixteen, the last value of each list is out of range. */
static void fill(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    bool spoils = random_one_in(&random, 16);
    for (enum sample_option option = 0; option < SAMPLE_OPTIONS; option++) {
        const struct operand *list = &job->input[1 + option];
        for (int64_t at = 0; at < list->length; at++)
            operand_store(list, at,
                          spoils && at + 1 == list->length
                              ? bits_of_number(-2, list->type)
                              : random_option(&random, option, job->input->length));
    }
}

const struct case_maker sample_cases = {.weight = 1, .pick = pick, .fill = fill};
