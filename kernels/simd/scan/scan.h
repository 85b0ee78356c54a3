/* The CPU's inclusive scans, in the order of common/scan.h. Strides count elements. */
#ifndef AKD_SIMD_SCAN_H
#define AKD_SIMD_SCAN_H

#include "common/scan.h"
#include "simd/isa.h"

enum {
    SCAN_COLUMNS = 256
};

/* A stretch of one row, or of up to SCAN_COLUMNS rows that lie side by side. */
struct scan_part {
    const void *input;
    void *output; /* NULL if only a total is wanted */
    double *kept; /* NULL, or where a float sum of one tile then leaves its work for `settle` */
    i64 length, stride, output_stride;
    i64 columns, column_stride, output_column_stride;
    bool streams; /* the output is too large for the caches */
};

/* How far some rows have got. Only the kernel knows which of the two it uses. */
union scan_columns {
    struct partial totals[SCAN_COLUMNS];
    struct {
        double tiles[SCAN_COLUMNS], segments[SCAN_COLUMNS], runs[SCAN_COLUMNS],
            prefix[SCAN_COLUMNS];
        u64 integers[SCAN_COLUMNS];
    };
};

/* Each gives false if an output did not fit. */
struct scan_kernel {
    /* From the start of a tile, with the total before it in `tiles`, which it brings up to date. */
    bool (*along)(const struct reducer *reducer, const struct scan_part *part,
                  struct partial *tiles);
    /* Writes that tile's outputs, given the total before it. */
    void (*settle)(const struct reducer *reducer, const struct scan_part *part, double tiles);
    /* From that position of each row. The state is set up at position 0. */
    bool (*across)(const struct reducer *reducer, const struct scan_part *part, i64 position,
                   union scan_columns *state);
    /* Must end a step that has streamed. */
    void (*end_stream)(void);
};

extern const struct scan_kernel SIMD_NAMES(scan_64);

#endif
