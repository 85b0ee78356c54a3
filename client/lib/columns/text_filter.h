/* A threshold filter for a top-k of strings, which reads only 8 bytes of each. */
#ifndef AKD_TEXT_FILTER_H
#define AKD_TEXT_FILTER_H

#include "read.h"

/* Gives rows in their own order, among which are the column's first k and all that tie with those.
 * Where a filter would not pay, that is every row. */
akd_status filter_strings(const struct arrow_column *column, int64_t k, struct chosen_rows *kept);

#endif
