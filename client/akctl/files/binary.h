/* Reads a .npy or raw array in C order and this machine's byte order, however it was saved. */
#ifndef AKCTL_BINARY_H
#define AKCTL_BINARY_H

#include "npy.h"
#include "source.h"

/* The length of a raw array in a pipe. */
#define UNKNOWN_LENGTH INT64_C(-1)

struct binary_reader {
    struct file_source *source;
    struct npy_header header;
    int64_t count; /* elements, or UNKNOWN_LENGTH */
    int64_t next;
    /* The file, where it is not read in order. */
    char *mapping;
    const char *elements;
    int64_t released_at;
};

void binary_open(struct binary_reader *binary, struct file_source *source,
                 const struct options *options);
void binary_close(struct binary_reader *binary);

/* Reads the next `count` elements, or fewer at the end. Dies if the file is cut short. */
int64_t binary_read(struct binary_reader *binary, void *destination, int64_t count);
/* Allows binary_seek. It must come before the first read. */
void binary_make_seekable(struct binary_reader *binary);
void binary_seek(struct binary_reader *binary, int64_t element);

/* An array as a job sees it. A flat one is a single row, whose length may be unknown. */
struct rows {
    int64_t outer, length, inner;
    int axis; /* -1 for a flat array */
};

/* `axis` may be negative, or NOT_GIVEN. Dies if the array has no such axis. */
struct rows rows_along(const struct shape *shape, int64_t axis);
akd_array rows_array(const struct rows *rows, akd_type type, const void *data);
/* The axis of rows_array that its rows lie along. */
#define ROWS_AXIS 1
/* The shape of a result that has `length` elements for each row, or one and NO_AXIS. */
struct shape rows_result_shape(const struct rows *rows, const struct shape *input, int64_t length);
#define NO_AXIS INT64_C(-1)

#endif
