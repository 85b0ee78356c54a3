/* Settles a column's form once for the whole column: whether it is words, which mark comes before
 * fractions, and the order within its dates. Where the cell at hand leaves that open, these read
 * ahead to one that shows it. If there is none, they die and name the option that decides. */
#ifndef AKCTL_FORM_H
#define AKCTL_FORM_H

#include "column.h"

/* Where to read ahead from. Doing so may move the source's window, but takes nothing from it. */
struct form_place {
    struct file_source *source;
    const struct table_layout *layout;
    size_t offset; /* of a record, in the window */
    int64_t line;
};

/* Before any cell is read. */
void form_settle_words(struct text_column *column, struct form_place place);
/* For TRAIT_OPEN_MARK and TRAIT_OPEN_ORDER, which the record at `place` has in cell `field`. */
void form_settle_mark(struct text_column *column, size_t field, struct form_place place);
void form_settle_order(struct text_column *column, size_t field, struct form_place place);

#endif
