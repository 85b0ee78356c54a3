#include "record.h"

/* The first quote that is not doubled, or NULL. */
static const char *find_lone_quote(const char *at, const char *end) {
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

bool record_unwrap(const struct record *record, struct text_span *cell) {
    *cell = span_trim(*cell);
    if (span_length(*cell) < 2 || *cell->start != '"' || record->plain_quotes ||
        find_lone_quote(cell->start + 1, cell->end) != cell->end - 1)
        return false;
    *cell = span_trim((struct text_span){cell->start + 1, cell->end - 1});
    return true;
}

struct text_span record_cell(const struct record *record, size_t index) {
    struct text_span cell = record_raw_cell(record, index);
    record_unwrap(record, &cell);
    return cell;
}

bool record_is_quoted(const struct record *record, size_t index) {
    struct text_span cell = record_raw_cell(record, index);
    return record_unwrap(record, &cell);
}

size_t record_filled(const struct record *record) {
    size_t count = record->count;
    while (count > 0 && span_length(record_cell(record, count - 1)) == 0)
        count--;
    return count;
}

bool record_is_blank(const struct record *record) {
    return record_filled(record) == 0 && !(record->count == 1 && record_is_quoted(record, 0));
}

struct record_splitter {
    struct record *record;
    struct dialect dialect;
    struct text_span text;
    bool ended;
    const char *line_end; /* of the line that the present cell is on, or the text's end */
};

static bool is_space(char character) {
    return character == ' ' || character == '\t' || character == '\r';
}

static const char *pass_spaces(const struct record_splitter *splitter, const char *at,
                               const char *end) {
    char delimiter = splitter->dialect.delimiter;
    while (at < end && is_space(*at) && *at != splitter->dialect.line_end &&
           (*at != delimiter || delimiter == RUNS_OF_SPACES))
        at++;
    return at;
}

/* Finds the end of the line that `at` is on, and makes room for its cells. */
static bool enter_line(struct record_splitter *splitter, const char *at) {
    const char *end = memchr(at, splitter->dialect.line_end, (size_t)(splitter->text.end - at));
    splitter->line_end = end ? end : splitter->text.end;
    struct record *record = splitter->record;
    size_t most = record->count + (size_t)(splitter->line_end - at) + 2;
    record->bounds = bytes_reserve(&record->room, most * sizeof *record->bounds);
    return end || splitter->ended;
}

/* `open` is the quote that a cell starts with. Gives the end of the quoted text; `open`, if the
 * quote is a stray one; or NULL, if only more input can tell. */
static const char *pass_quoted(struct record_splitter *splitter, const char *open) {
    struct record *record = splitter->record;
    struct dialect dialect = splitter->dialect;
    const char *end = dialect.single_lines ? splitter->line_end : splitter->text.end;
    const char *close = find_lone_quote(open + 1, end);
    const char *after = close ? pass_spaces(splitter, close + 1, end) : end;
    if (after == splitter->text.end && !splitter->ended) {
        if (span_length(splitter->text) < LONGEST_RECORD)
            return NULL;
        close = NULL;
    }
    bool ends_cell = close && (after == end || *after == dialect.line_end ||
                               (dialect.delimiter == RUNS_OF_SPACES
                                    ? after > close + 1
                                    : dialect.delimiter && *after == dialect.delimiter));
    if (!ends_cell) {
        record->has_stray_quote = true;
        record->has_open_quote |= !close || close > splitter->line_end;
        return open;
    }
    if (close < splitter->line_end)
        return close + 1;
    for (const char *at = splitter->line_end; at < close; at++)
        record->lines += *at == dialect.line_end;
    return enter_line(splitter, close) ? close + 1 : NULL;
}

/* The delimiter after the cell that `at` is in, or NULL if it is the last. */
static const char *find_delimiter(const struct record_splitter *splitter, const char *at) {
    const char *end = splitter->line_end;
    char delimiter = splitter->dialect.delimiter;
    if (delimiter != RUNS_OF_SPACES)
        return delimiter == NO_DELIMITER ? NULL : memchr(at, delimiter, (size_t)(end - at));
    while (at < end && !is_space(*at))
        at++;
    return pass_spaces(splitter, at, end) < end ? at : NULL;
}

bool record_split(struct record *record, struct dialect dialect, struct text_span text,
                  bool ended) {
    struct record_splitter splitter = {record, dialect, text, ended, NULL};
    *record = (struct record){
        .lines = 1, .base = text.start, .plain_quotes = dialect.plain_quotes, .room = record->room};
    if (text.start == text.end || !enter_line(&splitter, text.start))
        return false;
    for (const char *at = text.start;; at++) {
        ((uint32_t *)record->room.data)[record->count++] = (uint32_t)(at - text.start);
        if (record->count == dialect.most_cells)
            break;
        at = pass_spaces(&splitter, at, splitter.line_end);
        if (at < splitter.line_end && *at == '"' && !dialect.plain_quotes &&
            !(at = pass_quoted(&splitter, at)))
            return false;
        if (!(at = find_delimiter(&splitter, at)))
            break;
    }
    ((uint32_t *)record->room.data)[record->count] = (uint32_t)(splitter.line_end + 1 - text.start);
    record->text =
        (struct text_span){text.start, splitter.line_end + (splitter.line_end < text.end)};
    return true;
}

void record_free(struct record *record) {
    bytes_free(&record->room);
}
