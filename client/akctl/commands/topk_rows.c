#include "topk_rows.h"

#include "keys.h"
#include "table/rows.h"

/* The table is cut back once it has this many rows more than twice those that it must keep. */
#define SPARE_ROWS INT64_C(4096)

struct best_rows {
    struct akctl_session *session;
    struct table table;
    struct table_keys keys;
    int64_t *rows; /* in the table */
    int64_t count;
    /* The table starts with the rows that were kept, whose indices in the whole file these are. */
    struct bytes indices;
    struct bytes ascending;
};

static void reverse(int64_t *rows, int64_t count) {
    for (int64_t *last = rows + count - 1; rows < last; rows++, last--) {
        int64_t row = *rows;
        *rows = *last;
        *last = row;
    }
}

/* Sorts by group and then by the keys, and takes the start of each group. A top-k by groups would
 * pad each to K. */
static void pick_in_groups(struct best_rows *best, bool is_reversed) {
    struct table *table = &best->table;
    struct row_groups groups = keys_group(&best->keys, best->session, table);
    akd_table columns = keys_describe(&best->keys, table, 0, key_count(table));
    akd_column *keys = best->keys.columns;
    memmove(keys + 1, keys, (size_t)columns.column_count++ * sizeof *keys);
    *keys = (akd_column){.vector =
                             akd_vector(akd_label_type(groups.count), groups.labels, table->rows)};
    best->rows = keys_order(&best->keys, best->session, columns, table->rows, table->rows);
    best->count = 0;
    for (const int64_t *offset = groups.offsets; offset < groups.offsets + groups.count; offset++) {
        int64_t count = smaller(offset[1] - offset[0], table->options->k);
        memmove(best->rows + best->count, best->rows + *offset, (size_t)count * sizeof *best->rows);
        if (is_reversed)
            reverse(best->rows + best->count, count);
        best->count += count;
    }
}

static void pick(struct best_rows *best, bool is_reversed) {
    struct table *table = &best->table;
    if (table->options->by.count > 0) {
        pick_in_groups(best, is_reversed);
        return;
    }
    best->count = smaller(table->options->k, table->rows);
    best->rows = keys_order(&best->keys, best->session,
                            keys_describe(&best->keys, table, 0, table->column_count), table->rows,
                            best->count);
    if (is_reversed)
        reverse(best->rows, best->count);
}

static void put_in_input_order(struct best_rows *best) {
    akd_sort_args args = {
        JOB_ARGUMENTS(akd_sort_args, best->session),
        .input = akd_vector(AKD_I64, best->rows, best->count),
        .output = bytes_reserve(&best->ascending, (size_t)best->count * sizeof *best->rows)};
    session_job_ended(best->session, akd_sort(best->session->client, &args));
    best->rows = args.output;
}

/* `indices` may be the kept rows' own, if the rows are in the input's order. */
static void find_indices(const struct best_rows *best, int64_t *indices) {
    const int64_t *kept = (const int64_t *)best->indices.data;
    int64_t kept_count = (int64_t)(best->indices.length / sizeof *kept);
    int64_t dropped = best->table.rows_read - best->table.rows;
    for (int64_t at = 0; at < best->count; at++)
        indices[at] = best->rows[at] < kept_count ? kept[best->rows[at]] : best->rows[at] + dropped;
}

static void cut_back(struct best_rows *best) {
    pick(best, false);
    put_in_input_order(best);
    size_t bytes = (size_t)best->count * sizeof *best->rows;
    bytes_reserve(&best->indices, bytes);
    find_indices(best, (int64_t *)best->indices.data);
    best->indices.length = bytes;
    table_keep(&best->table, best->rows, best->count);
}

struct array best_of_text(struct akctl_session *session, struct file_source *source,
                          struct output_file *output, int64_t **indices) {
    const struct options *options = &session->options;
    struct best_rows best = {.session = session};
    struct table *table = &best.table;
    table_open(table, source, output->format == FORMAT_TEXT);
    bool gives_values = output->format && !table->keeps_rows;
    if (gives_values)
        keys_require_one_array(table);
    while (table_read(table))
        if ((table->rows - SPARE_ROWS) / 2 >= larger(best.count, options->k))
            cut_back(&best);
    pick(&best, options->reverse);
    if (options->unsorted)
        put_in_input_order(&best);
    find_indices(&best, *indices = buffer_take(session, best.count, AKD_I64));

    struct array values = {.shape = vector_shape(best.count)};
    if (gives_values) {
        column_settle(table->columns);
        values = keys_take(session, table->columns, best.rows, best.count);
    } else if (table->keeps_rows) {
        rows_write_preamble(table, &output->sink);
        rows_write(table, &output->sink, best.rows, best.count);
    }
    table_close(table);
    keys_free(&best.keys);
    bytes_free(&best.indices);
    bytes_free(&best.ascending);
    return values;
}
