#include "row.h"

#include <ctype.h>
#include <inttypes.h>

#include "report.h"
#include "sample.h"
#include "totals.h"

struct text_view view_of(struct text_span text, bool ended, char delimiter) {
    const char *end = text.end;
    while (end > text.start && (end[-1] == delimiter || isspace((unsigned char)end[-1])))
        end--;
    return (struct text_view){text, ended, end};
}

/* Whether a cell says that it is missing, as NA does. */
static bool has_missing_word(const struct record *record) {
    for (size_t index = 0; index < record->count; index++) {
        struct text_span text = record_cell(record, index);
        struct text_cell cell;
        cell_parse(text, &(struct cell_form){0}, &cell);
        if (cell.kind == CELL_MISSING && text.start < text.end)
            return true;
    }
    return false;
}

static unsigned judge_hash(const struct table_layout *layout, const struct record *record) {
    enum hash_use hash = layout->comments == DOUBTFUL_KEEP ? HASH_NONE : record_hash(record);
    if (!hash || layout->comments == DOUBTFUL_SKIP)
        return hash ? ROW_COMMENT : 0;
    bool has_spaces = layout->dialect.delimiter == RUNS_OF_SPACES;
    bool is_whole =
        record->count == layout->width && (record_filled(record) > 1 || record->count == 1);
    /* #tag,, may be a row with gaps, or a comment that a spreadsheet has padded. */
    if (hash == HASH_IN_WORD && record->count == layout->width)
        return is_whole ? 0 : ROW_MAY_BE_COMMENT;
    if (hash == HASH_ALONE && (!is_whole || has_spaces))
        return ROW_COMMENT;
    bool is_unlike_rows = (!is_whole || (layout->has_values && !has_missing_word(record))) &&
                          !record_has_value(record, NULL);
    return is_unlike_rows ? ROW_COMMENT : ROW_MAY_BE_COMMENT;
}

static unsigned judge_labels(const struct table_layout *layout, const struct record *record,
                             const struct text_view *view) {
    if (layout->totals == DOUBTFUL_KEEP)
        return 0;
    struct text_span label;
    unsigned places = totals_find_labels(record, &label) & ~layout->plain_labels;
    if (places == LABEL_IF_LAST_ROW && record->text.end < view->content_end)
        return 0;
    if (places == LABEL_IF_LAST_ROW && !view->ended)
        return ROW_AWAITS_END;
    return !places ? 0 : layout->totals == DOUBTFUL_SKIP ? ROW_TOTAL : ROW_MAY_BE_TOTAL;
}

static bool are_alike(const struct record *one, const struct record *other) {
    for (size_t index = 0; index < one->count; index++) {
        struct text_cell upper, lower;
        cell_parse(record_cell(one, index), &(struct cell_form){0}, &upper);
        cell_parse(record_cell(other, index), &(struct cell_form){0}, &lower);
        if (upper.kind != CELL_MISSING && lower.kind != CELL_MISSING &&
            cell_is_value(&upper) != cell_is_value(&lower))
            return false;
    }
    return true;
}

/* The cells of a line, if its quotes are ordinary characters. */
static size_t count_plain_cells(struct text_span line, char delimiter) {
    size_t count = 1;
    for (const char *at = line.start; delimiter && at < line.end; at++)
        count += *at == delimiter;
    return count;
}

/* Two stray quotes may look like those of one cell. The first and last line are then whole rows,
 * and alike, when read without them. */
static bool may_be_joined(const struct table_layout *layout, const struct record *record) {
    struct dialect dialect = layout->dialect;
    if (dialect.delimiter == RUNS_OF_SPACES)
        return record->lines > 1;
    struct text_span text = record->text, first = text, last = text;
    if (record->lines > 1) {
        first.end = memchr(text.start, dialect.line_end, span_length(text));
        last.start = (const char *)memrchr(text.start, dialect.line_end, span_length(text) - 1) + 1;
    }
    if (count_plain_cells(first, dialect.delimiter) != layout->width ||
        count_plain_cells(last, dialect.delimiter) != layout->width)
        return false;
    struct record upper = {0}, lower = {0};
    dialect.plain_quotes = true;
    bool alike = record_split(&upper, dialect, first, true) &&
                 record_split(&lower, dialect, last, true) && are_alike(&upper, &lower);
    record_free(&upper);
    record_free(&lower);
    return alike;
}

/* A row with a cell too many may have another column's number in the wanted one's place. So may a
 * short one among spaces, where an empty cell leaves no trace, or beside a stray quote. */
