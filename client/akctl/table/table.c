#include "table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "form.h"
#include "parallel.h"
#include "report.h"
#include "rows.h"
#include "sample.h"

/* A piece's text and values stay in a core's second cache. */
#define PIECE_TEXT_BYTES ((size_t)256 << 10)
/* New traits come early and often, and each ends a batch. So batches start small. */
#define FIRST_BATCH_BYTES ((size_t)32 << 10)
/* A pipe is read on one thread, and its writer should not wait long for that. */
#define PIPE_BATCH_BYTES ((size_t)4 << 20)

enum {
    PIECES_PER_THREAD = 8, /* so that the last to finish keeps the others waiting for little */
    MOST_PIECES = LONGEST_RECORD / PIECE_TEXT_BYTES,
    GUESSED_LINES = 16 /* that are tried for a piece's start */
};

void table_open(struct table *table, struct file_source *source, bool keep_rows) {
    const struct options *options = source->options;
    if (options->axis != NOT_GIVEN && options->axis != 0 && options->axis != -1)
        die("--axis is %" PRId64 ", but a text column has 1 axis", options->axis);
    *table = (struct table){.source = source, .options = options, .keeps_rows = keep_rows};
    const struct table_layout *layout = &table->layout;
    layout_find(&table->layout, source);
    bytes_append(&table->preamble, source->window.data, layout->preamble);
    bytes_append(&table->starts, &(int64_t){0}, sizeof(int64_t));
    table->taken = layout->preamble;
    table->line = layout->first_line;
    table->history.seen = ROW_BLANK;

    table->columns = allocated(calloc((size_t)layout->wanted.count, sizeof *table->columns));
    for (; table->column_count < layout->wanted.count; table->column_count++) {
        struct text_column *column = &table->columns[table->column_count];
        column_open(column, &layout->wanted.items[table->column_count], layout, options);
        if (column->choice.words != WORDS_REFUSED && !column->is_text && !column->fixed)
            form_settle_words(column,
                              (struct form_place){source, layout, table->taken, table->line});
    }
    table->rows_are_values = keep_rows && table->column_count == 1 && layout->width == 1 &&
                             !table->columns->is_text && !table->columns->fixed;
    for (int at = 0; at < table->column_count && !table->rows_are_values; at++)
        table->columns[at].seen |= TRAIT(SPELLED);

    int threads = parallel_threads();
    table->most_pieces = threads == 1 ? 1 : (int)smaller(threads * PIECES_PER_THREAD, MOST_PIECES);
    table->piece_bytes = PIECE_TEXT_BYTES;
    table->batch_bytes = FIRST_BATCH_BYTES;
    table->most_batch_bytes = (size_t)table->most_pieces * PIECE_TEXT_BYTES;
    if (source->size < 0)
        table_limit_batches(table, PIPE_BATCH_BYTES);
    table->rules = (struct piece_rules){.layout = layout,
                                        .columns = table->columns,
                                        .column_count = table->column_count,
                                        .row_cells = options->as_matrix ? layout->matrix_width : 1,
                                        .is_matrix = options->as_matrix,
                                        .lists_jumps = options->keeps_lines};
}

void table_limit_batches(struct table *table, size_t bytes) {
    table->most_batch_bytes = bytes < table->most_batch_bytes ? bytes : table->most_batch_bytes;
    table->batch_bytes = bytes < table->batch_bytes ? bytes : table->batch_bytes;
}

void table_close(struct table *table) {
    rows_unmap(table);
    for (int at = 0; table->pieces && at < table->most_pieces; at++)
        piece_free(&table->pieces[at], table->column_count);
    free(table->pieces);
    for (int at = 0; at < table->column_count; at++)
        column_values_free(&table->columns[at].values);
    free(table->columns);
    bytes_free(&table->preamble);
    bytes_free(&table->jumps);
    bytes_free(&table->text);
    bytes_free(&table->starts);
    record_free(&table->record);
}

/* ---- The first record of a batch ---- */

