/* Quantiles: the arguments, as a job. */
#include <inttypes.h>

#include "call.h"
#include "operations.h"

akd_type akd_quantile_type(akd_quantile_method method, akd_type input) {
    return type_is_known(input) ? quantile_result_type(method, input) : AKD_DEFAULT_TYPE;
}

static akd_status build_quantile(const void *given, struct call *call, struct failure *failure) {
    const akd_quantile_args *args = given;
    TRY(call_begin(call, args, OPERATION_QUANTILE, failure));
    TRY(job_check_count("quantile_count", args->quantile_count, 1, failure));
    for (int64_t at = 0; args->quantiles && at < args->quantile_count; at++)
        if (!(args->quantiles[at] >= 0 && args->quantiles[at] <= 1))
            return fail(failure, AKD_BAD_ARGUMENT,
                        "quantiles[%" PRId64 "] is %g, but must be from 0 to 1", at,
                        args->quantiles[at]);
    struct job *job = &call->job;
    job->quantile.method = args->method;
    job->input[1] = operand_vector(AKD_F64, args->quantiles, args->quantile_count);
    call->host_inputs = 1U << 1;
    job->output->data = args->output;
    return AKD_OK;
}

PUBLIC_OPERATION(quantile)