static unsigned judge_width(const struct table_layout *layout, const struct record *record) {
    if (layout->last_field > (layout->is_ragged ? record->count : layout->width))
        return ROW_WRONG_WIDTH;
    if (layout->is_ragged || record->count == layout->width)
        return 0;
    bool may_be_short = layout->dialect.delimiter != RUNS_OF_SPACES && !record->has_stray_quote;
    return record->count < layout->width && may_be_short ? ROW_SHORT : ROW_WRONG_WIDTH;
}

unsigned row_traits(const struct table_layout *layout, const struct record *record,
                    const struct text_view *view) {
    if (record_is_blank(record))
        return record->count > 1 ? ROW_EMPTY_CELLS : ROW_BLANK;
    /* It ends a table that was copied from Markdown. */
    if (record->count < layout->width && span_is_word(record_cell(record, 0), "```"))
        return ROW_BLANK;
    unsigned traits = judge_hash(layout, record);
    /* A quote in a comment must not take the rows below it. */
    if (traits == ROW_COMMENT && record->lines > 1 && !layout->trusts_quotes)
        return ROW_MAY_BE_JOINED;
    if (traits || (traits = judge_labels(layout, record, view)))
        return traits;
    traits = judge_width(layout, record) | (record->lines > 1 ? ROW_SEVERAL_LINES : 0) |
             (record->has_stray_quote ? ROW_STRAY_QUOTE : 0) |
             (record->has_open_quote ? ROW_OPEN_QUOTE : 0);
    if (traits & (ROW_SHORT | ROW_SEVERAL_LINES) && !layout->trusts_quotes &&
        may_be_joined(layout, record))
        traits |= ROW_MAY_BE_JOINED;
    return traits;
}

static _Noreturn void die_of_width(const struct table_layout *layout, const struct record *record,
                                   const char *name, int64_t line) {
    const char *plural = record->count == 1 ? "" : "s";
    if (layout->is_ragged || layout->last_field > layout->width)
        die("%s, line %" PRId64 ": it has %zu cell%s, but column number %zu is wanted; "
            "--delimiter names what parts them",
            name, line, record->count, plural, layout->last_field);
    die("%s, line %" PRId64 ": %sit has %zu cell%s, but %sline %" PRId64 " has %zu%s", name, line,
        record->has_stray_quote ? "a quote is not closed, or is inside a cell and not doubled, and "
                                : "",
        record->count, plural, layout->header_line ? "the header on " : "", layout->width_line,
        layout->width,
        layout->dialect.delimiter == RUNS_OF_SPACES ? "; --field counts cells as awk does" : "");
}

static void refuse(unsigned traits, const struct table_layout *layout, const struct record *record,
                   const char *name, int64_t line) {
    struct text_span label;
    if (traits & ROW_MAY_BE_JOINED)
        die("%s, line %" PRId64 ": its quotes may enclose one cell, or be stray ones that would "
            "join several: give --quotes csv or --quotes plain",
            name, line);
    if (traits & ROW_WRONG_WIDTH)
        die_of_width(layout, record, name, line);
    if (traits & ROW_MAY_BE_COMMENT)
        die("%s, line %" PRId64 ": it may be a comment, or data: give --comments skip or "
            "--comments keep",
            name, line);
    if (traits & ROW_MAY_BE_TOTAL && totals_find_labels(record, &label))
        die("%s, line %" PRId64 ": %s may label a row of totals, or be data: give --totals skip or "
            "--totals keep",
            name, line, QUOTED(label.start, span_length(label)));
}

void row_admit(struct row_history *history, unsigned traits, const struct table_layout *layout,
               const struct record *record, const char *name, int64_t line) {
    static const struct {
        enum row_trait trait;
        const char *meaning;
    } notes[] = {{ROW_EMPTY_CELLS, "with only empty cells are skipped"},
                 {ROW_COMMENT, "that are comments are skipped"},
                 {ROW_SHORT, "with too few cells are taken to end in missing ones"},
                 {ROW_STRAY_QUOTE, "with a stray quote are taken to have it as text"}};
    unsigned fresh = traits & ~history->seen;
    refuse(fresh, layout, record, name, line);
    history->seen |= fresh;
    if (fresh & ROW_OPEN_QUOTE)
        history->open_quote_line = line;
    if (fresh & ROW_SEVERAL_LINES)
        history->several_lines_line = line;
    if (history->open_quote_line && history->several_lines_line)
        die("%s, line %" PRId64 ": a quote is not closed, though line %" PRId64 " has one that "
            "closes on a later line; if neither encloses a cell, give --quotes plain",
            name, history->open_quote_line, history->several_lines_line);
    for (size_t at = 0; at < COUNT_OF(notes); at++)
        if (fresh & notes[at].trait && !(notes[at].trait == ROW_COMMENT && layout->comments))
            note("%s: line %" PRId64 " and any others %s", name, line, notes[at].meaning);
}
