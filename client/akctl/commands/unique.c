/* unique. A table is cut back to its distinct rows as it is read, so only those take memory. */
#include "commands.h"
#include "keys.h"
#include "operand.h"
#include "report.h"
#include "results.h"

/* It is cut back once it has this many rows more than twice the distinct ones so far. The columns
 * then stay in the cache. */
#define SPARE_ROWS INT64_C(524288)

struct distinct_rows {
    struct akctl_session *session;
    struct table *table;
    struct table_keys keys;
    int64_t count;
    struct bytes rows, counts; /* each one's first row, and how many it stands for; ascending */
    /* The table starts with the rows that were kept, which stand for so many each. */
    int64_t kept;
    struct bytes weights;
};

static void find_distinct(struct distinct_rows *distinct) {
    struct akctl_session *session = distinct->session;
    const struct table *table = distinct->table;
    akd_table columns = keys_describe(&distinct->keys, table, 0, table->column_count);
    akd_unique_args args = {
        JOB_ARGUMENTS(akd_unique_args, session),
        .input = keys_as_numbers(&distinct->keys, session, columns, table->rows, false),
        .capacity = table->rows,
        .indices = room_for(&distinct->rows, table->rows),
        .counts = room_for(&distinct->counts, table->rows),
        .count = &distinct->count};
    session_job_ended(session, akd_unique(session->client, &args));
    const int64_t *weights = (const int64_t *)distinct->weights.data;
    for (int64_t at = 0; at < distinct->count; at++)
        if (args.indices[at] < distinct->kept)
            args.counts[at] += weights[args.indices[at]] - 1;
}

static void cut_back(struct distinct_rows *distinct) {
    find_distinct(distinct);
    akd_sort_by_key_args args = {JOB_ARGUMENTS(akd_sort_by_key_args, distinct->session),
                                 .input = akd_vector(AKD_I64, distinct->rows.data, distinct->count),
                                 .values = distinct->counts.data,
                                 .value_size = sizeof(int64_t),
                                 .sorted_keys = distinct->rows.data,
                                 .sorted_values = room_for(&distinct->weights, distinct->count)};
    session_job_ended(distinct->session, akd_sort_by_key(distinct->session->client, &args));
    table_keep(distinct->table, args.sorted_keys, distinct->kept = distinct->count);
}

/* `values` is written only to an output that takes no table, or if `results` has no input. */
static void commit(const struct options *options, struct output_pair *outputs,
                   struct result_table *results, const struct array *values,
                   const int64_t *counts) {
    if (options->with_counts)
        results_add(results, result_of("count", AKD_I64, counts));
    bool is_table =
        output_takes_tables(&outputs->first) && (results->input || options->with_counts);
    if (is_table)
        results_write(results, &outputs->first);
    else if (outputs->first.format)
        output_array(&outputs->first, values);
    output_pair_commit(outputs, NULL, NULL,
                       &(struct array){{.type = AKD_I64}, vector_shape(results->lines), counts});
    bytes_free(&results->columns);
}

static void unique_of_table(struct akctl_session *session, struct command_operand *operand,
                            struct output_pair *outputs) {
    struct table *table = &operand->input.table;
    struct distinct_rows distinct = {.session = session, .table = table};
    table_open(table, &operand->source, false);
    bool gives_array = outputs->first.format && !output_takes_tables(&outputs->first);
    if (gives_array)
        keys_require_one_array(table);
    while (table_read(table))
        if (table->rows - SPARE_ROWS >= 2 * distinct.kept)
            cut_back(&distinct);
    table_read_all(table);
    find_distinct(&distinct);

    const int64_t *rows = (const int64_t *)distinct.rows.data;
    struct array values = {0};
    if (gives_array)
        values = keys_take(session, table->columns, rows, distinct.count);
    struct result_table results = {.input = table, .lines = distinct.count};
    results_add_keys(&results, 0, rows);
    commit(&session->options, outputs, &results, &values, (const int64_t *)distinct.counts.data);
    keys_free(&distinct.keys);
    bytes_free(&distinct.rows);
    bytes_free(&distinct.counts);
    bytes_free(&distinct.weights);
}

static void unique_of_array(struct akctl_session *session, struct command_operand *operand,
                            struct output_pair *outputs) {
    const struct options *options = &session->options;
    operand_load(operand, session);
    struct array values = operand->array;
    int64_t length = shape_count(&values.shape), count = 0;
    bool has_counts = options->with_counts || options->counts;
    akd_unique_args args = {JOB_ARGUMENTS(akd_unique_args, session),
                            .input = akd_vector(values.element.type, values.data, length),
                            .capacity = length,
                            .values = buffer_take(session, length, values.element.type),
                            .counts = has_counts ? buffer_take(session, length, AKD_I64) : NULL,
                            .count = &count};
    session_job_ended(session, akd_unique(session->client, &args));
    values = (struct array){values.element, vector_shape(count), args.values};
    struct result_table results = {.lines = count};
    results_add(&results, (struct result_column){.name = span_of("value"),
                                                 .element = values.element,
                                                 .values = values.data});
    commit(options, outputs, &results, &values, args.counts);
}

void run_unique(struct akctl_session *session) {
    struct options *options = &session->options;
    struct command_operand operand;
    struct output_pair outputs;
    options->words = WORDS_GROUPED;
    operand_open(&operand, options->operands[0], options);
    operands_check_options(options);
    output_pair_open(&outputs, options->counts, operand.format, options);
    if (options->with_counts && !output_takes_tables(&outputs.first))
        die_of_usage("--with-counts is for text and JSON: --counts OUT writes them apart");
    (operand.format == FORMAT_TEXT ? unique_of_table : unique_of_array)(session, &operand,
                                                                        &outputs);
    operand_close(&operand, session);
}
