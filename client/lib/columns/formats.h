/* What an ArrowSchema says of a column's elements. */
#ifndef AKD_COLUMN_FORMATS_H
#define AKD_COLUMN_FORMATS_H

#include "akd_columns.h"
#include "failure.h"

enum arrow_layout {
    LAYOUT_NULLS,
    LAYOUT_BITS,
    LAYOUT_FIXED, /* numbers, decimals and fixed-size binary */
    LAYOUT_OFFSETS,
    LAYOUT_LARGE_OFFSETS,
    LAYOUT_VIEWS,
    /* The last two are akd's own. */
    LAYOUT_LISTED,  /* an array of struct byte_string */
    LAYOUT_COUNTING /* in a dictionary column, plain values: each row is an entry of its own */
};

enum arrow_meaning {
    MEANS_NUMBER,
    MEANS_TIME,
    MEANS_DECIMAL,
    MEANS_TEXT /* or any bytes */
};

struct arrow_format {
    const char *text; /* the schema's, or the name of a plain vector's type */
    enum arrow_layout layout;
    enum arrow_meaning meaning;
    akd_type type; /* of a number; AKD_I64 for each part of a wider decimal */
    int64_t size;  /* bytes in one element, with a bit as a byte */
    int scale;     /* a decimal's digits after the point */
};

/* Whether it is a decimal of several *limbs* of 64 bits. */
static inline bool format_is_wide(const struct arrow_format *format) {
    return format->meaning == MEANS_DECIMAL && format->size > 8;
}

/* For a dictionary's schema, this is its indices' format. `label` is what errors call the column.
 */
akd_status format_read(const struct ArrowSchema *schema, const char *label,
                       struct arrow_format *format, struct failure *failure);

/* Whether elements of both can be in one column. */
bool formats_agree(const struct arrow_format *one, const struct arrow_format *other);

#endif
