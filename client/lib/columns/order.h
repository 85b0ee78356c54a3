/* Sorts rows by their words, most significant first, and stably. Only rows that tie go on. */
#ifndef AKD_COLUMN_ORDER_H
#define AKD_COLUMN_ORDER_H

#include "words.h"

struct sorted_rows {
    int64_t *rows;
    uint8_t *starts; /* for each place, 1 if its row differs from the one before, or else 0 */
    int64_t count;
    int64_t *first_ranks; /* of each step, from count_distinct */
};

/* `room` is for the sorted rows, or NULL for workspace. */
akd_status sort_rows(struct column_call *call, const struct row_words *words,
                     struct chosen_rows rows, int64_t *room, struct sorted_rows *sorted);

/* The second follows the first. It gives each row its dense rank from 0, in an unsigned type. */
akd_status count_distinct(struct column_call *call, struct sorted_rows *sorted, int64_t *count);
akd_status write_ranks(struct column_call *call, const struct sorted_rows *sorted, akd_type type,
                       void *ranks);

/* A batch's text words, if they are all to be compared with one row. */
void text_words_compute(const struct arrow_column *column, struct chosen_rows batch,
                        int64_t pivot_row, int64_t depth, uint64_t *keys);

#endif
