#include "rows.h"

#include <sys/mman.h>

#include "files/items.h"
#include "parallel.h"
#include "report.h"
#include "text/print.h"

enum {
    ROWS_AHEAD = 16 /* rows that are fetched from memory while an earlier one is copied */
};

/* Of a mapping's rows, at a time. */
#define COPIED_BYTES (INT64_C(4) << 20)

static int64_t *starts_of(const struct table *table) {
    return (int64_t *)table->starts.data;
}

static int64_t rows_in_text(const struct table *table) {
    return (int64_t)(table->starts.length / sizeof(int64_t)) - 1;
}

static void end_row(struct table *table) {
    bytes_append(&table->starts, &(int64_t){(int64_t)table->text.length}, sizeof(int64_t));
}

/* The file's last row may lack a line end, and need not stay last. */
static void end_last_line(struct table *table) {
    struct bytes *text = &table->text;
    if (text->length == 0 || text->data[text->length - 1] == table->layout.dialect.line_end)
        return;
    const char *newline = text->data[text->length - 1] == '\r' ? "\n" : table->layout.newline;
    bytes_append(text, newline, strlen(newline));
    starts_of(table)[rows_in_text(table)] = (int64_t)text->length;
}

/* ---- Rows that stay in the file's pages ---- */

/* Where text in the source's window lies in the file. */
static int64_t offset_of(const struct table *table, const char *text) {
    const struct file_source *source = table->source;
    return source->position - (source->window.data + source->window.length - text);
}

void rows_map(struct table *table) {
    const struct file_source *source = table->source;
    if (source->ended || source->size < 0 || table->rows_are_values)
        return;
    void *mapping = mmap(NULL, (size_t)source->size, PROT_READ, MAP_SHARED, source->descriptor, 0);
    if (mapping == MAP_FAILED)
        return;
    table->mapping = mapping;
    *starts_of(table) = offset_of(table, source->window.data + table->taken);
}

void rows_unmap(struct table *table) {
    if (table->mapping)
        munmap((void *)table->mapping, (size_t)table->source->size);
    table->mapping = NULL;
}

/* Whether the waiting rows, of so many bytes, are all that the file has next, and end a line. */
static bool follow_in_mapping(const struct table *table, int64_t bytes) {
    const struct table_piece *last = &table->pieces[table->waiting_pieces - 1];
    int64_t end = offset_of(table, last->stop);
    return end == starts_of(table)[rows_in_text(table)] + bytes && end <= table->source->size &&
           last->stop[-1] == table->layout.dialect.line_end;
}

/* It lets go of the file's pages as it copies them, so as not to hold the rows twice. */
static void leave_mapping(struct table *table, int64_t rows) {
    int64_t *starts = starts_of(table), first = starts[0];
    for (int64_t at = first; at < starts[rows]; at += COPIED_BYTES) {
        bytes_append(&table->text, table->mapping + at,
                     (size_t)smaller(COPIED_BYTES, starts[rows] - at));
        madvise((char *)table->mapping, (size_t)at, MADV_DONTNEED);
    }
    for (int64_t row = 0; row <= rows; row++)
        starts[row] -= first;
    rows_unmap(table);
}

/* ---- Holding rows ---- */

/* Copies a piece's rows to their place past the text's end. */
static void hold_piece(void *context, int64_t index) {
    const struct table *table = context;
    const struct table_piece *piece = &table->pieces[index];
    int64_t *ends = starts_of(table) + rows_in_text(table) + 1, end = ends[-1];
    for (const struct table_piece *before = table->pieces; before < piece; before++) {
        end += before->row_bytes;
        ends += before->rows;
    }
    const struct row_span *spans = (const struct row_span *)piece->spans.data;
    for (int64_t row = 0, rows = piece->rows; row < rows;) {
        /* Most rows follow on from the last, and are copied with it. */
        struct row_span stretch = {spans[row].start, spans[row].start};
        for (; row < rows && spans[row].start == stretch.end; row++) {
            stretch.end = spans[row].end;
            ends[row] = end + (stretch.end - stretch.start);
        }
        if (!table->mapping)
            memcpy(table->text.data + end, table->rules.view.text.start + stretch.start,
                   stretch.end - stretch.start);
        end += stretch.end - stretch.start;
    }
}

void rows_hold(struct table *table) {
    size_t text_bytes = 0, starts_bytes = 0;
    for (int at = 0; at < table->waiting_pieces; at++) {
        text_bytes += (size_t)table->pieces[at].row_bytes;
        starts_bytes += (size_t)table->pieces[at].rows * sizeof(int64_t);
    }
    if (text_bytes > 0) {
        if (table->mapping && !follow_in_mapping(table, (int64_t)text_bytes))
            leave_mapping(table, rows_in_text(table));
        text_bytes = table->mapping ? 0 : text_bytes;
        bytes_reserve(&table->text, text_bytes);
        bytes_reserve(&table->starts, starts_bytes);
        parallel_for(table->waiting_pieces, hold_piece, table);
        table->text.length += text_bytes;
        table->starts.length += starts_bytes;
        end_last_line(table);
    }
    table->waiting_pieces = 0;
}

