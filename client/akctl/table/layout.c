#include "layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "report.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define SAMPLE_BYTES ((size_t)32 << 10)

/* Enough to outnumber any title. */
enum {
    SAMPLE_RECORDS = 256,
    LEAST_SAMPLE_LINES = 16
};

/* A place in the sample. A copy can look ahead, but overwrites the one record. */
struct walk {
    const struct options *options;
    const char *name;
    const char *file_start;
    struct record *record;
    struct dialect dialect;
    struct text_span rest;
    bool ended;
    int64_t next_line, line; /* `line` is the record's */
    int left;
};

/* Moves to the next record that is not blank. */
static bool step(struct walk *walk) {
    while (walk->left > 0 && record_split(walk->record, walk->dialect, walk->rest, walk->ended)) {
        walk->rest.start = walk->record->text.end;
        walk->line = walk->next_line;
        walk->next_line += walk->record->lines;
        if (!record_is_blank(walk->record)) {
            walk->left--;
            return true;
        }
    }
    return false;
}

static struct text_cell cell_at(const struct walk *walk, size_t index) {
    struct text_cell cell;
    cell_parse(record_cell(walk->record, index), walk->options->missing, &cell);
    return cell;
}

static bool is_value(struct text_cell cell) {
    return cell.kind != CELL_TEXT && cell.kind != CELL_MISSING;
}

static bool has_a_value(const struct walk *walk) {
    for (size_t index = 0; index < walk->record->count; index++)
        if (is_value(cell_at(walk, index)))
            return true;
    return false;
}

/* ---- The sample ---- */

static const char *find_newline(struct text_span text) {
    const char *at = text.start;
    while (at < text.end && *at != '\n' && *at != '\r')
        at++;
    const char *after = at;
    while (after < text.end && *after == '\r')
        after++;
    return after == at ? "\n" : after < text.end && *after == '\n' ? "\r\n" : "\r";
}

/* Gives the end of the text's first `count` lines, or NULL if it has fewer. */
static const char *after_lines(struct text_span text, char line_end, int64_t count) {
    for (; count > 0 && text.start; count--) {
        text.start = memchr(text.start, line_end, span_length(text));
        text.start = text.start ? text.start + 1 : NULL;
    }
    return text.start;
}

static void take_sample(struct file_source *source, struct walk *walk,
                        struct table_layout *layout) {
    struct text_span text;
    const char *start = NULL;
    for (size_t bytes = SAMPLE_BYTES; bytes <= LONGEST_RECORD; bytes *= 2) {
        source_fill(source, bytes);
        text = (struct text_span){source->window.data, source->window.data + source->window.length};
        if (source_starts_with(source, BYTE_ORDER_MARK))
            text.start += strlen(BYTE_ORDER_MARK);
        layout->newline = find_newline(text);
        walk->dialect.line_end = layout->newline[strlen(layout->newline) - 1];
        start = after_lines(text, walk->dialect.line_end, walk->options->skip);
        if (source->ended || after_lines((struct text_span){start, text.end},
                                         walk->dialect.line_end, LEAST_SAMPLE_LINES))
            break;
    }
    if (!start)
        die("%s has fewer than the %" PRId64 " lines of --skip", walk->name, walk->options->skip);
    walk->file_start = source->window.data;
    walk->rest = (struct text_span){start, text.end};
    walk->ended = source->ended;
    walk->next_line = walk->options->skip + 1;
}

/* ---- Columns by name ---- */

