/* A caller's column, checked and laid out for reading: a list of chunks, and for a dictionary, a
 * second column of its entries. What can differ from row to row is checked as it is read. */
#ifndef AKD_COLUMN_CHUNKS_H
#define AKD_COLUMN_CHUNKS_H

#include "column_call.h"
#include "formats.h"

/* It is not empty. */
struct arrow_chunk {
    int64_t start, end; /* its rows in the column */
    enum arrow_layout layout;
    akd_type index_type;     /* in a dictionary column */
    const uint8_t *validity; /* NULL if no row is null */
    int64_t first_bit;       /* of that, and of LAYOUT_BITS */
    const char *elements;    /* the first row's number, offset or view; or the bits */
    int64_t stride;
    const char *bytes; /* what offsets count in */
    int64_t byte_count;
    const void *const *buffers; /* what views point into */
    const char *buffer_sizes;   /* an int64_t for each */
    int64_t buffer_count;
    int64_t first_entry, entry_count; /* its dictionary's place among the column's entries */
};

struct arrow_column {
    struct column_call *call;
    char label[96];             /* what errors call it */
    struct arrow_format format; /* of the values, for a dictionary too */
    bool descending, nan_first;
    bool is_ordered; /* by its dictionary */
    bool may_have_nulls;
    int64_t length;
    int64_t probing_rows; /* its first ones, which need only be told from the rest; or 0 */

    /* One more chunk follows these, with one null. So row `length` can be read, as a null. */
    struct arrow_chunk *chunks;
    int64_t chunk_count;
    /* For each 2^cell_bits rows, the chunk of the first. */
    int64_t *cells;
    int cell_bits;

    /* NULL unless it is a dictionary. Each of its chunks is one distinct dictionary. */
    struct arrow_column *entries;
    /* For each of those: false for plain values, as `more` may give. */
    bool *entry_chunk_is_dictionary;
};

struct arrow_table {
    struct arrow_column *columns;
    int column_count;
    int64_t length;
};

/* `number` is for errors, if it has no name; -1 if it is alone. */
akd_status column_open(struct column_call *call, const akd_column *given, int number,
                       struct arrow_column *column);
akd_status table_open(struct column_call *call, akd_table given, struct arrow_table *table);

/* Makes a column of strings, with the label and options of `model`. */
struct byte_string;
akd_status column_of_strings(const struct arrow_column *model, const struct byte_string *strings,
                             int64_t count, struct arrow_column *column);

/* Whether the column is a contiguous, aligned vector with no nulls. If so, describes it. */
bool column_is_vector(const struct arrow_column *column, akd_array *vector);

INLINE const struct arrow_chunk *chunk_of(const struct arrow_column *column, int64_t row) {
    const int64_t *cell = &column->cells[row >> column->cell_bits];
    int64_t low = cell[0], high = cell[1];
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (row < column->chunks[middle].end)
            high = middle;
        else
            low = middle + 1;
    }
    return &column->chunks[low];
}

#endif
