/* Tells a row that may hold a table's totals, by its label. */
#ifndef AKCTL_TOTALS_H
#define AKCTL_TOTALS_H

#include "record.h"

/* The label is the row's first cell that is not empty, or its last, as wc and du write it.
 * `is_last` says that the table has no more rows. */
bool find_total_label(const struct record *record, bool is_last, struct text_span *label);

#endif
