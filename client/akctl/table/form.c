#include "form.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "report.h"
#include "row.h"
#include "sample.h"

/* So much is read ahead in the window before the input is read twice, for which a pipe must be
 * copied to a file. */
#define WINDOW_BYTES ((size_t)4 << 20)

/* ---- Reading ahead ---- */

struct lookahead {
    struct form_place place; /* of the next record */
    struct file_source fork;
    struct record record;
    struct text_view view; /* has no text until it is needed */
    int64_t line;          /* the record's */
    bool is_misshapen;
    /* The wanted cell. */
    struct text_span text;
    struct text_cell cell;
};

static bool read_more(struct lookahead *ahead) {
    struct form_place *place = &ahead->place;
    size_t unread = place->source->window.length - place->offset;
    if (place->source->ended || unread >= LONGEST_RECORD)
        return false;
    if (place->source != &ahead->fork && place->offset >= WINDOW_BYTES) {
        ahead->fork = source_fork(place->source, place->offset);
        place->source = &ahead->fork;
        place->offset = 0;
    } else if (place->source == &ahead->fork) {
        source_advance(place->source, place->offset);
        place->offset = 0;
    }
    source_fill(place->source,
                (size_t)larger(2 * (int64_t)(place->offset + unread),
                               place->source == &ahead->fork ? WINDOW_BYTES / 4 : 1));
    ahead->view.text.start = NULL;
    return true;
}

/* Moves to the next row of data, and reads its cell. */
static bool step(struct lookahead *ahead, const struct text_column *column, size_t field) {
    struct form_place *place = &ahead->place;
    for (;;) {
        const struct bytes *window = &place->source->window;
        struct text_span text = {window->data + place->offset, window->data + window->length};
        if (!ahead->view.text.start)
            ahead->view = view_of(text, place->source->ended, place->layout->dialect.delimiter);
        unsigned traits = ROW_AWAITS_END;
        if (record_split(&ahead->record, place->layout->dialect, text, ahead->view.ended))
            traits = row_traits(place->layout, &ahead->record, &ahead->view);
        if (traits & ROW_AWAITS_END) {
            if (!read_more(ahead))
                return false;
            continue;
        }
        place->offset += span_length(ahead->record.text);
        ahead->line = place->line;
        place->line += ahead->record.lines;
        ahead->is_misshapen = traits & ROW_WRONG_WIDTH;
        if (!(traits & ROW_LEFT_OUT))
            break;
    }
    ahead->text = record_cell(&ahead->record, field);
    cell_parse(ahead->text, &column->form, &ahead->cell);
    return true;
}

static void close_lookahead(struct lookahead *ahead) {
    bytes_free(&ahead->fork.window);
    record_free(&ahead->record);
}

/* A cell that a message may have to name, after the text has moved. */
struct cited_cell {
    int64_t line;
    char text[QUOTED_SIZE];
};

static struct cited_cell cite(const struct lookahead *ahead) {
    struct cited_cell cited = {.line = ahead->line};
    quote(cited.text, ahead->text.start, span_length(ahead->text));
    return cited;
}

/* ---- Words, or values ---- */

/* Past the signs that may come before a number, as in -5, <5 and $5. */
static const char *pass_signs(struct text_span text) {
    while (text.start < text.end && span_holds(span_of("-+.<>~$€£¥"), *text.start))
        text.start++;
    return text.start;
}

/* A number and then a unit or a word, as in 12kg or 3 a.txt. */
static bool is_quantity(struct text_span text) {
    const char *at = text.start;
    while (at < text.end && (isdigit((unsigned char)*at) || *at == '.' || *at == ','))
        at++;
    bool has_space = at < text.end && *at == ' ';
    while (at < text.end && !isdigit((unsigned char)*at))
        at++;
    return has_space || at == text.end;
}

