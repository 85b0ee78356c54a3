/* The order of a dictionary's entries. */
#ifndef AKD_COLUMN_ENTRIES_H
#define AKD_COLUMN_ENTRIES_H

#include "chunks.h"

/* Dense ranks from 0, in the column's direction. The null that follows the entries has one too. */
struct entry_ranks {
    int64_t *of_entry;
    int64_t count;
};

/* By their values. */
akd_status rank_entries(const struct arrow_column *entries, struct entry_ranks *ranks);

/* For an ordered dictionary: by their places in its longest dictionary. Every other must be a
 * subsequence of that. */
akd_status rank_categories(const struct arrow_column *column, struct entry_ranks *ranks);

/* The first of the longest, among the chunks of a dictionary column's entries. It may be empty. */
struct arrow_chunk longest_dictionary(const struct arrow_column *column);

#endif
