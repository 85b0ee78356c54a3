/* Sorts a table's rows. A spilled run is its rows' text alone, and the merge reads their keys
 * again. So the runs agree even if a column took a wider type after the first was written. */
#include "files/spill.h"
#include "keys.h"
#include "sorting.h"
#include "table/rows.h"

/* Beside a row's text and keys: its start, its place in the order, and the most workspace that
 * akd_argsort_table takes for it. */
#define ROW_OVERHEAD_BYTES INT64_C(80)

struct row_sort {
    struct akctl_session *session;
    struct table *table;
    struct table_keys keys;
    struct file_sink *sink;
    int64_t row_overhead; /* with the keys of a usual row */
};

static int64_t memory_needed(const struct table *table) {
    return table->row_bytes + table_value_bytes(table) + table->rows * ROW_OVERHEAD_BYTES;
}

static const int64_t *order_rows(struct row_sort *sort, int64_t count) {
    struct table *table = sort->table;
    return keys_order(&sort->keys, sort->session,
                      keys_describe(&sort->keys, table, 0, table->column_count), table->rows,
                      count);
}

static void write_blocks(struct row_sort *sort, struct spill *spill, const int64_t *order,
                         int64_t count) {
    struct table *table = sort->table;
    rows_write(table, &spill->items, order, count);
    int64_t most = spill_block_bytes(spill);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        int64_t bytes = 0;
        do
            bytes += rows_length(table, order[end++]);
        while (end < count && bytes + (end - first) * sort->row_overhead < most);
        spill_add_block(spill, rows_text(table, order[first]), rows_length(table, order[first]),
                        end - first, bytes);
    }
}

static void spill_run(struct row_sort *sort, struct spill *spill) {
    struct table *table = sort->table;
    sort->row_overhead = (memory_needed(table) - table->row_bytes) / table->rows;
    write_blocks(sort, spill, order_rows(sort, table->rows), table->rows);
    spill_end_run(spill);
    table_keep(table, NULL, 0);
}

static const int64_t *order_round(void *context, const struct spill_round *round, int64_t count) {
    struct row_sort *sort = context;
    spill_read(round, table_reread(sort->table, (size_t)round->bytes));
    while (table_read(sort->table))
        continue;
    return order_rows(sort, count);
}

/* The rows that are left over stay in their parts, so that the next round has them in the input's
 * order. */
static void merge_round(void *context, struct spill_round *round, struct spill *next) {
    struct row_sort *sort = context;
    const int64_t *order = order_round(sort, round, round->count);
    struct spill_part left[SPILL_FAN_IN] = {0};
    int64_t count = round->count;
    for (bool is_final = round->boundary < 0; !is_final;) {
        int64_t row = order[--count];
        struct spill_part *part = &left[spill_part_of(round, row)];
        part->count++;
        part->bytes += rows_length(sort->table, row);
        is_final = row == round->boundary;
    }
    for (int at = 0; at < round->part_count; at++) {
        left[at].offset = round->parts[at].offset + round->parts[at].bytes - left[at].bytes;
        round->parts[at] = left[at];
    }
    if (next)
        write_blocks(sort, next, order, count);
    else
        rows_write(sort->table, sort->sink, order, count);
}

/* Gives whether there may be more rows than those which now fill the memory. */
static bool fill_memory(struct table *table, int64_t memory) {
    while (memory_needed(table) < memory)
        if (!table_read(table))
            return false;
    return true;
}

static void sort_in_runs(struct row_sort *sort, int64_t memory) {
    struct table *table = sort->table;
    struct spill spill;
    /* A round's text is both in the source's window and in the table. */
    spill_open(&spill, memory / 2);
    do {
        spill_run(sort, &spill);
        fill_memory(table, memory);
    } while (table->rows > 0);
    bytes_free(&table->text);
    rows_write_preamble(table, sort->sink);
    spill_merge(&spill, &(struct spill_merger){sort, order_round, merge_round}, sort->sink);
}

/* Plain integers need no order, since they can be printed again. */
static void write_sorted_values(struct row_sort *sort) {
    struct table *table = sort->table;
    int64_t *sorted = buffer_take(sort->session, table->rows, AKD_I64);
    sort_values(sort->session, &(struct rows){1, table->rows, 1, -1}, AKD_I64,
                table->columns->values.elements.data, sorted);
    rows_write_values(table, sort->sink, sorted, table->rows);
}

void sort_rows(struct akctl_session *session, struct table *table, int64_t memory,
               struct file_sink *sink) {
    struct row_sort sort = {.session = session, .table = table, .sink = sink};
    if (table->source->size < memory / 2)
        rows_map(table);
    if (fill_memory(table, memory)) {
        sort_in_runs(&sort, memory);
    } else {
        rows_write_preamble(table, sink);
        if (table->rows_are_values)
            write_sorted_values(&sort);
        else
            rows_write(table, sink, order_rows(&sort, table->rows), table->rows);
    }
    keys_free(&sort.keys);
}
