/* libakd's columns and tables: strings, decimals, categories and nulls, through Arrow's C data
 * interface. docs/tables.md has the rules, and examples.
 *
 * These calls read their columns on `local`'s threads, and run their sorts and top-ks on `device`.
 * The timeout is for the whole call, and the profile adds up its parts. They block, and a stream
 * client refuses them. An output must not overlap a column. */
#ifndef AKD_COLUMNS_H
#define AKD_COLUMNS_H

#include "akd.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As https://arrow.apache.org/docs/format/CDataInterface.html asks every project to declare it. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#pragma GCC visibility push(default)

/* Arrow's arrays, or a plain vector. They are only borrowed: no `release` is read or called.
 *
 * Strings order by their bytes, an ordered dictionary by its own order, and any other by value. A
 * null, a NaN and a NaT are all equal, and go last in both directions, unless `nan_first` is set.
 */
typedef struct akd_column {
    const char *name; /* for errors; by default the schema's */
    const struct ArrowSchema *schema;
    const struct ArrowArray *chunks; /* side by side, in the rows' order */
    int64_t chunk_count;
    akd_array vector; /* read if there is no schema. It may be strided */
    /* More rows, or NULL: queries, say, whose keys must compare with the column's. They have the
     * same type, but may differ in layout, as a dictionary of strings and string views do. Their
     * three options are not read. */
    const struct akd_column *more;
    bool descending;
    bool nan_first;
    /* Its keys need only tell which rows equal one of `more`, as for akd_isin. They then have no
     * order, and all the other rows may share one. */
    bool for_membership;
} akd_column;

/* Columns of one length. The first is the most significant. */
typedef struct akd_table {
    const akd_column *columns;
    int column_count;
} akd_table;

/* One number for each row, such that they order, and are equal, as the rows do. So any operation of
 * akd.h can be run on them. They mean nothing beside another call's keys.
 *
 * A single rising column that is such a vector already is given back itself. Otherwise the keys are
 * unsigned, and as narrow as the columns' ranges allow. */
typedef struct akd_keys_args {
    AKD_CALL_FIELDS;
    akd_table table;
    /* For a single column: give a null the key NaN, for `skip_nan` and the like. If there is a
     * null, the keys are then floats or AKD_TIME, and `nan_first` is not read. */
    bool nulls_as_nan;
    void *room;      /* 8 bytes for each row, which cost only the pages that are used */
    akd_array *keys; /* gets a contiguous vector, in `room` or in the column's own memory */
    uint64_t
        *bound; /* may be NULL. Gets a number above every unsigned key, or 0 if none is known */
} akd_keys_args;

/* Stable. So a block from each of several sorted runs, given as chunks, is merged in order. */
typedef struct akd_argsort_table_args {
    AKD_CALL_FIELDS;
    akd_table table;
    akd_type index_type; /* as for akd_argsort */
    void *indices;       /* one for each row */
} akd_argsort_table_args;

/* The first k indices of akd_argsort_table, without sorting the other rows. For the largest, make
 * the columns `descending`. */
typedef struct akd_topk_table_args {
    AKD_CALL_FIELDS;
    akd_table table;
    int64_t k; /* at most the number of rows */
    akd_type index_type;
    void *indices;
} akd_topk_table_args;

/* Rows of an Arrow column, as one new array that has the column's schema and shares no memory with
 * it. AKD_OVERFLOW if that type's offsets or indices are too narrow for them. */
typedef struct akd_take_column_args {
    AKD_CALL_FIELDS;
    akd_column column;
    const int64_t *indices; /* -1 gives a null */
    int64_t count;
    struct ArrowArray *output; /* the caller calls its `release` */
} akd_take_column_args;

/* A column of numbers as a plain vector, for arithmetic. Dates, times and durations are AKD_TIME in
 * their own unit. Decimals are AKD_I64, counted in their last digit, or AKD_OVERFLOW. A dictionary
 * gives its values. A null becomes NaN or NaT, or else `fill`. */
typedef struct akd_values_args {
    AKD_CALL_FIELDS;
    akd_column column;
    /* By default the column's own. AKD_F64 rounds, and gives a decimal its true scale. AKD_TIME
     * holds integers and bools exactly, or is AKD_OVERFLOW. */
    akd_type type;
    const void *fill;  /* one element of the result's type; 0 by default */
    void *room;        /* 8 bytes for each row. If it is NULL, only the nulls are found */
    akd_array *values; /* gets a contiguous vector, in `room` or in the column's own memory */
    bool *nulls;       /* may be NULL. Gets whether each row is null. NaN is not */
    /* A null may keep any value, so that a column in one chunk need not be copied. */
    bool unfilled;
} akd_values_args;

akd_status akd_keys(akd_client *client, const akd_keys_args *args);
akd_status akd_argsort_table(akd_client *client, const akd_argsort_table_args *args);
akd_status akd_topk_table(akd_client *client, const akd_topk_table_args *args);
akd_status akd_take_column(akd_client *client, const akd_take_column_args *args);
akd_status akd_values(akd_client *client, const akd_values_args *args);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
