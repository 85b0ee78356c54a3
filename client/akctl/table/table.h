/* Reads columns of a text file, a batch of rows at a time, and can keep the rows themselves. */
#ifndef AKCTL_TABLE_H
#define AKCTL_TABLE_H

#include "column.h"
#include "files/sink.h"
#include "layout.h"

struct table {
    struct file_source *source;
    const struct options *options;
    struct table_layout layout;
    struct bytes preamble;
    struct text_column column;
    struct bytes others; /* more columns, from table_add_column */
    int64_t rows_read;
    size_t matrix_width; /* the cells of each row that `column` takes, under `as_matrix` */
    struct bytes jumps;  /* under `keeps_lines`, where rows and lines fall out of step */

    bool keeps_rows;
    /* Every row so far is an integer as akctl would print it, so its text need not be kept. */
    bool rows_are_values;
    struct bytes text;
    struct bytes starts; /* an int64_t for each row, and one for the end */

    struct record record;
    int64_t line;
    size_t width; /* cells in the first row */
    int64_t width_line;
    bool noted_empty_row;
};

void table_open(struct table *table, struct file_source *source, const struct options *options,
                bool keep_rows);
void table_close(struct table *table);

/* Before the first read, asks for the column with this name in the header too. False if there is
 * none, in this very letter case if `exactly`. */
bool table_add_column(struct table *table, const char *name, bool exactly);
static inline struct text_column *table_others(const struct table *table) {
    return (struct text_column *)table->others.data;
}
static inline size_t table_other_count(const struct table *table) {
    return table->others.length / sizeof(struct text_column);
}
int64_t table_line_of(const struct table *table, int64_t row);

/* Adds some rows to those that it holds. False at the end. Dies of a row that it cannot read. */
bool table_read(struct table *table);
/* Drops all the rows that it holds but these, which are in ascending order. */
void table_keep(struct table *table, const int64_t *rows, int64_t count);

/* Writes the title, the header, then these rows. */
void table_write(const struct table *table, struct file_sink *sink, const int64_t *rows,
                 int64_t count);
/* The same, for a table whose rows are its values. */
void table_write_values(const struct table *table, struct file_sink *sink, const int64_t *values,
                        int64_t count);

#endif
