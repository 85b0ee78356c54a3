/* Cuts text into records, and a record into cells. A record is a line, or several where a quoted
 * cell holds line ends.
 *
 * A cell is quoted, as in RFC 4180, if it starts with a quote, and the next quote that is not
 * doubled ends it. Any other quote is an ordinary character. */
#ifndef AKCTL_RECORD_H
#define AKCTL_RECORD_H

#include <stdint.h>

#include "bytes.h"
#include "text/span.h"

#define NO_DELIMITER '\0'
#define RUNS_OF_SPACES ' '

struct dialect {
    char delimiter;
    char line_end;     /* '\n', or '\r' in a file that has no other */
    bool plain_quotes; /* no cell is quoted */
    bool single_lines; /* no quoted cell holds a line end */
    size_t
        most_cells; /* among runs of spaces, the last of so many has the rest of its line; or 0 */
};

/* The zero value is ready for use. It lasts until the next split, or until its text moves. */
struct record {
    struct text_span text; /* as it was written, with its line end */
    int64_t lines;
    size_t count; /* cells */
    /* Cell i starts at base + bounds[i], and ends one byte before the next starts. */
    const char *base;
    const uint32_t *bounds;
    bool plain_quotes;
    bool has_stray_quote; /* a cell starts with a quote, and is not quoted */
    bool has_open_quote;  /* and its line has no other to end it */
    struct bytes room;    /* for `bounds` */
};

/* Bounds are 32-bit, and a stray quote must not swallow a file that is larger than memory. */
#define LONGEST_RECORD ((size_t)64 << 20)

/* Takes the first record of `text`. False if there is none, or if it may go on past the text's
 * end and the input has not `ended`. */
bool record_split(struct record *record, struct dialect dialect, struct text_span text, bool ended);
void record_free(struct record *record);

/* With its spaces and quotes. A cell past the last is empty. */
static inline struct text_span record_raw_cell(const struct record *record, size_t index) {
    if (index >= record->count)
        return (struct text_span){record->base, record->base};
    return (struct text_span){record->base + record->bounds[index],
                              record->base + record->bounds[index + 1] - 1};
}

/* Takes the spaces and quotes from round a raw cell, and says whether it was quoted. The quotes
 * within it are then still doubled. */
bool record_unwrap(const struct record *record, struct text_span *cell);
struct text_span record_cell(const struct record *record, size_t index);
bool record_is_quoted(const struct record *record, size_t index);
/* The number of cells up to the last that is not empty. */
size_t record_filled(const struct record *record);
/* Nothing but spaces and delimiters. */
bool record_is_blank(const struct record *record);

#endif
