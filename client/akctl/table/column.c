#include "column.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "report.h"
#include "text/print.h"

#define KINDS (TRAIT(NUMBER) | TRAIT(DATE) | TRAIT(BOOLEAN) | TRAIT(WORD))
#define PLAIN_NUMBER (TRAIT(NUMBER) | TRAIT(NO_PERCENT))
/* 2^63 nanoseconds, less a second for the fraction. */
#define NANOSECONDS_REACH_SECONDS INT64_C(9223372035)

enum {
    MOST_I64_DIGITS = 19,
    SHORT_TEXT = 16 /* a cell of up to this is copied with one load and store */
};

void column_open(struct text_column *column, const struct column_choice *choice,
                 const struct table_layout *layout, const struct options *options) {
    bool is_of_by = choice >= layout->wanted.items + layout->wanted.count - options->by.count;
    *column = (struct text_column){
        .choice = *choice,
        .field = (size_t)choice->field - 1,
        .form = {"\0.,"[options->decimal], options -> date_order, options -> missing},
        .fixed = options->type && !is_of_by,
        .may_split = layout->dialect.delimiter == NO_DELIMITER && !options->decimal,
        .ends_in_return =
            layout->newline[1] && (size_t)choice->field == layout->width && !options->as_matrix};
    column->element.type = column->fixed ? options->type : AKD_I64;
    bytes_reserve(&column->values.elements, 0);
    if (choice->as_text)
        column_make_text(column);
}

void column_make_text(struct text_column *column) {
    column->is_text = true;
    column->fixed = false;
    column->element = (struct element){.type = AKD_I64};
    bytes_append(&column->values.elements, &(int64_t){0}, sizeof(int64_t));
    bytes_reserve(&column->values.characters, 0);
}

void column_values_free(struct column_values *values) {
    bytes_free(&values->elements);
    bytes_free(&values->characters);
}

/* ---- A cell's traits ---- */

static inline uint32_t integer_traits(bool negative, uint64_t magnitude) {
    uint32_t traits = (uint32_t)negative << TRAIT_NEGATIVE;
    if (magnitude >> 53 == 0)
        return traits;
    if (magnitude > INT64_MAX)
        traits |= magnitude - negative <= INT64_MAX ? TRAIT(LEAST_I64) : TRAIT(ABOVE_I64);
    return traits | (magnitude >> __builtin_ctzll(magnitude) >> 53 ? TRAIT(INEXACT) : 0);
}

static uint32_t date_traits(const struct text_column *column, const struct date *date) {
    /* In attoseconds, from TRAIT_SECONDS on. */
    static const int64_t ticks[] = {
        1000000000000000000, 1000000000000000, 1000000000000, 100000000000,
        1000000000,          1000000,          1000,          1};
    uint32_t traits = TRAIT(DATE) | (date->zoned ? TRAIT(ZONED) : TRAIT(NO_ZONE));
    if (date->order && date->order != column->form.order)
        traits |= column->form.order ? TRAIT(FAULT) : TRAIT(OPEN_ORDER);
    if (date->has_short_year)
        traits |= TRAIT(SHORT_YEAR);
    if (date->seconds > NANOSECONDS_REACH_SECONDS || date->seconds < -NANOSECONDS_REACH_SECONDS)
        traits |= TRAIT(FAR);
    int finer = 0;
    while (date->attoseconds && date->attoseconds % ticks[finer])
        finer++;
    return traits | (date->has_time ? TRAIT(SECONDS) << finer : 0);
}

