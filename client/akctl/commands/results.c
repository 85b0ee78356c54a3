#include "results.h"

#include <jansson.h>
#include <stdlib.h>

#include "escape.h"
#include "files/items.h"
#include "report.h"
#include "text/print.h"

enum {
    USUAL_CELL_BYTES = 16
};

void results_add(struct result_table *results, struct result_column column) {
    bytes_append(&results->columns, &column, sizeof column);
}

void results_add_keys(struct result_table *results, int first, const int64_t *rows) {
    const struct table *input = results->input;
    for (int at = first; at < input->column_count; at++) {
        const struct text_column *column = &input->columns[at];
        results_add(results, (struct result_column){.name = table_column_name(input, at),
                                                    .words = column->is_text ? column : NULL,
                                                    .element = column->element,
                                                    .values = column->values.elements.data,
                                                    .rows = rows});
    }
}

struct result_writing {
    const struct result_column *columns;
    size_t count;
    char delimiter;
};

static int64_t row_at(const struct result_column *column, int64_t line) {
    return column->rows ? column->rows[line] : line * larger(column->stride, 1);
}

static void add_element(struct bytes *text, const struct result_column *column, int64_t line,
                        char *print(char *, const struct element *, const void *)) {
    const char *value =
        (const char *)column->values + row_at(column, line) * size_of(column->element.type);
    char *end = print(bytes_reserve(text, PRINT_BYTES + 2), &column->element, value);
    text->length = (size_t)(end - text->data);
}

/* ---- Text ---- */

/* Whether it would otherwise read back as something else, or as no row at all. */
static bool needs_quotes(struct text_span word, const struct result_writing *writing) {
    if (word.start == word.end)
        return writing->count == 1;
    for (const char *at = word.start; at < word.end; at++)
        if (*at == writing->delimiter || *at == '\n' || *at == '\r' ||
            (*at == '"' && writing->delimiter != '\t'))
            return true;
    return *word.start == '"' || *word.start == '#';
}

static void add_word(struct bytes *text, struct text_span word,
                     const struct result_writing *writing) {
    if (!needs_quotes(word, writing)) {
        bytes_append(text, word.start, span_length(word));
        return;
    }
    bytes_append(text, "\"", 1);
    for (const char *at = word.start; at < word.end; at++)
        bytes_append(text, *at == '"' ? "\"\"" : at, 1 + (*at == '"'));
    bytes_append(text, "\"", 1);
}

/* The header is line -1. */
static int64_t format_lines(const void *context, int64_t line, int64_t end, struct bytes *text) {
    const struct result_writing *writing = context;
    for (; line < end && text->length < SINK_PART_BYTES; line++)
        for (size_t at = 0; at < writing->count; at++) {
            const struct result_column *column = &writing->columns[at];
            if (line < 0)
                add_word(text, column->name, writing);
            else if (column->words)
                add_word(text, column_text(column->words, row_at(column, line)), writing);
            else
                add_element(text, column, line, print_element);
            bytes_append(text, at + 1 < writing->count ? &writing->delimiter : "\n", 1);
        }
    return line;
}

static void write_text(const struct result_table *results, struct result_writing writing,
                       struct output_file *output) {
    const struct table_layout *layout = results->input ? &results->input->layout : NULL;
    writing.delimiter = output_delimiter(output);
    if (layout && output->separator == '\n' && layout->dialect.delimiter > RUNS_OF_SPACES)
        writing.delimiter = layout->dialect.delimiter;
    if (layout && layout->header_line) {
        struct bytes header = {0};
        format_lines(&writing, -1, 0, &header);
        sink_write(&output->sink, header.data, header.length);
        bytes_free(&header);
    }
    sink_write_items(&output->sink, results->lines, (int64_t)writing.count * USUAL_CELL_BYTES,
                     format_lines, &writing);
}

/* ---- JSON ---- */

static int add_dumped(const char *dumped, size_t length, void *text) {
    bytes_append(text, dumped, length);
    return 0;
}

/* Bytes that are not UTF-8 are shown as \xe9 is. */
static void add_json_string(struct bytes *text, struct text_span word) {
    size_t size = ESCAPED_SIZE(span_length(word));
    char *escaped = escape(allocated(malloc(size)), size, word.start, span_length(word), KEEP_UTF8);
    json_t *string = allocated(json_string(escaped));
    json_dump_callback(string, add_dumped, text, JSON_ENCODE_ANY);
    json_decref(string);
    free(escaped);
}

static int64_t format_list(const void *context, int64_t line, int64_t end, struct bytes *text) {
    const struct result_column *column = context;
    for (; line < end && text->length < SINK_PART_BYTES; line++) {
        bytes_append(text, ", ", line > 0 ? 2 : 0);
        if (!column->words) {
            add_element(text, column, line, print_json_element);
            continue;
        }
        struct text_span word = column_text(column->words, row_at(column, line));
        if (word.start == word.end)
            bytes_append(text, "null", strlen("null"));
        else
            add_json_string(text, word);
    }
    return line;
}

static void write_json(const struct result_table *results, struct result_writing writing,
                       struct file_sink *sink) {
    struct bytes name = {0}, key = {0};
    for (size_t at = 0; at < writing.count; at++, name.length = key.length = 0) {
        const struct result_column *column = &writing.columns[at];
        bytes_reserve(&name, 0);
        bytes_append(&name, column->name.start, span_length(column->name));
        /* An object's names must differ. */
        for (const struct result_column *before = writing.columns; before < column; before++)
            bytes_append(&name, "_", spans_agree(before->name, column->name));
        add_json_string(&key, (struct text_span){name.data, name.data + name.length});
        sink_print(sink, at ? "], " : "{");
        sink_write(sink, key.data, key.length);
        sink_print(sink, ": [");
        sink_write_items(sink, results->lines, USUAL_CELL_BYTES, format_list, column);
    }
    sink_print(sink, "]}");
    bytes_free(&name);
    bytes_free(&key);
}

void results_write(struct result_table *results, struct output_file *output) {
    struct result_writing writing = {.columns = (const struct result_column *)results->columns.data,
                                     .count = results->columns.length / sizeof *writing.columns};
    if (output->format == FORMAT_JSON)
        write_json(results, writing, &output->sink);
    else
        write_text(results, writing, output);
    bytes_free(&results->columns);
}
