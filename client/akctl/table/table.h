/* Reads columns of a text file, a batch of rows at a time, and can keep the rows themselves.
 *
 * layout.h finds the dialect and the header. The text of each batch is then cut into pieces, which
 * are read at once. A piece's start is a guess, since the line end before it may lie in quotes, so
 * it counts only if the piece before ended there. A batch ends at the first record that brings
 * something new to a column or to the rows. The next batch starts by admitting that, on one thread.
 * So neither the result nor any message depends on the threads. */
#ifndef AKCTL_TABLE_H
#define AKCTL_TABLE_H

#include "piece.h"

struct table {
    struct file_source *source;
    const struct options *options;
    struct table_layout layout;
    struct bytes preamble;
    /* As the layout's `wanted`. Under `as_matrix` there is one, with every cell. */
    struct text_column *columns;
    int column_count;
    int64_t rows_read;
    int64_t rows, row_bytes; /* that it holds, and about how long they are as text */
    struct bytes jumps;      /* under `keeps_lines` */

    /* rows.h has these. */
    bool keeps_rows;
    /* Every row so far is an integer as akctl would print it, so its text need not be kept. */
    bool rows_are_values;
    struct bytes text;
    /* Or, while the rows follow on from each other there, the whole file: see rows_map. */
    const char *mapping;
    struct bytes starts; /* an int64_t for each row in either, and one for the end */
    int waiting_pieces;  /* so many have rows that are still in the source's window alone */

    size_t taken; /* of the source's window */
    int64_t line;
    struct row_history history;
    struct record record;
    size_t batch_bytes, most_batch_bytes, piece_bytes;
    struct piece_rules rules;
    struct table_piece *pieces;
    int most_pieces;
};

/* It must not move until it is closed. */
void table_open(struct table *table, struct file_source *source, bool keep_rows);
void table_close(struct table *table);
/* table_read then takes no more text at a time than this, unless one row is longer. */
void table_limit_batches(struct table *table, size_t bytes);

/* Adds some rows to those that it holds. False at the end. Dies of a row that it cannot read. */
bool table_read(struct table *table);
/* Reads all the rest, and gives each column its final type. */
void table_read_all(struct table *table);
/* Drops all the rows that it holds but these, which are in ascending order. */
void table_keep(struct table *table, const int64_t *rows, int64_t count);
/* The memory that the columns' values take. */
int64_t table_value_bytes(const struct table *table);
/* The header's name for a column, or else the word that asked for it. */
struct text_span table_column_name(const struct table *table, int column);
int64_t table_line_of(const struct table *table, int64_t row);

/* Once it has read its whole file, it can read rows of that again, in any order. This drops the
 * rows that it holds, and gives room for `length` bytes of whole rows, which table_read then takes.
 */
char *table_reread(struct table *table, size_t length);

#endif
