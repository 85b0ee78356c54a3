#include "table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "report.h"
#include "text/print.h"
#include "totals.h"

/* The text of a batch, and its values, stay in the processor's cache. */
#define BATCH_BYTES ((size_t)256 << 10)

enum {
    QUICK_DIGITS = 18, /* any integer of this many fits i64 */
    ROWS_AHEAD = 16    /* rows that are fetched from memory while an earlier one is copied */
};

static const struct record *split_header(struct table *table) {
    const struct bytes *preamble = &table->preamble;
    record_split(&table->record, table->layout.dialect,
                 (struct text_span){preamble->data + table->layout.header_start,
                                    preamble->data + preamble->length},
                 true);
    return &table->record;
}

void table_open(struct table *table, struct file_source *source, const struct options *options,
                bool keep_rows) {
    if (options->axis != NOT_GIVEN && options->axis != 0 && options->axis != -1)
        die("--axis is %" PRId64 ", but a text column has 1 axis", options->axis);
    *table = (struct table){.source = source,
                            .options = options,
                            .layout = layout_find(source, options),
                            .column = column_of(options->type),
                            .keeps_rows = keep_rows,
                            .rows_are_values = !options->type};
    bytes_append(&table->preamble, source->window.data, table->layout.preamble);
    source_advance(source, table->layout.preamble);
    bytes_append(&table->starts, &(int64_t){0}, sizeof(int64_t));
    table->line = table->layout.first_line;
    if (options->as_matrix && table->layout.header_line &&
        span_length(record_cell(split_header(table), 0)) == 0)
        die("%s, line %" PRId64 ": the first column has no name, so it may hold labels: name it, "
            "or cut it off",
            source->name, table->layout.header_line);
}

bool table_add_column(struct table *table, const char *name, bool exactly) {
    if (!table->layout.header_line)
        return false;
    struct text_column column = column_of(table->options->type);
    const struct record *header = split_header(table);
    int count = layout_count_named(header, name, &column.field);
    struct text_span found = record_cell(header, column.field);
    if (count == 0 || (exactly && strncmp(found.start, name, span_length(found)) != 0)) {
        bytes_free(&column.values);
        return false;
    }
    if (count > 1)
        die("%s, line %" PRId64 ": several columns are named %s", table->source->name,
            table->layout.header_line, QUOTED(name, strlen(name)));
    bytes_append(&table->others, &column, sizeof column);
    return true;
}

void table_close(struct table *table) {
    bytes_free(&table->preamble);
    bytes_free(&table->column.values);
    for (size_t at = 0; at < table_other_count(table); at++)
        bytes_free(&table_others(table)[at].values);
    bytes_free(&table->others);
    bytes_free(&table->jumps);
    bytes_free(&table->text);
    bytes_free(&table->starts);
    record_free(&table->record);
}

static _Noreturn PRINTF_LIKE(2) void die_at_line(const struct table *table, const char *format,
                                                 ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    die("%s, line %" PRId64 ": %s", table->source->name, table->line, message);
}

/* ---- Keeping rows ---- */

static char *print_row(const struct table *table, char *text, int64_t value) {
    const char *newline = table->layout.newline;
    text = print_integer(text, value);
    memcpy(text, newline, 2);
    return text + 1 + (newline[1] != '\0');
}

static void end_row(struct table *table) {
    *(int64_t *)bytes_reserve(&table->starts, sizeof(int64_t)) = (int64_t)table->text.length;
    table->starts.length += sizeof(int64_t);
}

static void keep_text(struct table *table, struct text_span row) {
    bytes_append(&table->text, row.start, span_length(row));
    if (row.end[-1] != table->layout.dialect.line_end) {
        const char *newline = row.end[-1] == '\r' ? "\n" : table->layout.newline;
        bytes_append(&table->text, newline, strlen(newline));
    }
    end_row(table);
}

static void spell_out_rows(struct table *table) {
    const int64_t *values = (const int64_t *)table->column.values.data;
    for (int64_t row = 0, count = column_count(&table->column); row < count; row++) {
        char *end = print_row(table, bytes_reserve(&table->text, PRINT_BYTES), values[row]);
        table->text.length = (size_t)(end - table->text.data);
        end_row(table);
    }
}

void table_keep(struct table *table, const int64_t *rows, int64_t count) {
    struct bytes *values = &table->column.values;
    int64_t size = size_of(table->column.element.type), *starts = (int64_t *)table->starts.data;
    for (int64_t at = 0; at < count; at++)
        memmove(values->data + at * size, values->data + rows[at] * size, (size_t)size);
    values->length = (size_t)(count * size);
    if (!table->keeps_rows || table->rows_are_values)
        return;
    int64_t end = 0;
    for (int64_t at = 0; at < count; at++) {
        int64_t start = starts[rows[at]], length = starts[rows[at] + 1] - start;
        memmove(table->text.data + end, table->text.data + start, (size_t)length);
        starts[at] = end;
        end += length;
    }
    starts[count] = end;
    table->text.length = (size_t)end;
    table->starts.length = (size_t)(count + 1) * sizeof *starts;
}

