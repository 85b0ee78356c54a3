/* A table's columns as libakd's keys: the order of its rows, and their groups. */
#ifndef AKCTL_KEYS_H
#define AKCTL_KEYS_H

#include <akd_columns.h>

#include "session.h"
#include "table/table.h"

/* The zero value is ready for use. What these give lasts until the next call of the same kind. */
struct table_keys {
    akd_column columns[MOST_CHOICES + 1];
    struct ArrowArray arrays[MOST_CHOICES];
    const void *buffers[MOST_CHOICES][3];
    struct bytes validity[MOST_CHOICES];
    struct bytes order, numbers, offsets, labels, first_rows;
};

/* For so many rows' numbers, counts or labels. */
static inline void *room_for(struct bytes *bytes, int64_t count) {
    return bytes_reserve(bytes, (size_t)count * sizeof(int64_t));
}

void keys_free(struct table_keys *keys);

/* The columns of --by are the table's last. */
static inline int key_count(const struct table *table) {
    return table->column_count - table->options->by.count;
}

static inline bool key_descends(const struct table *table, const struct text_column *column) {
    return column->choice.direction ? column->choice.direction == DIRECTION_FALLING
                                    : table->options->descending;
}

/* Dies unless there is one key, of numbers or dates, as output other than text needs. */
void keys_require_one_array(const struct table *table);

/* Describes so many of the table's columns, each in its direction. It is valid until they change.
 */
akd_table keys_describe(struct table_keys *keys, const struct table *table, int first, int count);
/* The first `count` of the rows that the table holds, in the stable order of those columns. */
int64_t *keys_order(struct table_keys *keys, struct akctl_session *session, akd_table columns,
                    int64_t rows, int64_t count);
/* A number for each row, which orders as the row does. */
akd_array keys_as_numbers(struct table_keys *keys, struct akctl_session *session, akd_table columns,
                          int64_t rows, bool nulls_as_nan);

/* Those rows of a column that is not text, in a buffer of the session's. */
struct array keys_take(struct akctl_session *session, const struct text_column *column,
                       const int64_t *rows, int64_t count);

/* The rows that agree in the columns of --by, in ascending order. With no --by, it is all zero. */
struct row_groups {
    int64_t count;
    const int64_t *offsets, *first_rows;
    const void *labels;
};

struct row_groups keys_group(struct table_keys *keys, struct akctl_session *session,
                             const struct table *table);

#endif
