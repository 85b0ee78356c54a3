/* Finds the cells of many lines at once, 64 bytes at a time, as simdjson's first stage does
 * (Langdale and Lemire, 2019). It takes only lines that are whole records with no stray quote, and
 * there it agrees with record_split, which reads the rest. */
#ifndef AKCTL_INDEX_H
#define AKCTL_INDEX_H

#include "record.h"

enum {
    INDEX_BYTES = 16 << 10, /* the text and its index stay in the first cache */
    INDEX_ROOM = INDEX_BYTES + 64
};

/* Both lists start with 0, and count from the text's start. */
struct line_index {
    size_t line_count, cell_count;
    uint32_t lines[INDEX_ROOM]; /* where each line starts, and then where the last ends */
    uint32_t cells[INDEX_ROOM]; /* the same for cells, as a record's bounds */
};

/* Takes the whole lines in the first INDEX_BYTES of `text`, up to one that it cannot. 63 bytes past
 * the text must be readable. The delimiter is not RUNS_OF_SPACES. */
void index_lines(struct line_index *index, struct dialect dialect, struct text_span text);

#endif