static uint32_t number_traits(const struct text_column *column, const struct text_cell *cell,
                              bool is_quoted) {
    uint32_t traits = cell->is_boolean      ? TRAIT(BOOLEAN)
                      : cell->symbol == '%' ? TRAIT(NUMBER) | TRAIT(PERCENT)
                                            : PLAIN_NUMBER;
    if (cell->mark && cell->mark != column->form.mark)
        traits |= column->form.mark ? TRAIT(FAULT) : TRAIT(OPEN_MARK);
    if (cell->symbol && cell->symbol != column->symbol)
        traits |= column->symbol ? TRAIT(FAULT) : TRAIT(OPEN_SYMBOL);
    if (cell->may_split && column->may_split && !is_quoted)
        return TRAIT(FAULT);
    if (cell->may_group && cell->kind == CELL_INTEGER && cell->mark == ',')
        traits |= TRAIT(POINT_GROUPS);
    if (column->fixed)
        return traits;
    return traits | (cell->kind == CELL_INTEGER ? integer_traits(cell->negative, cell->magnitude)
                     : cell->kind == CELL_REAL  ? TRAIT(REAL)
                                                : TRAIT(FAULT));
}

static bool is_as_printed(const struct text_column *column, struct text_span raw,
                          const struct text_cell *cell) {
    int64_t value;
    char text[PRINT_BYTES + 1];
    if (cell->kind != CELL_INTEGER || !cell_store(cell, AKD_I64, &value))
        return false;
    char *end = print_integer(text, value);
    *end = '\r';
    return spans_agree(raw, (struct text_span){text, end + column->ends_in_return});
}

static uint32_t read_value(const struct text_column *column, const struct record *record,
                           struct text_span raw, struct text_cell *cell) {
    struct text_span text = raw;
    bool is_quoted = record_unwrap(record, &text);
    cell_parse(text, &column->form, cell);
    uint32_t traits = cell->kind == CELL_TEXT      ? TRAIT(FAULT)
                      : cell->kind == CELL_MISSING ? TRAIT(MISSING)
                      : cell->kind == CELL_DATE    ? date_traits(column, &cell->date)
                                                   : number_traits(column, cell, is_quoted);
    if (column->choice.words == WORDS_GROUPED && !column->fixed && !(column->seen & TRAIT(REAL)) &&
        cell_is_code(text, cell))
        traits |= TRAIT(CODE);
    bool is_plain = !(column->seen & TRAIT(SPELLED)) && is_as_printed(column, raw, cell);
    return traits | (is_plain ? 0 : TRAIT(SPELLED));
}

/* `text` is unwrapped. Among words, only what cannot be one is a number or a date, and nothing that
 * starts with a letter is. */
static inline uint32_t word_traits(const struct text_column *column, struct text_span *text) {
    if (column->form.missing && span_is_word(*text, column->form.missing))
        text->end = text->start;
    if (text->start == text->end)
        return TRAIT(MISSING);
    if (column->choice.as_text || (unsigned)((*text->start | 0x20) - 'a') < 26)
        return TRAIT(WORD);
    /* Codes such as 9E are common enough to be told apart quickly. */
    const char *after = take_digits(text->start, &(uint64_t){0});
    if (after > text->start && after + 1 == text->end && isalpha((unsigned char)*after))
        return TRAIT(WORD);
    struct text_cell cell;
    cell_parse(*text, &column->form, &cell);
    return !cell_is_value(&cell) || cell.may_be_word ? TRAIT(WORD)
           : cell.kind == CELL_DATE                  ? TRAIT(DATE)
                                                     : TRAIT(NUMBER);
}

uint32_t column_traits(const struct text_column *column, const struct record *record,
                       size_t field) {
    struct text_span text = record_cell(record, field);
    struct text_cell cell;
    return column->is_text ? word_traits(column, &text)
                           : read_value(column, record, record_raw_cell(record, field), &cell);
}

/* ---- Reading, with no change to the column ---- */

static bool store(const struct text_column *column, const struct text_cell *cell, void *place) {
    struct element element = column->element;
    if (element.type == AKD_TIME && cell->kind == CELL_MISSING) {
        *(int64_t *)place = NOT_A_TIME;
        return true;
    }
    if (cell->kind == CELL_DATE && element.type == AKD_TIME)
        return date_to_ticks(&cell->date, element.unit, element.multiple, place);
    return cell_store(cell, element.type, place);
}

