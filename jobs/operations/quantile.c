/* Quantiles of each row. Where a back end does not select them, they are a composite: sort the
 * rows, and read the quantiles off. */
#include <inttypes.h>

#include "composite.h"
#include "operations.h"
#include "operations/statistics.h"

_Static_assert(QUANTILE_LINEAR == AKD_LINEAR && QUANTILE_LOWER == AKD_LOWER &&
                   QUANTILE_HIGHER == AKD_HIGHER && QUANTILE_NEAREST == AKD_NEAREST &&
                   QUANTILE_MIDPOINT == AKD_MIDPOINT && QUANTILE_AVERAGE == AKD_AVERAGE,
               "kernels have the methods' public numbers");

akd_type quantile_result_type(akd_quantile_method method, akd_type input) {
    return quantile_interpolates(method) && !type_is_float(input) ? AKD_F64 : input;
}

static akd_status measure(struct job *job, struct failure *failure) {
    const struct operand *input = job->input;
    struct operand *levels = &job->input[QUANTILE_LEVELS];
    akd_quantile_method method = job->quantile.method;
    if ((unsigned)method > AKD_AVERAGE)
        return fail(failure, AKD_BAD_ARGUMENT, "method %u is unknown: the last is %d", method,
                    AKD_AVERAGE);
    TRY(job_check_count("quantile_count", levels->length, job_rows(job), failure));
    if (quantile_interpolates(method) && input->type == AKD_TIME)
        return fail(
            failure, AKD_BAD_TYPE,
            "times cannot be interpolated: take a quantile by the method lower, higher or nearest");
    akd_type type = quantile_result_type(method, input->type);
    if (input->length == 0 && !job_has(job, JOB_RAGGED) && !type_has_nan(type))
        return fail(failure, AKD_BAD_ARGUMENT, "the rows are empty, and %s has no NaN to say so",
                    type_name(type));
    operand_describe_vector(levels, AKD_F64, levels->length);
    operand_describe(job->output, type, job_outer_rows(job), levels->length, input->inner);
    return AKD_OK;
}

static void compose(struct composer *composer, const struct job *job) {
    struct job sort = {.operation = OPERATION_SORT,
                       .flags = job->flags & JOB_RAGGED,
                       .ragged_rows = job->ragged_rows,
                       .offsets = job->offsets,
                       .input = {*job->input}};
    composite_add(composer, &sort);
    struct job read_off = *job;
    read_off.flags |= QUANTILE_SORTED;
    *read_off.input = *sort.output;
    composite_add(composer, &read_off);
}

const struct operation_entry quantile_operation = {
    .name = "quantile",
    .inputs = OPERANDS("input", "quantiles"),
    .outputs = OPERANDS("output"),
    .flags = JOB_RAGGED | JOB_GROUPED | JOB_SKIP_NAN | QUANTILE_SORTED,
    .one_pass = true,
    .measure = measure,
    .compose = compose,
};

akd_status quantile_fail(const struct job *job, int64_t row, struct failure *failure) {
    return fail(failure, AKD_BAD_ARGUMENT,
                "row %" PRId64 " is empty, and %s has no NaN to say so: use a method that "
                "interpolates",
                row, type_name(job->output->type));
}
