/* sort, and argsort, which holds the whole input's keys in memory. */
#include <sys/resource.h>

#include "commands.h"
#include "input.h"
#include "keys.h"
#include "machine.h"
#include "parallel.h"
#include "report.h"
#include "sorting.h"

/* What akctl takes whatever its input is: its code, and the buffers of libakd and of its files. */
#define OWN_BYTES (INT64_C(6) << 20)
#define THREAD_BYTES (INT64_C(3) << 20)

/* Half of what the process may have leaves the rest for the files' pages, and for other programs.
 */
static int64_t default_memory(void) {
    int64_t most = smaller((int64_t)machine_memory_bytes(), machine_address_room());
    struct rlimit data;
    if (getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur < (rlim_t)most)
        most = (int64_t)data.rlim_cur;
    return most / 2;
}

/* What is left for the data. It may take threads away, so that they leave enough. */
static int64_t memory_for_data(struct akctl_session *session) {
    int64_t all = session->options.memory ? session->options.memory : default_memory();
    int64_t most_threads = larger(all / 4 / THREAD_BYTES, 1);
    if (parallel_threads() > most_threads) {
        parallel_set_threads((int)most_threads);
        check(akd_set_threads(session->client, (int)most_threads));
    }
    return larger(all - OWN_BYTES - parallel_threads() * THREAD_BYTES, all / 4);
}

void run_sort(struct akctl_session *session) {
    struct options *options = &session->options;
    struct file_source source;
    struct output_file output;
    options_order_words(options, options->descending, "descending ");
    int64_t memory = memory_for_data(session);
    source_open(&source, options->operands[0], options);
    output_open(&output, options->output, source.format, options);
    if (source.format == FORMAT_TEXT) {
        struct table table;
        table_open(&table, &source, output.format == FORMAT_TEXT);
        /* Short rows take some forty times their text, and the last batch passes the limit. */
        table_limit_batches(&table, (size_t)memory / 128);
        memory -= memory / 8;
        if (table.column_count == 1)
            options->descending = key_descends(&table, table.columns);
        if (table.keeps_rows) {
            sort_rows(session, &table, memory, &output.sink);
        } else {
            keys_require_one_array(&table);
            sort_column(session, &table, memory, &output);
        }
        table_close(&table);
    } else {
        sort_binary(session, &source, memory, &output);
    }
    output_commit(&output, NULL);
    source_close(&source);
}

static void order_array(struct akctl_session *session, const struct rows *rows,
                        const struct array *array, akd_type type, void *order) {
    akd_argsort_args args = {JOB_ARGUMENTS(akd_argsort_args, session),
                             .input = rows_array(rows, array->element.type, array->data),
                             .rows = akd_axis(ROWS_AXIS),
                             .descending = session->options.descending,
                             .nan_first = session->options.nan_first,
                             .index_type = type,
                             .indices = order};
    session_job_ended(session, akd_argsort(session->client, &args));
}

static void order_table(struct akctl_session *session, const struct table *table, akd_type type,
                        void *order) {
    struct table_keys keys = {0};
    akd_argsort_table_args args = {JOB_ARGUMENTS(akd_argsort_table_args, session),
                                   .table = keys_describe(&keys, table, 0, table->column_count),
                                   .index_type = type, .indices = order};
    session_job_ended(session, akd_argsort_table(session->client, &args));
    keys_free(&keys);
}

void run_argsort(struct akctl_session *session) {
    struct options *options = &session->options;
    struct file_source source;
    struct output_file output;
    struct loaded_input input;
    options_order_words(options, options->descending, "descending ");
    source_open(&source, options->operands[0], options);
    output_open(&output, options->output, source.format, options);
    input_load(&input, session, &source);
    struct rows rows = rows_along(&input.array.shape, options->axis);
    struct shape shape = rows_result_shape(&rows, &input.array.shape, rows.length);
    akd_type type = options->index_type ? options->index_type : AKD_I64;
    void *order = buffer_take(session, shape_count(&shape), type);
    if (source.format == FORMAT_TEXT)
        order_table(session, &input.table, type, order);
    else
        order_array(session, &rows, &input.array, type, order);
    output_commit(&output, &(struct array){{.type = type}, shape, order});
    input_release(&input);
    source_close(&source);
}