/* ---- Reading ---- */

static const char *after_newline(const struct table *table, const char *text) {
    const char *newline = table->layout.newline;
    if (text[0] != newline[0])
        return NULL;
    return !newline[1] ? text + 1 : text[1] == newline[1] ? text + 2 : NULL;
}

static void count_lines(struct table *table, int64_t count) {
    table->column.values.length += (size_t)count * sizeof(int64_t);
    table->line += count;
    table->rows_read += count;
}

/* Takes the lines that are each an integer as akctl would print it, up to one that is not. */
static const char *take_integer_lines(struct table *table, struct text_span text) {
    struct text_column *column = &table->column;
    const char *at = text.start;
    bool keep = table->keeps_rows && !table->rows_are_values;
    int64_t *values = bytes_reserve(&column->values, span_length(text) / 2 * sizeof *values);
    int64_t count = 0, line = table->line;
    for (;; count++) {
        bool negative = *at == '-';
        uint64_t magnitude = 0;
        const char *digits = at + negative, *end = take_digits(digits, &magnitude);
        const char *next = after_newline(table, end);
        if (end == digits || !next || (*digits == '0' && end - at > 1) ||
            (end - digits > QUICK_DIGITS && (end - digits > QUICK_DIGITS + 1 || magnitude >> 63)))
            break;
        column_note_integer(column, negative, magnitude, line + count);
        values[count] = negative ? -(int64_t)magnitude : (int64_t)magnitude;

        if (keep)
            keep_text(table, (struct text_span){at, next});
        at = next;
    }
    count_lines(table, count);
    return at;
}

/* The same for lines such as -1.5, once the column is known to have floats with a decimal point. */
static const char *take_fraction_lines(struct table *table, struct text_span text) {
    double *values =
        bytes_reserve(&table->column.values, (span_length(text) / 2 + 1) * sizeof *values);
    int64_t count = 0;
    for (const char *end;
         (end = take_fraction(text, &values[count])) && (end = after_newline(table, end));
         text.start = end, count++)
        if (table->keeps_rows)
            keep_text(table, (struct text_span){text.start, end});
    count_lines(table, count);
    return text.start;
}

/* A cell too many or too few would put another column's number in the wanted one's place. */
static void check_width(struct table *table) {
    const struct record *record = &table->record;
    const struct table_layout *layout = &table->layout;
    const char *plural = record->count == 1 ? "" : "s";
    bool as_awk = layout->dialect.delimiter == RUNS_OF_SPACES && table->options->field &&
                  !table->options->as_matrix;
    if (!table->width && layout->header_line && !as_awk &&
        (record->count < layout->header_cells || record_filled(record) > layout->header_cells))
        die_at_line(table, "it has %zu cell%s, but the header on line %" PRId64 " has %zu",
                    record->count, plural, layout->header_line, layout->header_cells);
    if (!table->width) {
        table->width = record->count;
        table->width_line = table->line;
    }
    if (record->count != table->width && !as_awk)
        die_at_line(table, "it has %zu cell%s, but line %" PRId64 " has %zu", record->count, plural,
                    table->width_line, table->width);
    if (record->count <= layout->field)
        die_at_line(table,
                    "it has %zu cell%s, but --field is %zu; --delimiter names what parts them",
                    record->count, plural, layout->field + 1);
}

static const char *mark_name(char mark) {
    return mark == ',' ? "comma" : "point";
}

static void check_decimal_mark(const struct table *table, struct text_column *column,
                               const struct text_cell *cell, struct text_span text) {
    const struct table_layout *layout = &table->layout;
    enum decimal_mark given = table->options->decimal;
    const char *quoted = QUOTED(text.start, span_length(text));
    if (given && cell->mark != (given == DECIMAL_COMMA ? ',' : '.'))
        die_at_line(table,
                    "%s has a %s, which --decimal rules out; thousands separators are not read",
                    quoted, mark_name(cell->mark));
    if (!given && cell->mark == ',' && layout->dialect.delimiter == NO_DELIMITER &&
        !table->record.quoted)
        die_at_line(table,
                    "%s may be two cells or a fraction: for a fraction, give --decimal comma",
                    quoted);
    if (column->decimal.mark && cell->mark != column->decimal.mark)
        die_at_line(
            table, "%s has a %s, but line %" PRId64 " has a %s; thousands separators are not read",
            quoted, mark_name(cell->mark), column->decimal.line, mark_name(column->decimal.mark));
    if (!column->decimal.mark) {
        column->decimal.mark = cell->mark;
        column->decimal.line = table->line;
        snprintf(column->decimal.example, sizeof column->decimal.example, "%s", quoted);
    }
    /* Semicolon-separated files come from locales where 1.234 may mean 1234. */
    bool usual = cell->mark == ',' ? layout->has_decimal_comma && !layout->has_decimal_point
                 : layout->has_decimal_comma
                     ? layout->dialect.delimiter == ','
                     : layout->has_decimal_point || layout->dialect.delimiter != ';';
    column->decimal.certain |= given || usual || !cell->may_group;
}

