/* How a text file is laid out, which its start shows. layout_find works that out in this order:
 *
 *   dialect.c  what parts the cells, and whether quotes enclose them
 *   header.c   the title, the header, any units, and so where the data and each wanted column are
 *   totals.c   whether a label such as Total is ordinary data
 *
 * Each says what it assumed, and dies where two readings remain. form.c later settles each column's
 * form, since the cell that shows it may be anywhere. */
#ifndef AKCTL_LAYOUT_H
#define AKCTL_LAYOUT_H

#include "files/source.h"
#include "record.h"

struct table_layout {
    struct dialect dialect;
    const char *newline; /* as the file writes it */
    size_t preamble;     /* the bytes before the data: a BOM, the title, the header and units */
    int64_t first_line;  /* of the data, from 1 */
    int64_t header_line; /* or 0 */

    size_t width;        /* the cells in a whole row */
    int64_t width_line;  /* a line that has so many */
    size_t matrix_width; /* without any that a delimiter at each line's end makes */
    bool is_ragged;      /* as for awk, a row may have any number of cells */
    /* Each with its field. Those of --by come last, and an optional one that is absent is left out.
     */
    struct choice_list wanted;
    /* Where the header has each one's name, in the preamble. */
    struct {
        size_t start, end;
    } names[MOST_CHOICES];
    size_t last_field; /* the highest of those fields */

    bool has_values; /* the rows are not all words */
    /* Some cell of any column shows that a point, or a comma, comes before fractions. */
    bool has_decimal_point, has_decimal_comma;
    unsigned plain_labels; /* the places, as totals.h has them, where Total is an ordinary word */
    bool trusts_quotes;    /* to join lines, whatever those look like */
    enum doubtful_row comments, totals;
};

/* Takes nothing from the source's window. */
void layout_find(struct table_layout *layout, struct file_source *source);

#endif
