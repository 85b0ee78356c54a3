/* The text of a table's rows, which sort and topk give back unchanged. A batch's rows are copied
 * out of the source's window only when the next is read, so those that are dropped by then never
 * are. */
#ifndef AKCTL_ROWS_H
#define AKCTL_ROWS_H

#include "files/sink.h"
#include "table.h"

/* Puts all the rows that the table holds in its `text`, unless they are values. */
void rows_hold(struct table *table);
/* Ends `rows_are_values`. */
void rows_spell_out(struct table *table);
/* For table_keep. */
void rows_keep(struct table *table, const int64_t *rows, int64_t count);

/* These two are of a row in `text`. */
static inline int64_t rows_start(const struct table *table, int64_t row) {
    return ((const int64_t *)table->starts.data)[row];
}

static inline int64_t rows_length(const struct table *table, int64_t row) {
    return rows_start(table, row + 1) - rows_start(table, row);
}

/* The title and the header. */
void rows_write_preamble(const struct table *table, struct file_sink *sink);
void rows_write(struct table *table, struct file_sink *sink, const int64_t *rows, int64_t count);
/* For a table whose rows are values: writes these in their place. */
void rows_write_values(const struct table *table, struct file_sink *sink, const int64_t *values,
                       int64_t count);

#endif
