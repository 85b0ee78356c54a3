/* scan, which holds the whole input in memory. */
#include <math.h>

#include "commands.h"
#include "durations.h"
#include "files/output.h"
#include "operand.h"
#include "reducer.h"
#include "report.h"

static bool has_integers_with_gaps(const struct command_operand *operand) {
    const struct text_column *column = &operand->input.table.column;
    return operand->format == FORMAT_TEXT && column->first.missing && !column->first.real &&
           !column->first.date && !column->first.above_i64;
}

/* Makes the array i64. As f64, a running total would be rounded. */
static void fill_gaps(struct command_operand *operand, int64_t identity) {
    struct array old = operand->array;
    int64_t *values = operand_replace(operand, (struct element){.type = AKD_I64});
    for (int64_t at = 0, count = shape_count(&old.shape); at < count; at++) {
        long double value = element_value(&old, at);
        values[at] = isnan(value) ? identity : (int64_t)value;
    }
}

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
    struct command_operand operand;
    struct output_file output;
    operand_open(&operand, options->operands[1], options);
    operands_check_options(options);
    output_open(&output, options->output, operand.format, options);
    operand_load(&operand, session);
    const struct array *array = &operand.array;
    bool accumulates = reduction == AKD_SUM || reduction == AKD_PROD;
    bool has_gaps = accumulates && has_integers_with_gaps(&operand);
    if (has_gaps && options->skip_nan)
        fill_gaps(&operand, reduction == AKD_PROD);

    struct reduction_job reducer;
    reducer_open(&reducer, session, (akd_reduction)reduction, &array->element);
    const void *given = array->data;
    if (reducer.durations)
        fill_gaps(&operand, 0);
    if (accumulates)
        require_numbers(&array->element, operand.name);
    struct rows rows = rows_along(&array->shape, options->axis);
    void *results = buffer_take(session, shape_count(&array->shape), reducer.result.type);
    akd_scan_args args = {JOB_ARGUMENTS(akd_scan_args, session),
                          .input = rows_array(&rows, array->element.type, array->data),
                          .rows = akd_axis(ROWS_AXIS),
                          REDUCER_ARGUMENTS(reducer),
                          .exclusive = options->exclusive,
                          .output = results};
    session_job_ended(session, akd_scan(session->client, &args));
    if (reducer.durations)
        durations_finish_scan(options, &rows, given, results);
    struct array scanned = {reducer.result, rows_result_shape(&rows, &array->shape, rows.length),
                            results};
    if (has_gaps && !options->skip_nan && !options->type)
        refuse_rounding(&scanned, operand.name);
    output_commit(&output, &scanned);
    operand_close(&operand, session);
}
