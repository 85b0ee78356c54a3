#include "row_job.h"

void row_job_open(struct row_job *job, struct akctl_session *session, const char *word) {
    const struct options *options = &session->options;
    *job = (struct row_job){.session = session};
    operand_open(&job->operand, word, options);
    operands_check_options(options);
    output_open(&job->output, options->output, job->operand.format, options);
    operand_load(&job->operand, session);
    job->rows = rows_along(&job->operand.array.shape, options->axis);
    job->groups = keys_group(&job->keys, session, &job->operand.input.table);
    job->count = job->groups.offsets ? job->groups.count : job->rows.outer * job->rows.inner;
}

akd_array row_job_input(const struct row_job *job) {
    const struct array *array = &job->operand.array;
    return job->groups.offsets ? akd_vector(array->element.type, array->data, job->rows.length)
                               : rows_array(&job->rows, array->element.type, array->data);
}

akd_rows row_job_rows(const struct row_job *job) {
    return job->groups.offsets ? akd_ragged(job->groups.offsets, job->groups.count)
                               : akd_axis(ROWS_AXIS);
}

void row_job_close(struct row_job *job, const struct array *array) {
    output_commit(&job->output, array);
    keys_free(&job->keys);
    operand_close(&job->operand, job->session);
}

void row_job_commit_elements(struct row_job *job, struct element element, const void *values) {
    struct shape shape = rows_result_shape(&job->rows, &job->operand.array.shape, job->rows.length);
    row_job_close(job, &(struct array){element, shape, values});
}

static void write_groups(struct row_job *job, struct element element, const char *values,
                         const char *names, int64_t width) {
    struct result_table results = {.input = &job->operand.input.table, .lines = job->count};
    results_add_keys(&results, key_count(results.input), job->groups.first_rows);
    for (int64_t at = 0; at < width; at++) {
        struct text_span name = {names, strchrnul(names, ',')};
        results_add(&results, (struct result_column){.name = name,
                                                     .element = element,
                                                     .values = values + at * size_of(element.type),
                                                     .stride = width});
        names = name.end + 1;
    }
    results_write(&results, &job->output);
}

void row_job_commit(struct row_job *job, struct element element, const void *values,
                    const char *names) {
    int64_t width = list_length(names);
    struct shape shape =
        job->groups.offsets
            ? (struct shape){1 + (width > 1), {job->count, width}}
            : rows_result_shape(&job->rows, &job->operand.array.shape, width > 1 ? width : NO_AXIS);
    bool is_table = job->groups.offsets && output_takes_tables(&job->output);
    if (is_table)
        write_groups(job, element, values, names, width);
    row_job_close(job, is_table ? NULL : &(struct array){element, shape, values});
}
