#include "piece.h"

#include <stdlib.h>

#include "index.h"
#include "report.h"
#include "totals.h"

/* An empty cell in a matrix is more often the corner between row and column labels than a missing
 * value. Gives how many of the rows have none, and no cell beyond the matrix. */
static int64_t count_full_rows(const struct piece_rules *rules, struct record row, int64_t count) {
    for (int64_t at = 0; at < count; at++, row.bounds += row.count) {
        if (record_filled(&row) != rules->row_cells)
            return at;
        for (size_t index = 0; index < rules->row_cells; index++)
            if (span_length(record_cell(&row, index)) == 0)
                return at;
    }
    return count;
}

static int64_t take_matrix_rows(struct table_piece *piece, const struct piece_rules *rules,
                                struct record row, int64_t count) {
    int64_t width = (int64_t)rules->row_cells;
    count = count_full_rows(rules, row, count);
    for (int64_t at = 0; at < count; at++, row.bounds += row.count)
        if (column_take(rules->columns, (struct cell_run){&row, 0, 1, width}, piece->values,
                        (piece->rows + at) * width) < width)
            return at;
    return count;
}

/* Takes rows of data whose bounds follow on from those of `first`, a column at a time. `starts` has
 * where each starts and the last ends, from its base. False if it was stopped. */
static bool take_rows(struct table_piece *piece, const struct piece_rules *rules,
                      const struct record *first, const uint32_t *starts, int64_t count) {
    int64_t taken = rules->is_matrix ? take_matrix_rows(piece, rules, *first, count) : count;
    for (int at = 0; at < rules->column_count && !rules->is_matrix; at++) {
        const struct text_column *column = &rules->columns[at];
        if (taken > 0)
            taken =
                column_take(column, (struct cell_run){first, column->field, first->count, taken},
                            &piece->values[at], piece->rows);
    }
    if (rules->lists_spans) {
        uint32_t base = (uint32_t)(first->base - rules->view.text.start);
        struct row_span *spans = bytes_reserve(&piece->spans, (size_t)taken * sizeof *spans);
        for (int64_t at = 0; at < taken; at++)
            spans[at] = (struct row_span){base + starts[at], base + starts[at + 1]};
        piece->spans.length += (size_t)taken * sizeof *spans;
    }
    piece->rows += taken;
    piece->lines += taken;
    piece->row_bytes += starts[taken] - starts[0];
    piece->stop = first->base + starts[taken];
    return taken == count;
}

/* Takes any one record, the slow way. False if it was stopped. */
static bool take_record(struct table_piece *piece, const struct piece_rules *rules) {
    struct record *record = &piece->record;
    const struct text_view *view = &rules->view;
    if (!record_split(record, rules->layout->dialect,
                      (struct text_span){piece->stop, view->text.end}, view->ended))
        return false;
    unsigned traits = row_traits(rules->layout, record, view);
    bool is_data = !(traits & ROW_LEFT_OUT);
    const uint32_t starts[] = {0, (uint32_t)span_length(record->text)};
    if (traits & ~rules->row_traits || (is_data && !take_rows(piece, rules, record, starts, 1)))
        return false;
    piece->stop = record->text.end;
    piece->lines += record->lines - is_data;
    if (rules->lists_jumps && record->lines > is_data)
        bytes_append(&piece->jumps, &(struct line_jump){piece->rows, piece->lines},
                     sizeof(struct line_jump));
    return true;
}

/* False for most rows that are plain data, by the starts of their first and last cells. */
static inline bool may_have_traits(const char *first, const char *last, char delimiter) {
    char initial = first[*first == '"'];
    return ((unsigned char)initial <= '#') | (initial == delimiter) | (initial == '\xC2') |
           (first != last && (totals_may_label(first) || totals_may_label(last)));
}

/* Counts the lines, from `line` on, that are plain rows of data. `row` has the first one's bounds.
 */
static int64_t count_plain_rows(const struct piece_rules *rules, const struct line_index *index,
                                size_t line, size_t end, struct record row) {
    char delimiter = rules->layout->dialect.delimiter;
    const uint32_t *bounds = row.bounds, *lines = index->lines;
    const char *base = row.base;
    size_t width = row.count, at = line;
    /* Only so far do the bounds go, for certain. */
    size_t most = index->cell_count - (size_t)(bounds - index->cells);
    end = end - line < most / width ? end : line + most / width;
    for (; at < end && bounds[width] == lines[at + 1]; at++, bounds += width) {
        if (!may_have_traits(base + bounds[0], base + bounds[width - 1], delimiter))
            continue;
        row.bounds = bounds;
        row.text = (struct text_span){base + lines[at], base + lines[at + 1]};
        if (row_traits(rules->layout, &row, &rules->view))
            break;
    }
    return (int64_t)(at - line);
}

/* Takes the lines that one index covers. False if it was stopped. */
static bool take_indexed(struct table_piece *piece, const struct piece_rules *rules,
                         struct line_index *index) {
    const struct table_layout *layout = rules->layout;
    const char *base = piece->stop;
    index_lines(index, layout->dialect, (struct text_span){base, piece->text.end});
    if (index->line_count == 0)
        return take_record(piece, rules);
    struct record row = {.lines = 1,
                         .count = layout->width,
                         .base = base,
                         .bounds = index->cells,
                         .plain_quotes = layout->dialect.plain_quotes};
    for (size_t line = 0; line < index->line_count;) {
        int64_t count = count_plain_rows(rules, index, line, index->line_count, row);
        if (count > 0 ? !take_rows(piece, rules, &row, index->lines + line, count)
                      : !take_record(piece, rules))
            return false;
        line += count > 0 ? (size_t)count : 1;
        row.bounds += (size_t)count * row.count;
        while (*row.bounds < index->lines[line])
            row.bounds++;
    }
    return true;
}

void piece_read(struct table_piece *piece, const struct piece_rules *rules) {
    if (!piece->values)
        piece->values = allocated(calloc((size_t)rules->column_count, sizeof *piece->values));
    piece->stop = piece->text.start;
    piece->rows = piece->lines = piece->row_bytes = 0;
    piece->spans.length = piece->jumps.length = 0;
    const struct table_layout *layout = rules->layout;
    bool is_indexed = layout->dialect.delimiter != RUNS_OF_SPACES && !rules->is_unindexed &&
                      layout->last_field <= layout->width;
    struct line_index index;
    while (piece->stop < piece->text.end &&
           (is_indexed ? take_indexed(piece, rules, &index) : take_record(piece, rules)))
        continue;
}

void piece_free(struct table_piece *piece, int column_count) {
    for (int at = 0; piece->values && at < column_count; at++)
        column_values_free(&piece->values[at]);
    free(piece->values);
    bytes_free(&piece->spans);
    bytes_free(&piece->jumps);
    record_free(&piece->record);
}
