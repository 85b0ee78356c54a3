/* The text of a table's rows, which sort and topk give back unchanged. A batch's rows are copied
 * out of the source's window only when the next is read, so those that are dropped by then never
 * are. */
#ifndef AKCTL_ROWS_H
#define AKCTL_ROWS_H

#include "files/sink.h"
#include "table.h"

/* Before any row is read. If the input is a regular file, rows are then left in its pages and never
 * copied, until one is skipped or dropped. It saves filling as much fresh memory. */
void rows_map(struct table *table);
void rows_unmap(struct table *table);
/* Puts all the rows that the table holds in its `text`, unless they are values. */
void rows_hold(struct table *table);
/* Ends `rows_are_values`. */
void rows_spell_out(struct table *table);
/* For table_keep. */
void rows_keep(struct table *table, const int64_t *rows, int64_t count);

/* These two are of a row that rows_hold has put in place. */
static inline const char *rows_text(const struct table *table, int64_t row) {
    return (table->mapping ? table->mapping : table->text.data) +
           ((const int64_t *)table->starts.data)[row];
}

static inline int64_t rows_length(const struct table *table, int64_t row) {
    const int64_t *start = (const int64_t *)table->starts.data + row;
    return start[1] - start[0];
}

/* The title and the header. */
void rows_write_preamble(const struct table *table, struct file_sink *sink);
void rows_write(struct table *table, struct file_sink *sink, const int64_t *rows, int64_t count);
/* For a table whose rows are values: writes these in their place. */
void rows_write_values(const struct table *table, struct file_sink *sink, const int64_t *values,
                       int64_t count);

#endif