static inline struct text_span cell_of_run(struct cell_run run, int64_t at) {
    const uint32_t *bounds = run.record->bounds + run.field + (size_t)at * run.stride;
    return (struct text_span){run.record->base + bounds[0], run.record->base + bounds[1] - 1};
}

/* Takes the likes of -12, if the column has seen all that it brings. */
static inline bool take_integer(struct text_span text, uint32_t seen, int64_t *value) {
    bool negative = *text.start == '-';
    uint64_t magnitude = 0;
    const char *digits = text.start + negative, *end = take_digits(digits, &magnitude);
    if (end != text.end || (size_t)(end - digits - 1) >= MOST_I64_DIGITS || magnitude >> 63 ||
        (*digits == '0' && end - text.start > 1) || integer_traits(negative, magnitude) & ~seen)
        return false;
    *value = (int64_t)((magnitude ^ -(uint64_t)negative) + negative);
    return true;
}

/* Takes cells from `at` on while they are plain numbers, and gives the first that is not. */
static int64_t take_plain_numbers(const struct text_column *column, struct cell_run run, int64_t at,
                                  void *values) {
    uint32_t seen = column->seen;
    bool is_real = column->element.type == AKD_F64, has_return = column->ends_in_return;
    bool takes_fractions = seen & TRAIT(REAL) && column->form.mark == '.';
    for (int64_t integer; at < run.count; at++) {
        struct text_span text = cell_of_run(run, at);
        if (has_return && (text.start == text.end || *--text.end != '\r'))
            break;
        if (takes_fractions && take_fraction(text, (double *)values + at) == text.end)
            continue;
        if (!take_integer(text, seen, &integer))
            break;
        if (is_real)
            ((double *)values)[at] = (double)integer;
        else
            ((int64_t *)values)[at] = integer;
    }
    return at;
}

static int64_t take_values(const struct text_column *column, struct cell_run run, char *values) {
    const char *missing = column->form.missing;
    bool may_be_plain = !column->fixed && (column->seen & PLAIN_NUMBER) == PLAIN_NUMBER &&
                        !(missing && strpbrk(missing, "0123456789"));
    int64_t size = column_size(column);
    for (int64_t at = 0; at < run.count; at++) {
        if (may_be_plain && (at = take_plain_numbers(column, run, at, values)) == run.count)
            break;
        struct text_cell cell;
        if (read_value(column, run.record, cell_of_run(run, at), &cell) & ~column->seen ||
            !store(column, &cell, values + at * size))
            return at;
    }
    return run.count;
}

/* Each quote in the text is doubled. */
static char *copy_unquoted(char *end, struct text_span text) {
    for (const char *at = text.start; at < text.end; at += 1 + (*at == '"'))
        *end++ = *at;
    return end;
}

static int64_t take_words(const struct text_column *column, struct cell_run run,
                          struct bytes *characters, int64_t *ends) {
    size_t most = (size_t)(cell_of_run(run, run.count - 1).end - cell_of_run(run, 0).start);
    char *end = bytes_reserve(characters, most + SHORT_TEXT);
    const char *start = characters->data;
    for (int64_t at = 0; at < run.count; at++) {
        struct text_span text = cell_of_run(run, at);
        text.end -= column->ends_in_return && text.start < text.end && text.end[-1] == '\r';
        bool is_bare = (signed char)*text.start > '"' && text.start < text.end &&
                       (signed char)text.end[-1] > ' ';
        bool is_quoted = !is_bare && record_unwrap(run.record, &text);
        if (word_traits(column, &text) & ~column->seen)
            return at;
        if (is_quoted && span_holds(text, '"')) {
            end = copy_unquoted(end, text);
        } else {
            memcpy(end, text.start, SHORT_TEXT);
            if (span_length(text) > SHORT_TEXT)
                memcpy(end, text.start, span_length(text));
            end += span_length(text);
        }
        ends[at] = end - start;
    }
    return run.count;
}

