/* One column of a text file: words, or numbers in the first of i64, u64 and f64 that holds them all
 * exactly, or dates in the coarsest unit that does.
 *
 * Each cell has traits, and the column's type follows from those that it has seen. Threads read
 * cells with column_take, which changes nothing in the column, and stops at a cell that would.
 * column_admit then takes that cell's traits, and converts the values before it. */
#ifndef AKCTL_COLUMN_H
#define AKCTL_COLUMN_H

#include "layout.h"
#include "text/cell.h"

enum cell_trait {
    /* A column has only one of these four. */
    TRAIT_NUMBER,
    TRAIT_DATE,
    TRAIT_BOOLEAN,
    TRAIT_WORD,
    TRAIT_MISSING,
    TRAIT_SPELLED, /* it is not an i64 as akctl would print it */

    TRAIT_REAL,
    TRAIT_NEGATIVE,  /* of an integer, as are the next three */
    TRAIT_INEXACT,   /* f64 would round it */
    TRAIT_ABOVE_I64, /* from 2^63 up */
    TRAIT_LEAST_I64, /* -2^63, which stands for a missing integer */
    TRAIT_PERCENT,
    TRAIT_NO_PERCENT,
    TRAIT_POINT_GROUPS, /* 1.234 is 1234 */

    TRAIT_ZONED,
    TRAIT_NO_ZONE,
    TRAIT_SHORT_YEAR,
    TRAIT_FAR, /* from 1970, for nanoseconds */
    /* The tick that it needs: each is finer than the last. */
    TRAIT_SECONDS,
    TRAIT_MILLISECONDS,
    TRAIT_MICROSECONDS,
    TRAIT_100_NANOSECONDS,
    TRAIT_NANOSECONDS,
    TRAIT_PICOSECONDS,
    TRAIT_FEMTOSECONDS,
    TRAIT_ATTOSECONDS,

    /* No column has seen these. The first two are for form.h to settle. */
    TRAIT_OPEN_MARK,
    TRAIT_OPEN_ORDER,
    TRAIT_OPEN_SYMBOL,
    TRAIT_CODE, /* among the integers that name groups */
    TRAIT_FAULT,
    TRAIT_COUNT
};

#define TRAIT(name) (UINT32_C(1) << TRAIT_##name)

/* Some rows of a column. */
struct column_values {
    struct bytes elements; /* for text, an int64_t for each cell: its end in `characters` */
    struct bytes characters;
};

struct text_column {
    struct column_choice choice;
    size_t field; /* from 0 */

    bool is_text;
    struct cell_form form;
    uint32_t symbol;
    int64_t mark_line, order_line, symbol_line; /* that settled those, or 0 */
    bool fixed;                                 /* --dtype named the type */
    bool may_split;                             /* 1,5 with no quotes may be two cells */
    bool ends_in_return; /* its cells are the last of lines that end in CRLF */

    uint32_t seen;
    int64_t first[TRAIT_COUNT]; /* the line that first had each */
    struct element element;
    /* The ends of text start with a 0, as Arrow's offsets do. */
    struct column_values values;
};

void column_open(struct text_column *column, const struct column_choice *choice,
                 const struct table_layout *layout, const struct options *options);
/* Before it has any values. */
void column_make_text(struct text_column *column);
void column_values_free(struct column_values *values);

static inline int64_t column_size(const struct text_column *column) {
    return size_of(column->element.type);
}

static inline int64_t column_count(const struct text_column *column) {
    return (int64_t)column->values.elements.length / column_size(column) - column->is_text;
}

/* Of text, only the shape means anything. */
static inline struct array column_array(const struct text_column *column) {
    return (struct array){column->element, vector_shape(column_count(column)),
                          column->values.elements.data};
}

static inline struct text_span column_text(const struct text_column *column, int64_t row) {
    const int64_t *offsets = (const int64_t *)column->values.elements.data;
    const char *characters = column->values.characters.data;
    return (struct text_span){characters + offsets[row], characters + offsets[row + 1]};
}

/* `count` cells, each `stride` after the last among the bounds of `record`, from cell `field`. A
 * field past the record's last is one empty cell. */
struct cell_run {
    const struct record *record;
    size_t field, stride;
    int64_t count;
};

/* Reads the cells into `values`, after its first `held`. Gives how many it could take. */
int64_t column_take(const struct text_column *column, struct cell_run run,
                    struct column_values *values, int64_t held);

/* Those of one cell, in the column's present form. */
uint32_t column_traits(const struct text_column *column, const struct record *record, size_t field);
/* Readies the column to take the cell. Gives NULL, or why it cannot, as the rest of a sentence
 * about the cell. The form must not be open. */
const char *column_admit(struct text_column *column, const struct record *record, size_t field,
                         int64_t line);

/* The type that a whole column has: true and false become bools, and integers with gaps become f64,
 * as in pandas, if that rounds none. */
struct element column_final_element(const struct text_column *column);
/* Gives it that type. Nothing may be added after. */
void column_settle(struct text_column *column);
/* Converts a column's values in place to a type that it took later. False if a date does not fit.
 */
bool values_convert(void *values, int64_t count, struct element from, struct element to);

/* Drops all its rows but these, which are in ascending order. */
void column_keep(struct text_column *column, const int64_t *rows, int64_t count);

#endif