static struct text_view look(struct table *table, size_t bytes) {
    struct file_source *source = table->source;
    struct bytes *window = &source->window;
    if (window->length - table->taken < bytes && !source->ended) {
        source_advance(source, table->taken);
        table->taken = 0;
        source_fill(source, bytes);
    }
    size_t length = window->length - table->taken;
    const char *start = window->data + table->taken;
    return view_of((struct text_span){start, start + (length < bytes ? length : bytes)},
                   source->ended && length <= bytes, table->layout.dialect.delimiter);
}

/* Makes the rules' view long enough for the next record, and splits that. False at the end. */
static bool look_at_record(struct table *table, unsigned *traits) {
    struct text_view *view = &table->rules.view;
    for (size_t bytes = table->batch_bytes;;
         bytes = (size_t)smaller(2 * (int64_t)bytes, LONGEST_RECORD)) {
        *view = look(table, bytes);
        if (record_split(&table->record, table->layout.dialect, view->text, view->ended) &&
            (*traits = row_traits(&table->layout, &table->record, view)) != ROW_AWAITS_END)
            return true;
        if (view->ended)
            return false;
        if (bytes == LONGEST_RECORD)
            die("%s, line %" PRId64 ": it is longer than %zu MiB", table->source->name, table->line,
                LONGEST_RECORD >> 20);
    }
}

static const char *advice_on_first_row(const struct table *table) {
    if (table->rows_read)
        return "";
    if (!table->layout.header_line)
        return "; if it names the column, give --header";
    return first_named(&table->layout.wanted)
               ? "; if it is a unit, give --units skip"
               : "; if it is a unit, give --units skip; if a title is above it, give --skip";
}

static void note_new_traits(const struct table *table, const struct text_column *column,
                            uint32_t fresh, const char *cell) {
    const char *name = table->source->name;
    if (fresh & TRAIT(PERCENT))
        note("%s: %s on line %" PRId64 " is read as it is written, not as hundredths", name, cell,
             table->line);
    if (fresh & TRAIT(POINT_GROUPS) && !table->options->decimal)
        note("%s: the point in %s on line %" PRId64 " is taken to come before thousands", name,
             cell, table->line);
    if (fresh & TRAIT(SHORT_YEAR))
        note("%s: %s on line %" PRId64 " is taken to %s with a year from 1969 to 2068", name, cell,
             table->line, column->form.order == DATE_ORDER_YMD ? "start" : "end");
}

/* False if it had to read ahead, which spoils the record. */
static bool admit_cell(struct table *table, struct text_column *column, size_t field) {
    const struct record *record = &table->record;
    uint32_t fresh = column_traits(column, record, field) & ~column->seen;
    if (fresh & (TRAIT(OPEN_MARK) | TRAIT(OPEN_ORDER))) {
        struct form_place place = {table->source, &table->layout, table->taken, table->line};
        (fresh & TRAIT(OPEN_MARK) ? form_settle_mark : form_settle_order)(column, field, place);
        return false;
    }
    if (fresh & TRAIT(SPELLED))
        rows_spell_out(table);
    struct text_span text = record_cell(record, field);
    const char *problem = column_admit(column, record, field, table->line);
    if (!problem && !fresh)
        return true;
    const char *cell = QUOTED(text.start, span_length(text));
    if (problem)
        die("%s, line %" PRId64 ": %s %s%s", table->source->name, table->line, cell, problem,
            fresh & TRAIT(FAULT) ? advice_on_first_row(table) : "");
    note_new_traits(table, column, fresh, cell);
    return true;
}

static void require_full_row(const struct table *table) {
    size_t filled = record_filled(&table->record), width = table->rules.row_cells;
    if (filled != width)
        die("%s, line %" PRId64 ": it has %zu numbers, but line %" PRId64 " has %zu",
            table->source->name, table->line, filled, table->layout.width_line, width);
    for (size_t field = 0; field < width; field++)
        if (span_length(record_cell(&table->record, field)) == 0)
            die("%s, line %" PRId64
                ": cell %zu is empty: in a matrix, write nan for a missing value",
                table->source->name, table->line, field + 1);
}

static bool admit_cells(struct table *table) {
    if (table->rules.is_matrix)
        require_full_row(table);
    for (int at = 0; at < table->column_count; at++)
        for (size_t cell = 0; cell < table->rules.row_cells; cell++)
            if (!admit_cell(table, &table->columns[at], table->columns[at].field + cell))
                return false;
    return true;
}

