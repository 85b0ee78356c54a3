/* Sampling a token from each row of logits. */
#include "operations/sample.h"

#include <inttypes.h>

#include "operations.h"

static const char *const ranges[] = {[SAMPLE_TEMPERATURE] = "finite and not negative",
                                     [SAMPLE_TOP_P] = "from 0 to 1",
                                     [SAMPLE_MIN_P] = "from 0 to 1",
                                     [SAMPLE_TOP_K] = "positive, or for no limit, 0 or -1"};

struct sampler sample_read_options(const struct job *job, int64_t row) {
    struct sample_settings settings = sample_settings_of(job);
    u64 bits[SAMPLE_OPTIONS];
    for (enum sample_option option = 0; option < SAMPLE_OPTIONS; option++) {
        const void *list = job->input[1 + option].data;
        bits[option] =
            list || !settings.counts[option] ? option_bits(&settings, option, list, row) : 0;
    }
    return sampler_of(&settings, bits, row);
}

static akd_status check_options(const struct job *job, int64_t row, struct failure *failure) {
    struct sampler sampler = sample_read_options(job, row);
    enum sample_option wrong = sampler_wrong_option(sampler);
    if (wrong == SAMPLE_OPTIONS)
        return AKD_OK;
    const double values[] = {sampler.temperature, sampler.top_p, sampler.min_p,
                             (double)sampler.top_k};
    const char *name = job_operand_name(job, SLOT_INPUT + 1 + wrong);
    if (!sample_settings_of(job).counts[wrong])
        return fail(failure, AKD_BAD_ARGUMENT, "%s is %g, but must be %s", name, values[wrong],
                    ranges[wrong]);
    return fail(failure, AKD_BAD_ARGUMENT, "row %" PRId64 "'s %s is %g, but must be %s", row, name,
                values[wrong], ranges[wrong]);
}

akd_status sample_fail(const struct job *job, int64_t row, struct failure *failure) {
    TRY(check_options(job, row, failure));
    return fail(failure, AKD_BAD_ARGUMENT,
                "row %" PRId64 "'s temperature, top_k, top_p or min_p is out of range", row);
}

static akd_status measure(struct job *job, struct failure *failure) {
    const struct operand *logits = job->input;
    if (!job->extras || job->extras->count != 2 * SAMPLE_OPTIONS)
        return fail(failure, AKD_BAD_ARGUMENT, "sample needs %d numbers", 2 * SAMPLE_OPTIONS);
    if (!type_is_float(logits->type))
        return fail(failure, AKD_BAD_TYPE, "logits must be f16, bf16, f32 or f64, not %s",
                    type_name(logits->type));
    if (logits->length > SAMPLE_MAX_LENGTH)
        return fail(failure, AKD_LIMIT, "a row has %" PRId64 " logits, and the limit is 2^24",
                    logits->length);
    struct sample_settings settings = sample_settings_of(job);
    for (enum sample_option option = 0; option < SAMPLE_OPTIONS; option++) {
        int64_t count = settings.counts[option];
        if (count != 0 && count != 1 && count != job_rows(job))
            return fail(failure, AKD_BAD_ARGUMENT,
                        "%s has %" PRId64 " values, but there are %" PRId64 " rows",
                        job_operand_name(job, SLOT_INPUT + 1 + option), count, job_rows(job));
        operand_describe_vector(&job->input[1 + option], option < SAMPLE_TOP_K ? AKD_F32 : AKD_I64,
                                count);
    }
    operand_describe(&job->output[OUTPUT_INDICES], AKD_I64, logits->outer, 1, logits->inner);
    /* The lists are the back end's to check, as they may be on its device. */
    return check_options(&(struct job){.operation = job->operation, .extras = job->extras}, 0,
                         failure);
}

/* The weights take about as long as reading the logits four times does. */
static int64_t sample_work(const struct job *job) {
    return job_traffic(job) + 8 * job_elements(job);
}

const struct operation_entry sample_operation = {
    .name = "sample",
    .inputs = OPERANDS("input", "temperature", "top_p", "min_p", "top_k", "seed", "step"),
    .outputs = OPERANDS(NULL, "tokens"),
    .one_pass = true,
    .work_bytes = sample_work,
    .measure = measure,
};