static void print_row(const struct table *table, struct bytes *text, int64_t value) {
    const char *newline = table->layout.newline;
    char *end = print_integer(bytes_reserve(text, PRINT_BYTES), value);
    memcpy(end, newline, 2);
    text->length = (size_t)(end + 1 + (newline[1] != '\0') - text->data);
}

void rows_spell_out(struct table *table) {
    if (!table->rows_are_values)
        return;
    const int64_t *values = (const int64_t *)table->columns->values.elements.data;
    for (int64_t row = 0; row < table->rows; row++) {
        print_row(table, &table->text, values[row]);
        end_row(table);
    }
    table->rows_are_values = false;
    table->columns->seen |= TRAIT(SPELLED);
}

void rows_keep(struct table *table, const int64_t *rows, int64_t count) {
    if (!table->keeps_rows || table->rows_are_values)
        return;
    if (table->mapping)
        leave_mapping(table, count > 0 ? rows_in_text(table) : 0);
    int64_t *starts = starts_of(table), first = rows_in_text(table), at = 0, end = 0;
    for (; at < count && rows[at] < first; at++) {
        int64_t start = starts[rows[at]], length = rows_length(table, rows[at]);
        memmove(table->text.data + end, table->text.data + start, (size_t)length);
        starts[at] = end;
        end += length;
    }
    starts[at] = end;
    table->text.length = (size_t)end;
    table->starts.length = (size_t)(at + 1) * sizeof *starts;

    for (const struct table_piece *piece = table->pieces; at < count; first += piece++->rows)
        for (; at < count && rows[at] < first + piece->rows; at++) {
            struct row_span span = ((const struct row_span *)piece->spans.data)[rows[at] - first];
            bytes_append(&table->text, table->rules.view.text.start + span.start,
                         span.end - span.start);
            end_row(table);
        }
    end_last_line(table);
    table->waiting_pieces = 0;
}

/* ---- Writing ---- */

void rows_write_preamble(const struct table *table, struct file_sink *sink) {
    const char *extension = path_extension(sink->name);
    bool has_tabs = table->layout.dialect.delimiter == '\t';
    if (table->layout.width > 1 && strcasecmp(extension, has_tabs ? "csv" : "tsv") == 0)
        note("%s has the rows of %s unchanged, with%s tabs between their cells", sink->name,
             table->source->name, has_tabs ? "" : "out");
    sink_write(sink, table->preamble.data, table->preamble.length);
}

struct row_writing {
    const struct table *table;
    const int64_t *items; /* rows, or values */
};

static int64_t format_values(const void *context, int64_t at, int64_t end, struct bytes *text) {
    const struct row_writing *writing = context;
    for (; at < end && text->length < SINK_PART_BYTES; at++)
        print_row(writing->table, text, writing->items[at]);
    return at;
}

static int64_t format_rows(const void *context, int64_t at, int64_t end, struct bytes *text) {
    const struct row_writing *writing = context;
    const int64_t *starts = starts_of(writing->table), *rows = writing->items;
    const char *all = rows_text(writing->table, 0) - starts[0];
    for (; at < end && text->length < SINK_PART_BYTES; at++) {
        if (at + 2 * ROWS_AHEAD < end) {
            __builtin_prefetch(&starts[rows[at + 2 * ROWS_AHEAD]]);
            const int64_t *ahead = &starts[rows[at + ROWS_AHEAD]];
            __builtin_prefetch(all + ahead[0]);
            __builtin_prefetch(all + (ahead[0] + ahead[1]) / 2);
            __builtin_prefetch(all + ahead[1] - 1);
        }
        const int64_t *start = &starts[rows[at]];
        bytes_append(text, all + start[0], (size_t)(start[1] - start[0]));
    }
    return at;
}

static int64_t usual_length(const struct table *table) {
    return divide_up(table->row_bytes, table->rows);
}

void rows_write_values(const struct table *table, struct file_sink *sink, const int64_t *values,
                       int64_t count) {
    sink_write_items(sink, count, usual_length(table), format_values,
                     &(struct row_writing){table, values});
}

void rows_write(struct table *table, struct file_sink *sink, const int64_t *rows, int64_t count) {
    rows_spell_out(table);
    rows_hold(table);
    sink_write_items(sink, count, usual_length(table), format_rows,
                     &(struct row_writing){table, rows});
}