/* Readies the table to take its next record. False at the end. */
static bool admit_record(struct table *table) {
    unsigned traits;
    do {
        if (!look_at_record(table, &traits))
            return false;
        row_admit(&table->history, traits, &table->layout, &table->record, table->source->name,
                  table->line);
    } while (!(traits & ROW_LEFT_OUT) && !admit_cells(table));
    return true;
}

/* ---- The pieces of a batch ---- */

/* A line start from `at` on. Where cells hold line ends, it is one at which a plain row seems to
 * start. */
static const char *guess_record_start(struct table *table, const char *at) {
    const struct text_view *view = &table->rules.view;
    struct dialect dialect = table->layout.dialect;
    for (int line = 0; line < GUESSED_LINES; line++) {
        at = memchr(at, dialect.line_end, (size_t)(view->text.end - at));
        if (!at)
            return view->text.end;
        at++;
        if (!(table->history.seen & ROW_SEVERAL_LINES) ||
            !record_split(&table->record, dialect, (struct text_span){at, view->text.end},
                          view->ended) ||
            (table->record.count == table->layout.width && !table->record.has_stray_quote))
            break;
    }
    return at;
}

static int cut_pieces(struct table *table) {
    struct text_span text = table->rules.view.text;
    int64_t length = (int64_t)span_length(text);
    int count = (int)smaller(divide_up(length, (int64_t)table->piece_bytes), table->most_pieces);
    if (!table->pieces) {
        size_t bytes = (size_t)table->most_pieces * sizeof *table->pieces;
        table->pieces =
            memset(allocated(aligned_alloc(_Alignof(struct table_piece), bytes)), 0, bytes);
    }
    const char *start = text.start;
    for (int at = 0; at < count; at++) {
        const char *even = text.start + length * (at + 1) / count;
        const char *end = even < start ? start : guess_record_start(table, even);
        table->pieces[at].text = (struct text_span){start, end};
        start = end;
    }
    return count;
}

static void read_piece(void *context, int64_t index) {
    struct table *table = context;
    piece_read(&table->pieces[index], &table->rules);
}

/* Gives how many pieces follow on from each other, after reading again any that started wrong. */
static int join_pieces(struct table *table, int count) {
    for (int at = 1; at < count; at++) {
        const struct table_piece *before = &table->pieces[at - 1];
        if (before->stop < before->text.end)
            return at;
        if (before->stop != table->pieces[at].text.start) {
            table->pieces[at].text.start = before->stop;
            read_piece(table, at);
        }
    }
    return count;
}

/* The characters of a text column in the piece. */
static int64_t characters_in(const struct table_piece *piece, int column) {
    return piece->rows ? ((const int64_t *)piece->values[column].elements.data)[piece->rows - 1]
                       : 0;
}

/* Copies a piece's values to their place past the columns' ends. */
static void gather_piece(void *context, int64_t index) {
    const struct table *table = context;
    const struct table_piece *piece = &table->pieces[index];
    for (int at = 0; at < table->column_count && piece->rows > 0; at++) {
        const struct text_column *column = &table->columns[at];
        const struct column_values *own = &piece->values[at], *all = &column->values;
        int64_t size = column_size(column) * (int64_t)table->rules.row_cells;
        char *place = all->elements.data + all->elements.length;
        int64_t first_character = (int64_t)all->characters.length;
        for (const struct table_piece *before = table->pieces; before < piece; before++) {
            place += before->rows * size;
            first_character += column->is_text ? characters_in(before, at) : 0;
        }
        if (!column->is_text) {
            memcpy(place, own->elements.data, (size_t)(piece->rows * size));
            continue;
        }
        memcpy(all->characters.data + first_character, own->characters.data,
               (size_t)characters_in(piece, at));
        for (int64_t row = 0, rows = piece->rows; row < rows; row++)
            ((int64_t *)place)[row] = ((const int64_t *)own->elements.data)[row] + first_character;
    }
}