static bool differ_in_case_alone(struct text_span text, const char *name) {
    static locale_t unicode;
    bool is_ascii = true;
    for (const char *at = name; *at; at++)
        is_ascii &= isascii(*at);
    if (!is_ascii && !unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (is_ascii || !unicode)
        return span_is_word(text, name);
    wchar_t left[256] = {0}, right[256] = {0};
    locale_t old = uselocale(unicode);
    bool same =
        mbsnrtowcs(left, &text.start, span_length(text), COUNT_OF(left), NULL) < COUNT_OF(left) &&
        mbstowcs(right, name, COUNT_OF(right)) < COUNT_OF(right) && wcscasecmp(left, right) == 0;
    uselocale(old);
    return same;
}

int layout_count_named(const struct record *record, const char *name, size_t *field) {
    int count = 0;
    for (int exact = 1; exact >= 0 && count == 0; exact--)
        for (size_t index = record->count; index-- > 0;) {
            struct text_span cell = record_cell(record, index);
            if (exact ? span_length(cell) == strlen(name) && !memcmp(cell.start, name, strlen(name))
                      : differ_in_case_alone(cell, name)) {
                *field = index;
                count++;
            }
        }
    return count;
}

/* Moves to the first record that has the name, and at least `cells` cells. */
static bool step_to_name(struct walk *walk, size_t cells) {
    size_t field;
    while (step(walk))
        if (walk->record->count >= cells &&
            layout_count_named(walk->record, walk->options->column, &field))
            return true;
    return false;
}

/* ---- The delimiter ---- */

struct fit {
    size_t width; /* the usual number of cells */
    int records;  /* that have it; 0 if the text is no table in this dialect */
};

static struct fit measure(struct walk walk) {
    size_t widths[SAMPLE_RECORDS];
    int count = 0;
    while (step(&walk))
        widths[count++] = walk.record->problem ? 1 : walk.record->count;
    struct fit best = {1, 0};
    for (int at = count - 1; at >= 0; at--) {
        int same = 0;
        for (int other = 0; other <= at; other++)
            same += widths[other] == widths[at];
        if (widths[at] > 1 && same > best.records)
            best = (struct fit){widths[at], same};
    }
    /* A title may have more lines than the table has rows, but it is never at the end. */
    bool is_table = 2 * best.records > count || (best.records && widths[count - 1] == best.width);
    return is_table ? best : (struct fit){1, 0};
}

static bool ends_in_a_lone_value(struct walk walk) {
    int lone = 0, count = 0;
    for (walk.dialect.delimiter = NO_DELIMITER; step(&walk); count++) {
        struct text_cell cell = cell_at(&walk, 0);
        bool splits = cell.mark == ',' && walk.options->decimal != DECIMAL_COMMA;
        lone = cell.kind != CELL_TEXT && !splits ? lone + 1 : 0;
    }
    return lone > 1 || (lone == 1 && count <= 2);
}

static int count_with_several_cells(struct walk walk) {
    int count = 0;
    while (step(&walk))
        count += walk.record->count > 1;
    return count;
}

/* A tie goes to the earlier candidate, since the others' cells may hold decimal commas. Any text
 * may hold spaces, so those win only where nothing else comes close. */
static char find_delimiter(struct walk walk) {
    const struct options *options = walk.options;
    if (options->delimiter)
        return options->delimiter;
    char best = NO_DELIMITER;
    int most = 0;
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        walk.dialect.delimiter = *candidate;
        struct walk ahead = walk;
        int records = measure(walk).records;
        if (options->column)
            records = step_to_name(&ahead, 2) ? records + 1 : 0;
        if (*candidate == RUNS_OF_SPACES && options->column)
            records = most > 0 ? 0 : records;
        else if (*candidate == RUNS_OF_SPACES)
            records = options->field ? (count_with_several_cells(walk) + 1) / 2 : 0;
        if (records > most) {
            best = *candidate;
            most = records;
        }
    }
    bool may_be_one_column =
        options->column ? most == 1 || best == RUNS_OF_SPACES : options->field <= 1;
    struct walk whole = walk;
    whole.dialect.delimiter = NO_DELIMITER;
    if (may_be_one_column && ends_in_a_lone_value(walk) &&
        (!options->column || step_to_name(&whole, 1)))
        return NO_DELIMITER;
    return best;
}

/* ---- The title and the header ---- */

static bool is_title(struct walk walk, size_t width) {
    const struct record *record = walk.record;
    struct text_span first = record_cell(record, 0);
    if (has_a_value(&walk) || cell_at(&walk, 0).kind != CELL_TEXT)
        return false;
    if (width > 1)
        return record->count < width || record_filled(record) == 1 || *first.start == '#';
    /* In a file of one column, only the first line's text tells a title from a header above a bad
     * cell. */
    bool looks_like_title = *first.start == '#' || memchr(first.start, ' ', span_length(first));
    int64_t next_line = walk.next_line;
    return step(&walk) && cell_at(&walk, 0).kind == CELL_TEXT &&
           (looks_like_title || walk.line > next_line);
}

