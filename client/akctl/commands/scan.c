/* scan, which holds the whole input in memory. */
#include <math.h>

#include "commands.h"
#include "durations.h"
#include "reducer.h"
#include "report.h"
#include "row_job.h"

/* With the gaps left in, the scan is in f64. A partial sum is the difference of two results. */
static void refuse_rounding(const struct array *results, const char *name) {
    for (int64_t at = 0, count = shape_count(&results->shape); at < count; at++)
        if (fabsl(element_value(results, at)) > 0x1p52L)
            die("%s has missing values, and a running total past 2^52: give --skip-nan, or --dtype "
                "f64 to round it",
                name);
}

void run_scan(struct akctl_session *session) {
    const struct options *options = &session->options;
    int reduction = options->operands[0] ? reduction_named(options->operands[0]) : -1;
    if (reduction < 0 || reduction > AKD_MAX)
        die_of_usage("name what to scan for: " SCAN_NAMES);
    struct row_job job;
    row_job_open(&job, session, options->operands[1]);
    struct command_operand *operand = &job.operand;
    const struct array *array = &operand->array;
    bool accumulates = reduction == AKD_SUM || reduction == AKD_PROD;
    bool has_gaps = accumulates && operand_has_integers_with_gaps(operand);
    if (has_gaps && options->skip_nan)
        operand_fill_gaps(operand, reduction == AKD_PROD);

    struct reduction_job reducer;
    reducer_open(&reducer, session, (akd_reduction)reduction, &array->element);
    const void *given = array->data;
    if (reducer.durations)
        operand_fill_gaps(operand, 0);
    if (accumulates)
        require_numbers(&array->element, operand->name);
    void *results = buffer_take(session, shape_count(&array->shape), reducer.result.type);
    akd_scan_args args = {ROW_JOB_ARGUMENTS(akd_scan_args, &job), REDUCER_ARGUMENTS(reducer),
                          .exclusive = options->exclusive, .output = results};
    session_job_ended(session, akd_scan(session->client, &args));
    if (reducer.durations)
        durations_finish_scan(options, &job.rows, given, results);
    if (has_gaps && !options->skip_nan)
        refuse_rounding(&(struct array){reducer.result, array->shape, results}, operand->name);
    row_job_commit_elements(&job, reducer.result, results);
}
