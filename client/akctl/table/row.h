/* What a record below the header is: data, something to leave out, or something to ask about. */
#ifndef AKCTL_ROW_H
#define AKCTL_ROW_H

#include "layout.h"

/* A plain row of data has none of these. */
enum row_trait {
    ROW_BLANK = 1 << 0,
    ROW_EMPTY_CELLS = 1 << 1,
    ROW_COMMENT = 1 << 2,
    ROW_TOTAL = 1 << 3, /* under --totals skip */
    ROW_LEFT_OUT = ROW_BLANK | ROW_EMPTY_CELLS | ROW_COMMENT | ROW_TOTAL,

    ROW_SHORT = 1 << 4,
    ROW_STRAY_QUOTE = 1 << 5,
    ROW_OPEN_QUOTE = 1 << 6,
    ROW_SEVERAL_LINES = 1 << 7,

    /* These stop akctl. */
    ROW_WRONG_WIDTH = 1 << 8,
    ROW_MAY_BE_COMMENT = 1 << 9,
    ROW_MAY_BE_TOTAL = 1 << 10,
    ROW_MAY_BE_JOINED = 1 << 11,

    ROW_AWAITS_END = 1 << 12 /* only more input can show whether it is the table's last */
};

/* Text that records are read from. */
struct text_view {
    struct text_span text;
    bool ended;              /* no input follows it */
    const char *content_end; /* only spaces and delimiters follow this */
};

struct text_view view_of(struct text_span text, bool ended, char delimiter);
/* Any thread may call this. */
unsigned row_traits(const struct table_layout *layout, const struct record *record,
                    const struct text_view *view);

/* The traits that rows have had so far, and where each came first. */
struct row_history {
    unsigned seen;
    int64_t open_quote_line, several_lines_line;
};

/* Adds a record's traits. It says what a new one means, or dies of it. */
void row_admit(struct row_history *history, unsigned traits, const struct table_layout *layout,
               const struct record *record, const char *name, int64_t line);

#endif