/* "$5" and "1.2.3" are bad numbers, not names. */
static bool is_name(const struct walk *walk, size_t index) {
    struct text_span text = record_cell(walk->record, index);
    bool has_digit = false, has_letter = false;
    for (const char *at = text.start; at < text.end; at++) {
        has_digit |= isdigit((unsigned char)*at) != 0;
        has_letter |= isalpha((unsigned char)*at) != 0;
    }
    bool starts_as_number = text.start < text.end && isdigit((unsigned char)*text.start);
    return cell_at(walk, index).kind == CELL_TEXT &&
           (!has_digit || (has_letter && !starts_as_number));
}

static bool is_text(const struct walk *walk, size_t index) {
    return cell_at(walk, index).kind == CELL_TEXT;
}

/* The record has such a cell over a column that holds only values. */
static bool has_over_values(struct walk walk, bool (*is_such)(const struct walk *, size_t)) {
    enum {
        COMPARED_COLUMNS = 64
    };
    uint64_t named = 0, has_values = 0;
    for (size_t index = 0; index < COMPARED_COLUMNS; index++)
        named |= (uint64_t)is_such(&walk, index) << index;
    while (named && step(&walk))
        for (size_t index = 0; index < COMPARED_COLUMNS && index < walk.record->count; index++) {
            struct text_cell cell = cell_at(&walk, index);
            named &= ~((uint64_t)(cell.kind == CELL_TEXT) << index);
            has_values |= (uint64_t)is_value(cell) << index;
        }
    return named & has_values;
}

static bool is_header(struct walk walk, size_t field) {
    return is_name(&walk, field) || has_over_values(walk, is_name);
}

/* Moves past the lines that could be a title. */
static void pass_title(struct walk *walk, size_t width, bool padded_too) {
    for (struct walk ahead = *walk;
         step(&ahead) && (padded_too || ahead.record->count != width) && is_title(ahead, width);)
        *walk = ahead;
}

static _Noreturn void die_listing_columns(struct walk walk, const char *problem,
                                          const char *advice) {
    char list[1024] = "";
    pass_title(&walk, measure(walk).width, true);
    if (!step(&walk))
        die("%s %s: it has no rows", walk.name, problem);
    for (size_t index = 0; index < walk.record->count; index++) {
        struct text_span cell = record_cell(walk.record, index);
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", index ? ", " : "",
                 QUOTED(cell.start, span_length(cell)));
    }
    die("%s %s%s\nline %" PRId64 " has %s", walk.name, problem, advice, walk.line, list);
}

static void take_header(struct walk *walk, struct table_layout *layout) {
    if (!step(walk))
        return;
    if (walk->record->problem)
        die("%s, line %" PRId64 ": %s", walk->name, walk->line, walk->record->problem);
    layout->header_line = walk->line;
    layout->header_start = (size_t)(walk->record->text.start - walk->file_start);
    layout->header_cells = record_filled(walk->record);
}

/* The name may have been found in a row of data, and not in a header. */
static void check_above_header(struct walk walk, int64_t header_line, size_t cells) {
    const char *column = walk.options->column;
    bool is_number = column[strspn(column, "0123456789")] == '\0';
    while (step(&walk) && walk.line < header_line) {
        if (record_filled(walk.record) < cells)
            continue;
        if (is_number)
            die("%s has no column named %s: for a column's number, give --field", walk.name,
                column);
        if (cells > 1)
            break;
    }
    if (is_number || walk.line < header_line)
        note("%s: line %" PRId64 " is taken as the header, since it has %s", walk.name, header_line,
             QUOTED(column, strlen(column)));
}

static void find_named_header(struct walk *walk, struct table_layout *layout) {
    const char *column = walk->options->column;
    struct walk found = *walk;
    /* A title may be no more than the name. */
    if (!step_to_name(&found, 2) && (found = *walk, !step_to_name(&found, 1))) {
        struct options unnamed = {.delimiter = walk->options->delimiter};
        walk->options = &unnamed;
        walk->dialect.delimiter = find_delimiter(*walk);
        char problem[2 * QUOTED_SIZE];
        snprintf(problem, sizeof problem, "has no column %s", QUOTED(column, strlen(column)));
        die_listing_columns(*walk, problem, "");
    }
    if (layout_count_named(found.record, column, &layout->field) > 1)
        die("%s, line %" PRId64 ": several columns are named %s: give --field", walk->name,
            found.line, QUOTED(column, strlen(column)));
    const char *start = found.record->text.start;
    check_above_header(*walk, found.line, record_filled(found.record));
    walk->rest.start = start;
    walk->next_line = found.line;
    take_header(walk, layout);
}