/* A spreadsheet's totals would double a sum and win any max. Only the user can tell them from data.
 */
static bool skips_as_total(const struct table *table, bool is_last) {
    struct text_span label;
    if (table->options->totals == DOUBTFUL_KEEP ||
        !find_total_label(&table->record, is_last, &label))
        return false;
    if (table->options->totals != DOUBTFUL_SKIP)
        die_at_line(table,
                    "%s may label a row of totals, or be data: give --totals skip or --totals keep",
                    QUOTED(label.start, span_length(label)));
    return true;
}

static const char *advice_on_first_row(const struct table *table) {
    if (table->rows_read)
        return "";
    if (!table->layout.header_line)
        return "; if it names the column, give --header";
    return table->options->column
               ? "; if it is a unit, give --units skip"
               : "; if it is a unit, give --units skip; if a title is above it, give --skip";
}

static void take_cell(const struct table *table, struct text_column *column, size_t field) {
    struct text_span text = record_cell(&table->record, field);
    struct text_cell cell;
    cell_parse(text, table->options->missing, &cell);
    if (cell.mark && (cell.mark != column->decimal.mark || !column->decimal.certain))
        check_decimal_mark(table, column, &cell, text);
    const char *problem = column_add(column, &cell, table->line);
    if (problem)
        die_at_line(table, "%s %s%s", QUOTED(text.start, span_length(text)), problem,
                    advice_on_first_row(table));
}

/* In a matrix, an empty cell is more often the corner between row and column labels than a missing
 * value. */
static void take_matrix_row(struct table *table) {
    size_t filled = record_filled(&table->record);
    table->matrix_width = (size_t)larger((int64_t)table->layout.header_cells, (int64_t)filled);
    if (table->rows_read * (int64_t)table->matrix_width != column_count(&table->column))
        die_at_line(table, "it has %zu numbers, but line %" PRId64 " has %" PRId64, filled,
                    table->width_line, column_count(&table->column) / table->rows_read);
    for (size_t field = 0; field < table->matrix_width; field++) {
        if (span_length(record_cell(&table->record, field)) == 0)
            die_at_line(table, "cell %zu is empty: in a matrix, write nan for a missing value",
                        field + 1);
        take_cell(table, &table->column, field);
    }
}

static void take_record(struct table *table, bool is_last) {
    const struct record *record = &table->record;
    if (record->problem)
        die_at_line(table, "%s", record->problem);
    if (span_length(record_cell(record, table->layout.field)) == 0 && record_is_blank(record)) {
        if (record->count > 1 && !table->noted_empty_row)
            note("%s: line %" PRId64 " and any others with only empty cells are skipped",
                 table->source->name, table->line);
        table->noted_empty_row |= record->count > 1;
        return;
    }
    if (record->count > 1 && skips_as_total(table, is_last))
        return;
    if (record->count != table->width || record->count <= table->layout.field)
        check_width(table);
    if (table->keeps_rows && table->rows_are_values)
        spell_out_rows(table);
    table->rows_are_values = false;
    if (table->options->as_matrix)
        take_matrix_row(table);
    else
        take_cell(table, &table->column, table->layout.field);
    for (size_t at = 0; at < table_other_count(table); at++)
        take_cell(table, &table_others(table)[at], table_others(table)[at].field);
    if (table->keeps_rows)
        keep_text(table, record->text);
    table->rows_read++;
}

/* Only spaces and delimiters follow it. */
static const char *end_of_last_cell(struct text_span text, char delimiter) {
    while (text.start < text.end &&
           (text.end[-1] == delimiter || isspace((unsigned char)text.end[-1])))
        text.end--;
    return text.end;
}

/* From `row` on, each row has the next line. */
struct jump {
    int64_t row, line;
};

