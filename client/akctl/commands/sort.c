/* sort and argsort, which hold the whole input in memory. */
#include "commands.h"
#include "files/output.h"
#include "input.h"

/* In place it would take as much memory, as workspace, and then copy the result over the input. */
static void *sort_values(struct akctl_session *session, const struct loaded_input *input,
                         const struct rows *rows) {
    const struct options *options = &session->options;
    void *sorted =
        buffer_take(session, shape_count(&input->array.shape), input->array.element.type);
    akd_sort_args args = {JOB_ARGUMENTS(akd_sort_args, session),
                          .input = rows_array(rows, input->array.element.type, input->array.data),
                          .rows = akd_axis(ROWS_AXIS),
                          .descending = options->descending,
                          .nan_first = options->nan_first,
                          .output = sorted};
    session_job_ended(session, akd_sort(session->client, &args));
    return sorted;
}

static void *find_order(struct akctl_session *session, const struct loaded_input *input,
                        const struct rows *rows, akd_type type) {
    const struct options *options = &session->options;
    void *order = buffer_take(session, shape_count(&input->array.shape), type);
    akd_argsort_args args = {JOB_ARGUMENTS(akd_argsort_args, session),
                             .input =
                                 rows_array(rows, input->array.element.type, input->array.data),
                             .rows = akd_axis(ROWS_AXIS),
                             .descending = options->descending,
                             .nan_first = options->nan_first,
                             .index_type = type,
                             .indices = order};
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
    struct array result = input.array;
    if (gives_indices) {
        result.element =
            (struct element){.type = options->index_type ? options->index_type : AKD_I64};
        result.data = find_order(session, &input, &rows, result.element.type);
    } else if (gives_rows && !input.table.rows_are_values) {
        table_write(&input.table, &output.sink, find_order(session, &input, &rows, AKD_I64), count);
    } else {
        result.data = sort_values(session, &input, &rows);
        if (gives_rows)
            table_write_values(&input.table, &output.sink, result.data, count);
    }
    output_commit(&output, gives_rows ? NULL : &result);
    input_release(&input);
    source_close(&source);
}

void run_sort(struct akctl_session *session) {
    run(session, false);
}

void run_argsort(struct akctl_session *session) {
    run(session, true);
}