static void require_one_column(struct walk walk, size_t width) {
    struct walk ahead = walk;
    for (pass_title(&ahead, width, true); step(&ahead);)
        if (record_filled(ahead.record) > 1)
            die_listing_columns(walk, "has several columns: give --column NAME or --field N",
                                walk.dialect.delimiter == ',' && width == 2
                                    ? ", or --decimal comma if it has one column of fractions"
                                    : "");
}

static void guess_header(struct walk *walk, struct table_layout *layout) {
    const struct options *options = walk->options;
    size_t width = measure(*walk).width;
    int64_t first_line = walk->next_line;
    if (!options->field)
        require_one_column(*walk, width);
    layout->field = options->field ? (size_t)options->field - 1 : 0;
    if (options->no_header)
        return;
    struct walk below = *walk;
    pass_title(&below, width, true);
    struct walk header = below;
    bool has_header = step(&header) && (options->header || is_header(header, layout->field));
    /* With no header below it, a line of full width is a row, or is itself the header. */
    if (!has_header) {
        below = *walk;
        pass_title(&below, width, false);
        header = below;
        has_header = step(&header) && (options->header || is_name(&header, layout->field));
    }
    *walk = below;
    if (walk->next_line > first_line)
        note("%s: what is above line %" PRId64 " is taken as a title", walk->name, header.line);
    if (has_header)
        take_header(walk, layout);
    struct text_span name = record_cell(walk->record, layout->field);
    if (has_header && !options->header)
        note("%s: line %" PRId64 " (%s) is taken as the header", walk->name, walk->line,
             QUOTED(name.start, span_length(name)));
}

static bool has_only_bracketed_cells(const struct record *record) {
    for (size_t index = 0; index < record->count; index++) {
        struct text_span cell = record_cell(record, index);
        if (cell.start < cell.end && !(*cell.start == '(' && cell.end[-1] == ')') &&
            !(*cell.start == '[' && cell.end[-1] == ']'))
            return false;
    }
    return record_filled(record) > 0;
}

/* Where the wanted column has no unit, a row of units would pass for a missing value. */
static void pass_units(struct walk *walk, const struct table_layout *layout) {
    enum doubtful_row choice = walk->options->units;
    struct walk row = *walk;
    if (!layout->header_line || choice == DOUBTFUL_KEEP || !step(&row))
        return;
    bool has_values = has_a_value(&row), is_missing = !is_text(&row, layout->field);
    bool has_units = has_only_bracketed_cells(row.record) || has_over_values(row, is_text);
    if (choice == DOUBTFUL_SKIP && (has_units || !has_values))
        *walk = row;
    else if (choice == DOUBTFUL_SKIP)
        note("%s: line %" PRId64 " has no units, and is read as data", walk->name, row.line);
    else if (has_units && !has_values && is_missing)
        die("%s, line %" PRId64 ": it may give the columns' units, or be data with a missing "
            "value: give --units skip or --units keep",
            walk->name, row.line);
}

static void find_decimal_marks(struct walk walk, struct table_layout *layout) {
    while (step(&walk))
        for (size_t index = 0; index < walk.record->count; index++) {
            struct text_cell cell = cell_at(&walk, index);
            layout->has_decimal_point |= cell.mark == '.' && !cell.may_group;
            layout->has_decimal_comma |= cell.mark == ',' && !cell.may_group;
        }
}

struct table_layout layout_find(struct file_source *source, const struct options *options) {
    struct table_layout layout = {0};
    struct record record = {0};
    struct walk walk = {
        .options = options, .name = source->name, .record = &record, .left = SAMPLE_RECORDS};
    take_sample(source, &walk, &layout);
    walk.dialect.delimiter = find_delimiter(walk);
    struct options unnamed = *options;
    unnamed.column = NULL;
    struct walk ahead = walk;
    if (options->column && options->lone_column_serves && !step_to_name(&ahead, 1)) {
        ahead = walk;
        ahead.options = &unnamed;
        if (find_delimiter(ahead) == NO_DELIMITER)
            walk = ahead;
    }
    if (walk.options->column)
        find_named_header(&walk, &layout);
    else
        guess_header(&walk, &layout);
    pass_units(&walk, &layout);
    find_decimal_marks(walk, &layout);
    layout.dialect = walk.dialect;
    layout.preamble = (size_t)(walk.rest.start - source->window.data);
    layout.first_line = walk.next_line;
    record_free(&record);
    return layout;
}
