/* Detects, from the start of a text file, its delimiter, where its data begins and which column is
 * wanted. It says what it assumed, and dies where it would have to guess. */
#ifndef AKCTL_LAYOUT_H
#define AKCTL_LAYOUT_H

#include "files/source.h"
#include "record.h"

struct table_layout {
    struct dialect dialect;
    const char *newline; /* as the file writes it */
    size_t field;        /* from 0 */
    size_t preamble;     /* the bytes before the data: a BOM, the title, the header and units */
    int64_t first_line;  /* of the data, from 1 */
    /* The header's line, or 0, and its cells, without any empty ones at the end. */
    int64_t header_line;
    size_t header_cells;
    size_t header_start; /* in the preamble */
    /* Some cell of any column shows that a point, or a comma, comes before fractions. */
    bool has_decimal_point, has_decimal_comma;
};

/* Takes nothing from the source's window. */
struct table_layout layout_find(struct file_source *source, const struct options *options);
/* Counts the cells that have the name, in its own letter case if any has, and gives the first. */
int layout_count_named(const struct record *record, const char *name, size_t *field);

#endif
