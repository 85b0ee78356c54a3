/* Cuts text into records, and a record into cells. A record is a line, or several where a quoted
 * cell holds line ends. */
#ifndef AKCTL_RECORD_H
#define AKCTL_RECORD_H

#include <csv.h>

#include "bytes.h"
#include "text/cell.h"

#define NO_DELIMITER '\0'
#define RUNS_OF_SPACES ' '

struct dialect {
    char delimiter;
    char line_end; /* '\n', or '\r' in a file that has no other */
};

/* The zero value is ready for use. It lasts until the next split, or until its text moves. */
struct record {
    struct text_span text; /* as it was written, with its line end */
    int64_t lines;
    size_t count;        /* cells */
    bool quoted;         /* some of them were */
    const char *problem; /* with its quotes. The cells are then its first line's, as they stand. */

    bool in_quotes;    /* the cells still have their quotes, which hold no quote or delimiter */
    const char *cells; /* one byte lies between each and the next */
    struct bytes ends; /* a uint32_t for each cell */
    struct bytes unquoted;
    struct csv_parser parser;
    bool has_parser;
};

/* Cell ends are 32-bit, and a stray quote must not swallow a file that is larger than memory. */
#define LONGEST_RECORD ((size_t)64 << 20)

/* Takes the first record of `text`. False if there is none, or if it may go on past the text's
 * end and the input has not `ended`. */
bool record_split(struct record *record, struct dialect dialect, struct text_span text, bool ended);
void record_free(struct record *record);

/* Trimmed. A cell past the last is empty. */
struct text_span record_cell(const struct record *record, size_t index);
/* The number of cells up to the last that is not empty. */
size_t record_filled(const struct record *record);
/* Nothing but spaces and delimiters. */
bool record_is_blank(const struct record *record);

#endif
