/* One thread's share of a table's text, and the rows that it has read there. Reading a piece
 * changes nothing else: it stops at a record that would change the table, or that needs more text.
 */
#ifndef AKCTL_PIECE_H
#define AKCTL_PIECE_H

#include "column.h"
#include "row.h"

/* What pieces are read by. */
struct piece_rules {
    const struct table_layout *layout;
    const struct text_column *columns;
    int column_count;
    size_t row_cells; /* that each column takes from a row: 1, or a matrix's width */
    bool is_matrix;
    unsigned row_traits; /* that have been admitted */
    bool lists_spans, lists_jumps;
    bool is_unindexed; /* a record at a time: the fuzzer's reference */
    struct text_view view;
};

/* From `row` on, each row has the next line. */
struct line_jump {
    int64_t row, line;
};

/* A row's text, counted from the view's start. */
struct row_span {
    uint32_t start, end;
};

/* The zero value is ready for use. */
struct table_piece {
    /* It takes the records that start in `text`, if one starts where that does. */
    _Alignas(64) struct text_span text;
    const char *stop; /* where it got to. Before the text's end, it was stopped */
    int64_t rows, lines;
    int64_t row_bytes;
    struct column_values *values; /* for each column */
    struct bytes spans;           /* a row_span for each row */
    struct bytes jumps;           /* a line_jump wherever rows and lines fall out of step */
    struct record record;
};

void piece_read(struct table_piece *piece, const struct piece_rules *rules);
void piece_free(struct table_piece *piece, int column_count);

#endif