void form_settle_words(struct text_column *column, struct form_place place) {
    struct lookahead ahead = {.place = place};
    struct cited_cell word = {0};
    bool has_codes = false;
    int words = 0, sure_values = 0, doubtful_values = 0, numerals = 0, quantities = 0;
    for (int rows = 0;
         rows < SAMPLE_RECORDS && step(&ahead, column, column->field) && !ahead.is_misshapen;) {
        const struct text_cell *cell = &ahead.cell;
        rows += rows > 0 || cell->kind != CELL_MISSING;
        has_codes |= cell_is_code(ahead.text, cell);
        if (cell_is_value(cell)) {
            *(cell->may_be_word ? &doubtful_values : &sure_values) += 1;
        } else if (cell->kind == CELL_TEXT) {
            word = words++ ? word : cite(&ahead);
            struct text_span rest = {pass_signs(ahead.text), ahead.text.end};
            bool is_numeral = rest.start < rest.end && isdigit((unsigned char)*rest.start);
            numerals += is_numeral;
            quantities += is_numeral && is_quantity(rest);
        }
    }
    close_lookahead(&ahead);
    bool is_grouped = column->choice.words == WORDS_GROUPED;
    /* As numbers, a group's name would lose digits. */
    column->choice.as_text = is_grouped && has_codes;
    /* If there are both, the fewer are the slips, and the column refuses them. */
    if (!column->choice.as_text &&
        words + (is_grouped && !sure_values ? doubtful_values : 0) <= sure_values)
        return;
    column_make_text(column);
    column->seen |= TRAIT(WORD);
    column->first[TRAIT_WORD] = word.line ? word.line : place.line;
    if (!is_grouped && quantities == words)
        die("%s, line %" PRId64
            ": %s starts as a number, but is not one: to order the column by its "
            "characters, add :text to its name or number",
            place.source->name, word.line, word.text);
    if (!is_grouped && numerals == words)
        note("%s: %s on line %" PRId64
             " is not a number or a date, so its column is ordered as text",
             place.source->name, word.text, word.line);
}

/* ---- The decimal mark ---- */

/* Semicolon-separated files come from places where 1.234 may mean 1234. */
static bool is_usually_fraction(const struct table_layout *layout, char mark) {
    char delimiter = layout->dialect.delimiter;
    if (mark == ',')
        return layout->has_decimal_comma && !layout->has_decimal_point;
    return layout->has_decimal_comma ? delimiter == ','
                                     : layout->has_decimal_point || delimiter != ';';
}

/* The file's other columns and its delimiter agree that the other mark comes before fractions. */
static bool is_usually_separator(const struct table_layout *layout, char mark) {
    bool has_semicolons = layout->dialect.delimiter == ';';
    if (mark == ',')
        return layout->has_decimal_point && !layout->has_decimal_comma && !has_semicolons;
    return layout->has_decimal_comma && !layout->has_decimal_point && has_semicolons;
}

void form_settle_mark(struct text_column *column, size_t field, struct form_place place) {
    struct lookahead ahead = {.place = place};
    step(&ahead, column, field);
    struct cited_cell first = cite(&ahead);
    char mark = ahead.cell.mark;
    bool is_fraction = is_usually_fraction(place.layout, mark);
    /* A column of 1.234 and its like is too common to be searched to its end. */
    int64_t left = is_fraction ? SAMPLE_RECORDS : INT64_MAX;
    bool found = true;
    while (found && (!ahead.cell.mark || ahead.cell.may_group))
        found = left-- > 0 && step(&ahead, column, field);
    close_lookahead(&ahead);
    if (found) {
        column->form.mark = ahead.cell.mark;
        column->mark_line = ahead.line;
    } else if (is_fraction || is_usually_separator(place.layout, mark)) {
        column->form.mark = (char)(is_fraction ? mark : mark == ',' ? '.' : ',');
    } else {
        die("%s, line %" PRId64 ": the %s in %s may come before a fraction or before thousands: "
            "give --decimal point or --decimal comma, for the one that comes before fractions",
            place.source->name, first.line, mark == ',' ? "comma" : "point", first.text);
    }
}

/* ---- The order within dates ---- */

void form_settle_order(struct text_column *column, size_t field, struct form_place place) {
    struct lookahead ahead = {.place = place};
    step(&ahead, column, field);
    struct cited_cell first = cite(&ahead);
    /* Those who write 01.02.2024 all put the day first. */
    bool has_points = ahead.text.start[1] == '.' || ahead.text.start[2] == '.', found = true;
    const struct date *date = &ahead.cell.date;
    while (found && (ahead.cell.kind != CELL_DATE || !date->order || date->is_ambiguous))
        found = step(&ahead, column, field);
    close_lookahead(&ahead);
    if (!found && !has_points)
        die("%s, line %" PRId64
            ": %s may have the day or the month first: give --date-order dmy or "
            "--date-order mdy",
            place.source->name, first.line, first.text);
    column->form.order = found ? date->order : DATE_ORDER_DMY;
    column->order_line = found ? ahead.line : 0;
}