int64_t column_take(const struct text_column *column, struct cell_run run,
                    struct column_values *values, int64_t held) {
    struct record empty;
    if (run.field >= run.record->count) {
        static const uint32_t bounds[] = {0, 1};
        static const char nothing[SHORT_TEXT];
        empty = (struct record){.count = 1, .base = nothing, .bounds = bounds};
        run = (struct cell_run){&empty, 0, 0, 1};
    }
    if (run.count == 0)
        return 0;
    values->elements.length = (size_t)(held * column_size(column));
    void *place = bytes_reserve(&values->elements, (size_t)(run.count * column_size(column)));
    if (!column->is_text)
        return take_values(column, run, place);
    values->characters.length = held ? (size_t)((int64_t *)place)[-1] : 0;
    return take_words(column, run, &values->characters, place);
}

/* ---- The type ---- */

static struct element date_element(uint32_t seen) {
    struct element element = {AKD_TIME, seen & TRAIT(ZONED) ? TIME_UTC_DATE : TIME_DATE, UNIT_DAYS,
                              1};
    static const enum time_unit units[] = {UNIT_SECONDS,      UNIT_MILLISECONDS, UNIT_MICROSECONDS,
                                           UNIT_NANOSECONDS,  UNIT_NANOSECONDS,  UNIT_PICOSECONDS,
                                           UNIT_FEMTOSECONDS, UNIT_ATTOSECONDS};
    for (size_t at = 0; at < COUNT_OF(units); at++)
        if (seen & TRAIT(SECONDS) << at) {
            element.unit = units[at];
            /* SQL Server and .NET count those, and mark "never" with the year 9999. */
            element.multiple =
                TRAIT_SECONDS + at == TRAIT_100_NANOSECONDS && seen & TRAIT(FAR) ? 100 : 1;
        }
    return element;
}

static struct element element_for(uint32_t seen) {
    if (seen & TRAIT(DATE))
        return date_element(seen);
    akd_type type = AKD_I64;
    if (seen & TRAIT(REAL))
        type = AKD_F64;
    else if (seen & TRAIT(ABOVE_I64))
        type = seen & (TRAIT(NEGATIVE) | TRAIT(MISSING)) ? AKD_F64 : AKD_U64;
    else if (seen & TRAIT(MISSING))
        type = seen & TRAIT(LEAST_I64) ? AKD_F64 : AKD_TIME;
    return (struct element){.type = type};
}

/* An element of an i64, u64 or f64 column, or of integers with gaps. */
static inline double value_as_real(const void *values, int64_t index, akd_type type) {
    int64_t value = ((const int64_t *)values)[index];
    double real;
    memcpy(&real, &value, sizeof real);
    switch (type) {
    case AKD_F64:
        return real;
    case AKD_U64:
        return (double)(uint64_t)value;
    default:
        return type == AKD_TIME && value == NOT_A_TIME ? NAN : (double)value;
    }
}

static bool convert_dates(int64_t *ticks, int64_t count, struct element from, struct element to) {
    __int128 before = time_unit_attoseconds(from.unit) * from.multiple;
    __int128 after = time_unit_attoseconds(to.unit) * to.multiple;
    /* Ticks grow only from 1 ns to 100, when every date is a whole number of those. */
    __int128 factor = before > after ? before / after : 1;
    int64_t divisor = before < after ? (int64_t)(after / before) : 1;
    for (int64_t at = 0; at < count && before != after; at++)
        if (ticks[at] != NOT_A_TIME &&
            __builtin_mul_overflow(ticks[at] / divisor, factor, &ticks[at]))
            return false;
    return true;
}

