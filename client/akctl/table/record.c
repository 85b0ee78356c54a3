/* Most records can be cut at their delimiters where they lie. libcsv reads the others: those with
 * a quoted cell that holds a delimiter, a quote or a line end. */
#include "record.h"

#include <ctype.h>

#include "report.h"

/* A parser may load a whole word that starts at a cell's end. */
enum {
    CELL_PADDING = 16
};

static uint32_t *cell_ends(const struct record *record) {
    return (uint32_t *)record->ends.data;
}

struct text_span record_cell(const struct record *record, size_t index) {
    if (index >= record->count)
        return (struct text_span){record->cells, record->cells};
    const uint32_t *ends = cell_ends(record);
    struct text_span cell = {record->cells + (index ? ends[index - 1] + 1 : 0),
                             record->cells + ends[index]};
    if (record->in_quotes && cell.start < cell.end && *cell.start == '"')
        cell = (struct text_span){cell.start + 1, cell.end - 1};
    return span_trim(cell);
}

size_t record_filled(const struct record *record) {
    size_t count = record->count;
    while (count > 0 && span_length(record_cell(record, count - 1)) == 0)
        count--;
    return count;
}

bool record_is_blank(const struct record *record) {
    return !(record->quoted && record->count == 1) && record_filled(record) == 0;
}

static void split_plain(struct record *record, char delimiter, struct text_span line) {
    uint32_t length = (uint32_t)span_length(line), count = 0;
    uint32_t *ends = bytes_reserve(&record->ends, ((size_t)length + 1) * sizeof *ends);
    if (delimiter == RUNS_OF_SPACES) {
        line = span_trim(line);
        length = (uint32_t)span_length(line);
        for (uint32_t at = 1; at < length; at++) {
            ends[count] = at;
            count += isblank((unsigned char)line.start[at]) &&
                     !isblank((unsigned char)line.start[at - 1]);
        }
    } else if (delimiter != NO_DELIMITER) {
        for (uint32_t at = 0; at < length; at++) {
            ends[count] = at;
            count += line.start[at] == delimiter;
        }
    }
    ends[count] = length;
    record->cells = line.start;
    record->count = count + 1;
}

/* Every quote is the first or last byte of a cell that has both. */
static bool has_only_outer_quotes(const struct record *record) {
    const uint32_t *ends = cell_ends(record);
    const char *text = record->cells;
    uint32_t quotes = 0;
    for (size_t at = 0, length = ends[record->count - 1]; at < length; at++)
        quotes += text[at] == '"';
    for (uint32_t index = 0, start = 0; index < record->count; start = ends[index++] + 1)
        if (ends[index] - start >= 2 && text[start] == '"' && text[ends[index] - 1] == '"')
            quotes -= 2;
    return quotes == 0;
}

static bool has_quoted_cell(const struct record *record) {
    for (size_t index = 0; index < record->count; index++) {
        struct text_span cell = record_cell(record, index);
        if (cell.start < cell.end && *cell.start == '"')
            return true;
    }
    return false;
}

static void add_cell(void *text, size_t length, void *context) {
    struct record *record = context;
    /* libcsv gives NULL for an empty cell that had no quotes. */
    if (!text && csv_get_delim(&record->parser) == RUNS_OF_SPACES)
        return;
    if (text)
        bytes_append(&record->unquoted, text, length);
    cell_ends(record)[record->count++] = (uint32_t)record->unquoted.length;
    bytes_append(&record->unquoted, "", 1);
}

static int ends_no_record(unsigned char character) {
    (void)character;
    return false;
}

static bool split_quoted(struct record *record, char delimiter, struct text_span text) {
    struct csv_parser *parser = &record->parser;
    if (!record->has_parser) {
        csv_init(parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL);
        csv_set_term_func(parser, ends_no_record);
        record->has_parser = true;
    }

    size_t length = span_length(text);
    csv_set_delim(parser, (unsigned char)delimiter);
    /* By default its buffer grows 128 bytes at a time. */
    csv_set_blk_size(parser, length + 1);
    bytes_reserve(&record->ends, (length + 1) * sizeof(uint32_t));
    record->unquoted.length = record->count = 0;
    record->cells = bytes_reserve(&record->unquoted, length + CELL_PADDING);
    record->quoted = csv_parse(parser, text.start, length, add_cell, NULL, record) == length &&
                     csv_fini(parser, add_cell, NULL, record) == 0;
    if (!record->quoted) {
        csv_free(parser);
        record->has_parser = false;
    }
    return record->quoted;
}

/* The first line end that is outside quotes, or NULL. */
static const char *end_outside_quotes(struct text_span text, char line_end, int64_t *lines) {
    bool inside = false;
    for (const char *at = text.start; at < text.end; at++) {
        inside ^= *at == '"';
        if (*at == line_end && !inside)
            return at;
        *lines += *at == line_end;
    }
    return NULL;
}

static struct text_span without_returns(const char *start, const char *end) {
    while (end > start && end[-1] == '\r')
        end--;
    return (struct text_span){start, end};
}

bool record_split(struct record *record, struct dialect dialect, struct text_span text,
                  bool ended) {
    const char *end = memchr(text.start, dialect.line_end, span_length(text));
    if (!end && (!ended || text.start == text.end))
        return false;
    struct text_span line = without_returns(text.start, end ? end : text.end);
    record->text = (struct text_span){text.start, end ? end + 1 : text.end};
    record->lines = 1;
    record->quoted = record->in_quotes = false;
    record->problem = NULL;
    split_plain(record, dialect.delimiter, line);
    if (!memchr(line.start, '"', span_length(line)))
        return true;
    record->quoted = record->in_quotes = has_only_outer_quotes(record);
    if (record->in_quotes || !has_quoted_cell(record))
        return true;

    int64_t lines = 1;
    end = end_outside_quotes(text, dialect.line_end, &lines);
    if (!end && !ended && span_length(text) < LONGEST_RECORD)
        return false;
    if ((end || ended) && split_quoted(record, dialect.delimiter,
                                       without_returns(text.start, end ? end : text.end))) {
        record->text.end = end ? end + 1 : text.end;
        record->lines = lines;
    } else {
        record->problem = "a quote is not closed, or is inside a cell and not doubled";
        split_plain(record, dialect.delimiter, line);
    }
    return true;
}

void record_free(struct record *record) {
    if (record->has_parser)
        csv_free(&record->parser);
    bytes_free(&record->ends);
    bytes_free(&record->unquoted);
}