int64_t table_line_of(const struct table *table, int64_t row) {
    const struct jump *jumps = (const struct jump *)table->jumps.data;
    size_t count = table->jumps.length / sizeof *jumps;
    while (count > 0 && jumps[count - 1].row > row)
        count--;
    struct jump jump = count ? jumps[count - 1] : (struct jump){0, table->layout.first_line};
    return jump.line + row - jump.row;
}

/* Gives the end of the last whole record. */
static const char *take_records(struct table *table, struct text_span text) {
    bool lone = table->layout.dialect.delimiter == NO_DELIMITER && table->layout.field == 0 &&
                !table->options->missing && !table->options->as_matrix && !table->others.length;
    const char *last_cell_end = end_of_last_cell(text, table->layout.dialect.delimiter);
    for (;; table->line += table->record.lines) {
        if (table->options->keeps_lines && table_line_of(table, table->rows_read) != table->line)
            bytes_append(&table->jumps, &(struct jump){table->rows_read, table->line},
                         sizeof(struct jump));
        if (lone && column_takes_i64(&table->column))
            text.start = take_integer_lines(table, text);
        else if (lone && table->column.element.type == AKD_F64 &&
                 table->column.decimal.mark == '.' && table->column.decimal.certain)
            text.start = take_fraction_lines(table, text);
        if (!record_split(&table->record, table->layout.dialect, text, table->source->ended))
            return text.start;
        bool is_last = table->record.count > 1 && table->record.text.end >= last_cell_end;
        /* Only more input can show whether this is the last record. */
        if (is_last && !table->source->ended && span_length(text) < BATCH_BYTES)
            return text.start;
        take_record(table, is_last && table->source->ended);
        text.start = table->record.text.end;
    }
}

static void check_mark_is_certain(const struct table *table, const struct text_column *column) {
    const char *mark = mark_name(column->decimal.mark);
    if (column->decimal.mark && !column->decimal.certain)
        die("%s, line %" PRId64 ": the %s in %s may come before a fraction or before "
            "thousands: for a fraction, give --decimal %s",
            table->source->name, column->decimal.line, mark, column->decimal.example, mark);
}

bool table_read(struct table *table) {
    struct file_source *source = table->source;
    struct bytes *window = &source->window;
    if (source->ended && window->length == 0) {
        check_mark_is_certain(table, &table->column);
        for (size_t at = 0; at < table_other_count(table); at++)
            check_mark_is_certain(table, &table_others(table)[at]);
        return false;
    }
    if (window->length >= LONGEST_RECORD)
        die_at_line(table, "it is longer than %zu MiB", LONGEST_RECORD >> 20);
    size_t wanted = BATCH_BYTES + 2 * window->length;
    source_fill(source, wanted < LONGEST_RECORD ? wanted : LONGEST_RECORD);
    /* The last line of integers is like the others, though it may lack its end. */
    if (source->ended && window->length > 0 &&
        isdigit((unsigned char)window->data[window->length - 1]))
        bytes_append(window, table->layout.newline, strlen(table->layout.newline));
    const char *end =
        take_records(table, (struct text_span){window->data, window->data + window->length});
    source_advance(source, (size_t)(end - window->data));
    return true;
}

/* ---- Writing ---- */

static void write_preamble(const struct table *table, struct file_sink *sink) {
    const char *extension = path_extension(sink->name);
    bool has_tabs = table->layout.dialect.delimiter == '\t';
    if (table->width > 1 && strcasecmp(extension, has_tabs ? "csv" : "tsv") == 0)
        note("%s has the rows of %s unchanged, with%s tabs between their cells", sink->name,
             table->source->name, has_tabs ? "" : "out");
    sink_write(sink, table->preamble.data, table->preamble.length);
}

void table_write_values(const struct table *table, struct file_sink *sink, const int64_t *values,
                        int64_t count) {
    write_preamble(table, sink);
    for (int64_t at = 0; at < count && !sink->abandoned; at++)
        sink_advance(sink, print_row(table, sink_reserve(sink, PRINT_BYTES), values[at]));
}

void table_write(const struct table *table, struct file_sink *sink, const int64_t *rows,
                 int64_t count) {
    const int64_t *starts = (const int64_t *)table->starts.data;
    write_preamble(table, sink);
    for (int64_t at = 0; at < count && !sink->abandoned; at++) {
        if (at + 2 * ROWS_AHEAD < count) {
            __builtin_prefetch(&starts[rows[at + 2 * ROWS_AHEAD]]);
            __builtin_prefetch(table->text.data + starts[rows[at + ROWS_AHEAD]]);
            __builtin_prefetch(table->text.data + starts[rows[at + ROWS_AHEAD] + 1] - 1);
        }
        const int64_t *start = &starts[rows[at]];
        sink_write(sink, table->text.data + start[0], (size_t)(start[1] - start[0]));
    }
}