bool values_convert(void *values, int64_t count, struct element from, struct element to) {
    if (from.type == AKD_TIME && from.meaning >= TIME_DATE)
        return convert_dates(values, count, from, to);
    for (int64_t at = 0; at < count && from.type != to.type && to.type == AKD_F64; at++) {
        double real = value_as_real(values, at, from.type);
        memcpy((double *)values + at, &real, sizeof real);
    }
    for (int64_t at = 0; at < count && from.type != to.type && to.type == AKD_BOOL; at++)
        ((uint8_t *)values)[at] = ((const int64_t *)values)[at] != 0;
    return true;
}

static bool become(struct text_column *column, struct element element) {
    int64_t count = column_count(column);
    if (!values_convert(column->values.elements.data, count, column->element, element))
        return false;
    column->element = element;
    column->values.elements.length = (size_t)(count * column_size(column));
    return true;
}

struct element column_final_element(const struct text_column *column) {
    struct element element = column->element;
    if (element.type == AKD_TIME && element.meaning == TIME_INTEGER &&
        !(column->seen & TRAIT(INEXACT)))
        element.type = AKD_F64;
    if (element.type == AKD_I64 && column->seen & TRAIT(BOOLEAN) && !column->fixed)
        element.type = AKD_BOOL;
    return element;
}

void column_settle(struct text_column *column) {
    if (!column->is_text)
        become(column, column_final_element(column));
}

/* ---- Admitting a cell ---- */

static char problem[256];

static const char *clash(const char *what, int64_t line, const char *other, const char *advice) {
    snprintf(problem, sizeof problem, "%s, but line %" PRId64 " has %s%s", what, line, other,
             advice);
    return problem;
}

static const char *mark_name(char mark) {
    return mark == ',' ? "a decimal comma" : "a decimal point";
}

static const char *order_name(enum date_order order) {
    return order == DATE_ORDER_DMY   ? "the day first"
           : order == DATE_ORDER_MDY ? "the month first"
                                     : "the year first";
}

static const char *as_text_advice(const struct text_column *column) {
    return column->choice.words == WORDS_REFUSED
               ? ""
               : "; to read the whole column as text, add :text to its name or number";
}

static const char *form_clash(const char *has, int64_t line, const char *other,
                              const char *option) {
    char what[64];
    snprintf(what, sizeof what, "is written with %s", has);
    if (line)
        return clash(what, line, other, "");
    snprintf(problem, sizeof problem, "%s, but the column is read with %s: see %s", what, other,
             option);
    return problem;
}

static const char *explain_fault(const struct text_column *column, const struct text_cell *cell,
                                 bool is_quoted) {
    if (cell->kind == CELL_TEXT) {
        snprintf(problem, sizeof problem,
                 "is not a number or a date; if it means missing, give it to --na%s",
                 as_text_advice(column));
        return problem;
    }
    if (cell->kind == CELL_DATE)
        return form_clash(order_name(cell->date.order), column->order_line,
                          order_name(column->form.order), "--date-order");
    if (cell->may_split && column->may_split && !is_quoted)
        return "may be two cells or one number: give --field, or else --decimal comma or --decimal "
               "point";
    if (cell->mark && column->form.mark && cell->mark != column->form.mark)
        return form_clash(mark_name(cell->mark), column->mark_line, mark_name(column->form.mark),
                          "--decimal");
    if (cell->symbol && column->symbol && cell->symbol != column->symbol)
        return clash("is in one currency or unit", column->symbol_line, "another", "");
    return cell->kind == CELL_OUT_OF_RANGE ? "is too large for f64"
                                           : "does not fit 64 bits; give --dtype f64 to round it";
}

