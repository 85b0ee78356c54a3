#include "column.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct text_column column_of(akd_type fixed_type) {
    struct text_column column = {.element.type = fixed_type ? fixed_type : AKD_I64,
                                 .fixed = fixed_type};
    bytes_reserve(&column.values, 0);
    return column;
}

double column_real(const struct text_column *column, int64_t index) {
    int64_t value = ((const int64_t *)column->values.data)[index];
    double real;
    memcpy(&real, &value, sizeof real);
    switch (column->element.type) {
    case AKD_F64:
        return real;
    case AKD_U64:
        return (double)(uint64_t)value;
    default:
        return column->element.type == AKD_TIME && value == NOT_A_TIME ? NAN : (double)value;
    }
}

static void become_real(struct text_column *column) {
    for (int64_t at = 0, count = column_count(column); at < count; at++) {
        double real = column_real(column, at);
        memcpy(column->values.data + at * (int64_t)sizeof real, &real, sizeof real);
    }
    column->element.type = AKD_F64;
}

void column_settle(struct text_column *column) {
    if (column->element.type == AKD_TIME && column_takes_i64(column) && !column->first.inexact)
        become_real(column);
}

static void *append(struct text_column *column, size_t size) {
    void *place = bytes_reserve(&column->values, size);
    column->values.length += size;
    return place;
}

static void note_first(int64_t *first, bool is_so, int64_t line) {
    if (!*first && is_so)
        *first = line;
}

static char problem[256];

static const char *clash(const char *what, int64_t line, const char *other) {
    snprintf(problem, sizeof problem, "%s, but line %" PRId64 " has %s", what, line, other);
    return problem;
}

static const char *why_no_type_fits(const struct text_column *column) {
    const char *other = column->first.real      ? "a float"
                        : column->first.missing ? "a missing value"
                                                : "a negative number";
    int64_t line = column->first.real      ? column->first.real
                   : column->first.missing ? column->first.missing
                                           : column->first.negative;
    snprintf(problem, sizeof problem,
             "leaves no type for the column: line %" PRId64 " has %s, and line %" PRId64
             " an integer that f64 would round; give --dtype f64 to allow that",
             line, other, column->first.inexact);
    return problem;
}

static akd_type narrowest_type(const struct text_column *column) {
    if (column->first.real)
        return AKD_F64;
    if (column->first.above_i64)
        return column->first.negative || column->first.missing ? AKD_F64 : AKD_U64;
    if (column->first.missing)
        return column->first.least_i64 ? AKD_F64 : AKD_TIME;
    return AKD_I64;
}

static const char *add_number(struct text_column *column, const struct text_cell *cell,
                              int64_t line) {
    if (column->first.date)
        return clash("is a number", column->first.date, "a date");
    if (cell->kind == CELL_INTEGER) {
        column_note_integer(column, cell->negative, cell->magnitude, line);
        bool fits = cell->magnitude - cell->negative <= INT64_MAX;
        note_first(&column->first.above_i64, !fits, line);
        note_first(&column->first.least_i64, fits && cell->magnitude > INT64_MAX, line);
    }
    note_first(&column->first.missing, cell->kind == CELL_MISSING, line);
    note_first(&column->first.real, cell->kind == CELL_REAL, line);
    note_first(&column->first.number, cell->kind == CELL_REAL, line);
    akd_type type = narrowest_type(column);
    if (type == AKD_F64 && column->first.inexact)
        return why_no_type_fits(column);
    if (type == AKD_F64 && column->element.type != AKD_F64)
        become_real(column);
    column->element.type = type;
    int64_t *place = append(column, sizeof *place);
    if (type == AKD_TIME && cell->kind == CELL_MISSING)
        *place = NOT_A_TIME;
    else
        cell_store(cell, type, place);
    return NULL;
}

static enum time_unit unit_needed(const struct date *date) {
    return date->nanoseconds % 1000      ? UNIT_NANOSECONDS
           : date->nanoseconds % 1000000 ? UNIT_MICROSECONDS
           : date->nanoseconds           ? UNIT_MILLISECONDS
           : date->has_time              ? UNIT_SECONDS
                                         : UNIT_DAYS;
}

/* The units that a column takes, each finer than the last. */
static bool refine_unit(struct text_column *column, enum time_unit unit) {
    int64_t *ticks = (int64_t *)column->values.data, count = column_count(column);
    while (column->element.unit < unit) {
        bool in_days = column->element.unit == UNIT_DAYS;
        for (int64_t at = 0; at < count; at++)
            if (ticks[at] != NOT_A_TIME &&
                __builtin_mul_overflow(ticks[at], in_days ? 24 * 3600 : 1000, &ticks[at]))
                return false;
        column->element.unit = in_days ? UNIT_SECONDS : column->element.unit + 1;
    }
    return true;
}

static const char *add_date(struct text_column *column, const struct date *date, int64_t line) {
    if (column->first.number)
        return clash("is a date", column->first.number, "a number");
    if (!column->first.date)
        column->element = (struct element){AKD_TIME, date->zoned ? TIME_UTC_DATE : TIME_DATE,
                                           UNIT_DAYS, .multiple = 1};
    note_first(&column->first.date, true, line);
    if (date->zoned != (column->element.meaning == TIME_UTC_DATE))
        return clash(date->zoned ? "has a time zone" : "has no time zone", column->first.date,
                     date->zoned ? "none" : "one");
    if (!refine_unit(column, unit_needed(date)) ||
        !date_to_ticks(date, column->element.unit, append(column, sizeof(int64_t))))
        return "cannot join the column: dates to the nanosecond must lie between 1678 and 2262";
    return NULL;
}

const char *column_add(struct text_column *column, const struct text_cell *cell, int64_t line) {
    akd_type type = column->element.type;
    if (cell->kind == CELL_TEXT)
        return "is not a number or an ISO date. Units and thousands separators are not read; "
               "if it means missing, give it to --na";
    if (column->fixed) {
        if (cell_store(cell, type, append(column, (size_t)size_of(type))))
            return NULL;
        snprintf(problem, sizeof problem, "does not fit --dtype %s", akd_type_name(type));
        return problem;
    }
    if (cell->kind == CELL_OUT_OF_RANGE)
        return "is too large for f64";
    if (cell->kind == CELL_HUGE_INTEGER)
        return "does not fit 64 bits; give --dtype f64 to round it";
    if (cell->kind == CELL_DATE)
        return add_date(column, &cell->date, line);
    if (cell->kind != CELL_MISSING || !column->first.date)
        return add_number(column, cell, line);
    *(int64_t *)append(column, sizeof(int64_t)) = NOT_A_TIME;
    return NULL;
}
