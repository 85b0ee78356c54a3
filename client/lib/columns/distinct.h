/* Dictionary encoding, for strings that have few distinct values: only those then need sorting. */
#ifndef AKD_COLUMN_DISTINCT_H
#define AKD_COLUMN_DISTINCT_H

#include "read.h"

struct encoded_strings {
    struct arrow_column entries; /* a value may be there more than once */
    uint16_t *entry_of_row;      /* NULL if there were too many values */
};

/* Only those rows of `entry_of_row` are written. */
akd_status encode_strings(const struct arrow_column *column, struct chosen_rows rows,
                          struct encoded_strings *encoded);

#endif