/* Why a cell with those traits cannot join the column, or NULL. */
static const char *find_clash(const struct text_column *column, uint32_t traits) {
    static const uint32_t rivals[] = {KINDS, TRAIT(PERCENT) | TRAIT(NO_PERCENT),
                                      TRAIT(ZONED) | TRAIT(NO_ZONE)};
    static const char *const phrases[TRAIT_COUNT][2] = {
        [TRAIT_NUMBER] = {"is a number", "a number"},
        [TRAIT_DATE] = {"is a date", "a date"},
        [TRAIT_BOOLEAN] = {"is true or false", "true or false"},
        [TRAIT_WORD] = {"is a word", "a word"},
        [TRAIT_PERCENT] = {"is a percentage", "a percentage"},
        [TRAIT_NO_PERCENT] = {"is no percentage", "a plain number"},
        [TRAIT_ZONED] = {"has a time zone", "one"},
        [TRAIT_NO_ZONE] = {"has no time zone", "none"}};
    for (size_t at = 0; at < COUNT_OF(rivals); at++) {
        uint32_t own = traits & rivals[at], other = column->seen & rivals[at] & ~own;
        if (own && other)
            return clash(phrases[__builtin_ctz(own)][0], column->first[__builtin_ctz(other)],
                         phrases[__builtin_ctz(other)][1], at == 0 ? as_text_advice(column) : "");
    }
    return NULL;
}

static const char *why_no_type_fits(const struct text_column *column) {
    enum cell_trait cause = column->seen & TRAIT(REAL)      ? TRAIT_REAL
                            : column->seen & TRAIT(MISSING) ? TRAIT_MISSING
                                                            : TRAIT_NEGATIVE;
    snprintf(problem, sizeof problem,
             "leaves no type for the column: line %" PRId64 " has %s, and line %" PRId64
             " an integer that f64 would round; give --dtype f64 to allow that",
             column->first[cause],
             cause == TRAIT_REAL      ? "a float"
             : cause == TRAIT_MISSING ? "a missing value"
                                      : "a negative number",
             column->first[TRAIT_INEXACT]);
    return problem;
}

const char *column_admit(struct text_column *column, const struct record *record, size_t field,
                         int64_t line) {
    static const char too_far[] =
        "cannot join the column: dates to the nanosecond must lie between "
        "1678 and 2262, and finer ones nearer still to 1970";
    struct text_cell cell;
    cell_parse(record_cell(record, field), &column->form, &cell);
    if (column_traits(column, record, field) & TRAIT(OPEN_SYMBOL)) {
        column->symbol = cell.symbol;
        column->symbol_line = line;
    }
    uint32_t traits = column_traits(column, record, field);
    if (traits & TRAIT(CODE))
        return "is a code, whose digits a number would not keep: add :text to its column's name or "
               "number";
    if (traits & TRAIT(FAULT))
        return explain_fault(column, &cell, record_is_quoted(record, field));
    const char *clashes = find_clash(column, traits);
    if (clashes)
        return clashes;
    for (int trait = 0; trait < TRAIT_COUNT; trait++)
        if ((traits & ~column->seen) >> trait & 1)
            column->first[trait] = line;
    column->seen |= traits;
    if (column->is_text)
        return NULL;

    struct element element = column->fixed ? column->element : element_for(column->seen);
    if (element.type == AKD_F64 && column->seen & TRAIT(INEXACT))
        return why_no_type_fits(column);
    if (become(column, element) && store(column, &cell, &(int64_t){0}))
        return NULL;
    snprintf(problem, sizeof problem, "does not fit --dtype %s", akd_type_name(element.type));
    return column->fixed ? problem : too_far;
}

void column_keep(struct text_column *column, const int64_t *rows, int64_t count) {
    struct bytes *elements = &column->values.elements, *characters = &column->values.characters;
    int64_t size = column_size(column), *offsets = (int64_t *)elements->data, end = 0;
    for (int64_t at = 0; at < count && !column->is_text; at++)
        memmove(elements->data + at * size, elements->data + rows[at] * size, (size_t)size);
    for (int64_t at = 0; at < count && column->is_text; at++) {
        struct text_span text = column_text(column, rows[at]);
        memmove(characters->data + end, text.start, span_length(text));
        offsets[at] = end;
        end += (int64_t)span_length(text);
    }
    if (column->is_text)
        offsets[count] = end;
    characters->length = (size_t)end;
    elements->length = (size_t)((count + column->is_text) * size);
}
