/* The values of a text column, in the first of i64, u64 and f64 that holds them all exactly, or as
 * dates in the coarsest unit that does. A cell that needs another type converts those before it. */
#ifndef AKCTL_COLUMN_H
#define AKCTL_COLUMN_H

#include "bytes.h"
#include "text/cell.h"

struct text_column {
    struct element element;
    bool fixed; /* --dtype named the type */
    struct bytes values;
    /* The first line that had each kind of cell, or 0. These are kept when the values are
     * dropped. */
    struct {
        int64_t number, date, missing, real, negative;
        int64_t inexact;   /* an integer that f64 would round */
        int64_t above_i64; /* an integer from 2^63 up */
        int64_t least_i64; /* -2^63, which stands for a missing integer */
    } first;

    size_t field; /* where it is in a row, from 0 */
    struct {
        char mark;
        int64_t line; /* where it was first seen */
        bool certain;
        char example[16];
    } decimal;
};

struct text_column column_of(akd_type fixed_type);
/* Gives NULL, or why the cell cannot join the others, as the rest of a sentence about it. */
const char *column_add(struct text_column *column, const struct text_cell *cell, int64_t line);
/* Integers with gaps become f64, as in pandas, if that rounds none. Nothing may be added after. */
void column_settle(struct text_column *column);

static inline int64_t column_count(const struct text_column *column) {
    return (int64_t)column->values.length / size_of(column->element.type);
}

static inline struct array column_array(const struct text_column *column) {
    return (struct array){column->element, vector_shape(column_count(column)), column->values.data};
}

/* Whether an i64 needs nothing more than column_note_integer and a place in `values`. */
static inline bool column_takes_i64(const struct text_column *column) {
    return column->element.type == AKD_I64 ||
           (column->element.type == AKD_TIME && column->element.meaning == TIME_INTEGER);
}

static inline void column_note_integer(struct text_column *column, bool negative,
                                       uint64_t magnitude, int64_t line) {
    if (!column->first.number)
        column->first.number = line;
    if (!column->first.negative && negative)
        column->first.negative = line;
    if (!column->first.inexact && magnitude >> 53 && magnitude >> __builtin_ctzll(magnitude) >> 53)
        column->first.inexact = line;
}

/* An element of an i64, u64 or f64 column, or of integers with gaps. */
double column_real(const struct text_column *column, int64_t index);

#endif
