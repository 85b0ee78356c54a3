/* Quantiles, variances and histograms: each turns its arguments into a job. */
#include "operations/statistics.h"

#include <inttypes.h>
#include <math.h>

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
    job->flags |= flag_if(args->skip_nan, JOB_SKIP_NAN);
    job->quantile.method = args->method;
    job->input[QUANTILE_LEVELS] = operand_vector(AKD_F64, args->quantiles, args->quantile_count);
    call->host_inputs = 1U << QUANTILE_LEVELS;
    job->output->data = args->output;
    call_by_groups(call, args->by);
    return AKD_OK;
}

static akd_status build_variance(const void *given, struct call *call, struct failure *failure) {
    const akd_variance_args *args = given;
    TRY(call_begin(call, args, OPERATION_VARIANCE, failure));
    struct job *job = &call->job;
    job->flags |= flag_if(args->skip_nan, JOB_SKIP_NAN) | flag_if(args->root, VARIANCE_ROOT);
    job->variance.ddof = args->ddof;
    job->output->data = args->output;
    call_by_groups(call, args->by);
    return AKD_OK;
}

static akd_status build_histogram(const void *given, struct call *call, struct failure *failure) {
    const akd_histogram_args *args = given;
    const double *range = args->range;
    TRY(call_begin(call, args, OPERATION_HISTOGRAM, failure));
    if (range && !(isfinite(range[0]) && isfinite(range[1]) && range[0] <= range[1]))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "range is from %g to %g, but must be finite, and must not fall", range[0],
                    range[1]);
    if (args->edges && args->found_edges)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`found_edges` is for bins of one width, not for edges");
    struct job *job = &call->job;
    job->flags |= flag_if(args->edges, HISTOGRAM_BY_EDGES) | flag_if(range, HISTOGRAM_BY_RANGE);
    job->histogram.bins = args->bin_count;
    job->input[HISTOGRAM_BOUNDS].data = (void *)(args->edges ? args->edges : range);
    call->host_inputs = 1U << HISTOGRAM_BOUNDS;
    job->output->data = args->counts;
    job->output[HISTOGRAM_EDGES].data = args->found_edges;
    return AKD_OK;
}

PUBLIC_OPERATION(quantile)
PUBLIC_OPERATION(variance)
PUBLIC_OPERATION(histogram)
