/* sort and argsort, which hold the whole input in memory. */
#include "commands.h"
#include "files/output.h"
#include "input.h"

/* In place it would take as much memory, as workspace, and then copy the result over the input. */
static struct job_memory sort_values(struct akctl_session *session,
                                     const struct loaded_input *input, const struct rows *rows) {
    const struct options *options = &session->options;
    struct job_memory sorted =
        buffer_take(session, shape_count(&input->array.shape), input->array.element.type);
    akd_sort_args args = {JOB_ARGUMENTS(akd_sort_args, session),
                          .input = rows_array(rows, input->array.element.type, input->array.data),
                          .rows = akd_axis(ROWS_AXIS),
                          .descending = options->descending,
                          .nan_first = options->nan_first,
                          .output = sorted.data};
    session_job_ended(session, akd_sort(session->client, &args));
    return sorted;
}

static struct job_memory find_order(struct akctl_session *session, const struct loaded_input *input,
                                    const struct rows *rows, akd_type type) {
    const struct options *options = &session->options;
    int64_t count = shape_count(&input->array.shape);
    struct job_memory order = buffer_take(session, count, type);
    akd_argsort_args args = {JOB_ARGUMENTS(akd_argsort_args, session),
                             .input =
                                 rows_array(rows, input->array.element.type, input->array.data),
                             .rows = akd_axis(ROWS_AXIS),
                             .descending = options->descending,
                             .nan_first = options->nan_first,
                             .index_type = type,
                             .indices = order.data};
    session_job_ended(session, akd_argsort(session->client, &args));
    return order;
}

static void run(struct akctl_session *session, bool gives_indices) {
    const struct options *options = &session->options;
    struct file_source source;
    struct output_file output;
    source_open(&source, options->operands[0], options);
    output_open(&output, options->output, source.format, options);
    bool gives_rows =
        !gives_indices && source.format == FORMAT_TEXT && output.format == FORMAT_TEXT;
    struct loaded_input input;
    input_load(&input, session, &source, gives_rows);
    struct rows rows = rows_along(&input.array.shape, options->axis);
    input.array.shape = rows_result_shape(&rows, &input.array.shape, rows.length);

    int64_t count = shape_count(&input.array.shape);
    struct job_memory result = {0};
    if (gives_indices) {
        akd_type type = options->index_type ? options->index_type : AKD_I64;
        result = find_order(session, &input, &rows, type);
        output_array(&output, &(struct array){{.type = type}, input.array.shape, result.data});
    } else if (gives_rows && !input.table.rows_are_values) {
        result = find_order(session, &input, &rows, AKD_I64);
        table_write(&input.table, &output.sink, result.data, count);
    } else {
        result = sort_values(session, &input, &rows);
        input.array.data = result.data;
        if (gives_rows)
            table_write_values(&input.table, &output.sink, input.array.data, count);
        else
            output_array(&output, &input.array);
    }
    output_commit(&output);

    buffer_release(session, result);
    input_release(&input, session);
    source_close(&source);
}

void run_sort(struct akctl_session *session) {
    run(session, false);
}

void run_argsort(struct akctl_session *session) {
    run(session, true);
}
