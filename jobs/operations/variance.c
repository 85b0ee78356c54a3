/* The variance, or the standard deviation, of each row. */
#include <math.h>

#include "operations.h"
#include "operations/statistics.h"

static akd_status measure(struct job *job, struct failure *failure) {
    akd_type type = reduction_result_type(AKD_MEAN, job->input->type);
    if (type == AKD_DEFAULT_TYPE)
        return fail(failure, AKD_BAD_TYPE, "variance does not take type %s",
                    type_name(job->input->type));
    if (!isfinite(job->variance.ddof))
        return fail(failure, AKD_BAD_ARGUMENT, "ddof is %g, but must be finite",
                    job->variance.ddof);
    operand_describe(job->output, type, job_outer_rows(job), 1, job->input->inner);
    return AKD_OK;
}

const struct operation_entry variance_operation = {
    .name = "variance",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("output"),
    .flags = JOB_RAGGED | JOB_GROUPED | JOB_SKIP_NAN | VARIANCE_ROOT,
    .one_pass = true,
    .is_row_wise = true,
    .measure = measure,
};
