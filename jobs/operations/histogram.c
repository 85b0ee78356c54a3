/* The count of a flat array's elements in each of some bins. */
#include <inttypes.h>

#include "operations.h"
#include "operations/statistics.h"

static akd_status measure(struct job *job, struct failure *failure) {
    int64_t bins = job->histogram.bins;
    bool by_edges = job_has(job, HISTOGRAM_BY_EDGES), by_range = job_has(job, HISTOGRAM_BY_RANGE);
    TRY(job_check_flat(job, failure));
    if (job->input->type == AKD_TIME)
        return fail(failure, AKD_BAD_TYPE, "histogram does not take type %s", type_name(AKD_TIME));
    if (bins < 1 || bins > HISTOGRAM_MAX_BINS)
        return fail(failure, bins < 1 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                    "there are %" PRId64 " bins, but there must be from 1 to 2^30", bins);
    if (by_edges && by_range)
        return fail(failure, AKD_BAD_ARGUMENT, "`range` is for bins of one width, not for edges");
    operand_describe_vector(&job->input[HISTOGRAM_BOUNDS], AKD_F64,
                            by_edges ? bins + 1 : 2 * by_range);
    operand_describe_vector(job->output, AKD_I64, bins);
    operand_describe_vector(&job->output[HISTOGRAM_EDGES], AKD_F64, by_edges ? 0 : bins + 1);
    return AKD_OK;
}

const struct operation_entry histogram_operation = {
    .name = "histogram",
    .inputs = OPERANDS("input", "edges"),
    .outputs = OPERANDS("counts", "found_edges"),
    .optional_outputs = 1 << HISTOGRAM_EDGES,
    .flags = HISTOGRAM_BY_EDGES | HISTOGRAM_BY_RANGE,
    .one_pass = true,
    .measure = measure,
};

akd_status histogram_fail(const struct job *job, int64_t edge, struct failure *failure) {
    if (job_has(job, HISTOGRAM_BY_EDGES))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "edge %" PRId64 " is NaN, or below the one before it", edge);
    if (job_has(job, HISTOGRAM_BY_RANGE))
        return fail(failure, AKD_BAD_ARGUMENT, "`range` must be finite, and must not fall");
    return fail(failure, AKD_BAD_ARGUMENT,
                "the input has an infinity, so bins of one width need a `range`");
}
