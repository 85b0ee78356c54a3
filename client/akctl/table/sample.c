#include "sample.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <wchar.h>

#include "report.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define SAMPLE_BYTES ((size_t)32 << 10)

enum {
    LEAST_SAMPLE_LINES = 16 /* more bytes are read if the lines are so long */
};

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

struct table_sample sample_take(struct file_source *source, struct record *record,
                                const char **newline) {
    const struct options *options = source->options;
    struct text_span text;
    const char *start = NULL;
    char line_end;
    for (size_t bytes = SAMPLE_BYTES; bytes <= LONGEST_RECORD; bytes *= 2) {
        source_fill(source, bytes);
        text = (struct text_span){source->window.data, source->window.data + source->window.length};
        if (source_starts_with(source, BYTE_ORDER_MARK))
            text.start += strlen(BYTE_ORDER_MARK);
        *newline = find_newline(text);
        line_end = (*newline)[strlen(*newline) - 1];
        start = after_lines(text, line_end, options->skip);
        if (source->ended ||
            after_lines((struct text_span){start, text.end}, line_end, LEAST_SAMPLE_LINES))
            break;
    }
    if (!start)
        die("%s has fewer than the %" PRId64 " lines of --skip", source->name, options->skip);
    return (struct table_sample){
        .source = source,
        .options = options,
        .record = record,
        .dialect = {.line_end = line_end, .plain_quotes = options->quotes == QUOTES_PLAIN},
        .rest = {start, text.end},
        .ended = source->ended,
        .next_line = options->skip + 1,
        .left = SAMPLE_RECORDS};
}

/* A stray quote must not hide the rest of the sample. */
static bool split_next(struct table_sample *sample) {
    struct dialect by_lines = sample->dialect;
    by_lines.single_lines = true;
    return record_split(sample->record, sample->dialect, sample->rest, sample->ended) ||
           (span_length(sample->rest) > SAMPLE_BYTES / 2 &&
            record_split(sample->record, by_lines, sample->rest, sample->ended));
}

bool sample_step(struct table_sample *sample) {
    while (sample->left > 0 && split_next(sample)) {
        sample->rest.start = sample->record->text.end;
        sample->line = sample->next_line;
        sample->next_line += sample->record->lines;
        if (!record_is_blank(sample->record)) {
            /* Any number of comments may come first. */
            sample->left -= record_hash(sample->record) != HASH_ALONE ||
                            sample->options->comments == DOUBTFUL_KEEP;
            return true;
        }
    }
    return false;
}

bool sample_step_to_row(struct table_sample *sample) {
    enum doubtful_row comments = sample->options->comments;
    while (sample_step(sample))
        if (comments == DOUBTFUL_KEEP ||
            record_hash(sample->record) < (comments == DOUBTFUL_SKIP ? HASH_IN_WORD : HASH_ALONE))
            return true;
    return false;
}

static bool has_name(const struct record *record, const struct column_choice *choice,
                     size_t cells) {
    size_t index;
    return record->count >= cells &&
           (record_count_named(record, choice_name(choice), false, &index) ||
            record_count_named(record, span_of(choice->word), true, &index));
}

bool sample_step_to_name(struct table_sample *sample, const struct column_choice *choice,
                         size_t cells) {
    struct table_sample before = *sample, found = {0};
    for (struct table_sample ahead = before; sample_step(&ahead); before = ahead) {
        bool is_comment = record_hash(ahead.record);
        if (has_name(ahead.record, choice, cells))
            found = before;
        if (found.record && !is_comment)
            break;
    }
    if (!found.record)
        return false;
    *sample = found;
    return sample_step(sample);
}

struct text_cell sample_cell(const struct table_sample *sample, size_t index) {
    struct text_cell cell;
    cell_parse(record_cell(sample->record, index),
               &(struct cell_form){.missing = sample->options->missing}, &cell);
    return cell;
}

struct sample_shape sample_measure(struct table_sample sample) {
    size_t widths[SAMPLE_RECORDS];
    struct sample_shape shape = {.width = 1};
    while (sample_step_to_row(&sample))
        widths[shape.rows++] = sample.record->count;
    for (int at = shape.rows - 1; at >= 0; at--) {
        int same = 0;
        for (int other = 0; other <= at && widths[at] != shape.width; other++)
            same += widths[other] == widths[at];
        shape.split_rows += widths[at] > 1;
        shape.widest = widths[at] > shape.widest ? widths[at] : shape.widest;
        if (widths[at] > 1 && same > shape.usual_rows) {
            shape.width = widths[at];
            shape.usual_rows = same;
        }
    }
    shape.ends_as_usual = shape.usual_rows && widths[shape.rows - 1] == shape.width;
    return shape;
}

/* ---- For any record ---- */

bool record_has_value(const struct record *record, const char *missing) {
    for (size_t index = 0; index < record->count; index++) {
        struct text_cell cell;
        cell_parse(record_cell(record, index), &(struct cell_form){.missing = missing}, &cell);
        if (cell_is_value(&cell))
            return true;
    }
    return false;
}

enum hash_use record_hash(const struct record *record) {
    struct text_span first = span_trim(record_raw_cell(record, 0));
    if (first.start == first.end || *first.start != '#')
        return HASH_NONE;
    const char *next = first.start + 1;
    /* #,name is the header of numbered rows. */
    bool is_alone = next < record->text.end && (next < first.end || *next == ' ')
                        ? *next == '#' || isblank((unsigned char)*next)
                        : record_filled(record) == 1;
    return is_alone ? HASH_ALONE : HASH_IN_WORD;
}

static bool differ_in_case_alone(struct text_span text, struct text_span name) {
    static locale_t unicode;
    bool is_ascii = true;
    for (const char *at = name.start; at < name.end; at++)
        is_ascii &= isascii(*at);
    if (!is_ascii && !unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (is_ascii || !unicode)
        return span_length(text) == span_length(name) &&
               strncasecmp(text.start, name.start, span_length(name)) == 0;
    wchar_t left[256] = {0}, right[256] = {0};
    size_t room = COUNT_OF(left);
    locale_t old = uselocale(unicode);
    bool same = mbsnrtowcs(left, &text.start, span_length(text), room, &(mbstate_t){0}) < room &&
                mbsnrtowcs(right, &name.start, span_length(name), room, &(mbstate_t){0}) < room &&
                wcscasecmp(left, right) == 0;
    uselocale(old);
    return same;
}

int record_count_named(const struct record *record, struct text_span name, bool exactly,
                       size_t *index) {
    int count = 0;
    for (int exact = 1; exact >= exactly && count == 0; exact--)
        for (size_t at = record->count; at-- > 0;) {
            struct text_span cell = record_cell(record, at);
            /* A header may be written as a comment. */
            if (at == 0 && span_length(cell) > 1 && *cell.start == '#' && *name.start != '#')
                cell = span_trim((struct text_span){cell.start + 1, cell.end});
            if (exact ? spans_agree(cell, name) : differ_in_case_alone(cell, name)) {
                *index = at;
                count++;
            }
        }
    return count;
}

const struct column_choice *first_named(const struct choice_list *list) {
    for (int at = 0; at < list->count; at++)
        if (list->items[at].name_length && !list->items[at].is_optional)
            return &list->items[at];
    return NULL;
}