static void gather_values(struct table *table, int count, int64_t rows) {
    size_t element_bytes[MOST_CHOICES] = {0}, characters[MOST_CHOICES] = {0};
    for (int at = 0; at < table->column_count; at++) {
        struct text_column *column = &table->columns[at];
        element_bytes[at] = (size_t)(rows * column_size(column)) * table->rules.row_cells;
        bytes_reserve(&column->values.elements, element_bytes[at]);
        for (int piece = 0; column->is_text && piece < count; piece++)
            characters[at] += (size_t)characters_in(&table->pieces[piece], at);
        if (column->is_text)
            bytes_reserve(&column->values.characters, characters[at]);
    }
    parallel_for(count, gather_piece, table);
    for (int at = 0; at < table->column_count; at++) {
        table->columns[at].values.elements.length += element_bytes[at];
        table->columns[at].values.characters.length += characters[at];
    }
}

static void count_piece(struct table *table, const struct table_piece *piece) {
    const struct line_jump *jumps = (const struct line_jump *)piece->jumps.data;
    for (size_t at = 0; at < piece->jumps.length / sizeof *jumps; at++)
        bytes_append(
            &table->jumps,
            &(struct line_jump){table->rows_read + jumps[at].row, table->line + jumps[at].line},
            sizeof *jumps);
    table->rows_read += piece->rows;
    table->rows += piece->rows;
    table->row_bytes += piece->row_bytes;
    table->line += piece->lines;
}

bool table_read(struct table *table) {
    rows_hold(table);
    if (!admit_record(table))
        return false;
    table->rules.row_traits = table->history.seen;
    table->rules.lists_spans = table->keeps_rows && !table->rows_are_values;
    int count = cut_pieces(table);
    parallel_for(count, read_piece, table);
    count = join_pieces(table, count);

    int64_t held = table->rows;
    for (int at = 0; at < count; at++)
        count_piece(table, &table->pieces[at]);
    gather_values(table, count, table->rows - held);
    table->waiting_pieces = table->rules.lists_spans ? count : 0;
    size_t taken = (size_t)(table->pieces[count - 1].stop - table->rules.view.text.start);
    table->taken += taken;
    if (2 * taken > table->batch_bytes)
        table->batch_bytes =
            (size_t)smaller(2 * (int64_t)table->batch_bytes, (int64_t)table->most_batch_bytes);
    return true;
}

void table_read_all(struct table *table) {
    while (table_read(table))
        continue;
    for (int at = 0; at < table->column_count; at++)
        column_settle(&table->columns[at]);
}

void table_keep(struct table *table, const int64_t *rows, int64_t count) {
    rows_keep(table, rows, count);
    for (int at = 0; at < table->column_count; at++)
        column_keep(&table->columns[at], rows, count);
    table->row_bytes = table->rows ? table->row_bytes / table->rows * count : 0;
    table->rows = count;
}

int64_t table_value_bytes(const struct table *table) {
    size_t bytes = 0;
    for (const struct text_column *each = table->columns;
         each < table->columns + table->column_count; each++)
        bytes += each->values.elements.length + each->values.characters.length;
    return (int64_t)bytes;
}

struct text_span table_column_name(const struct table *table, int column) {
    const char *word = table->columns[column].choice.word;
    size_t start = table->layout.names[column].start, end = table->layout.names[column].end;
    if (start == end)
        return span_of(word ? word : "value");
    return (struct text_span){table->preamble.data + start, table->preamble.data + end};
}

int64_t table_line_of(const struct table *table, int64_t row) {
    const struct line_jump *jumps = (const struct line_jump *)table->jumps.data;
    size_t count = table->jumps.length / sizeof *jumps;
    while (count > 0 && jumps[count - 1].row > row)
        count--;
    struct line_jump jump =
        count ? jumps[count - 1] : (struct line_jump){0, table->layout.first_line};
    return jump.line + row - jump.row;
}

char *table_reread(struct table *table, size_t length) {
    table_keep(table, NULL, 0);
    /* Neither the last row nor the quote after an open one is the same any more. */
    table->layout.totals = DOUBTFUL_KEEP;
    table->layout.dialect.single_lines = table->history.seen & ROW_OPEN_QUOTE;
    struct bytes *window = &table->source->window;
    table->taken = window->length = 0;
    char *room = bytes_reserve(window, length + SOURCE_PADDING);
    memset(room + length, 0, SOURCE_PADDING);
    window->length = length;
    return room;
}
