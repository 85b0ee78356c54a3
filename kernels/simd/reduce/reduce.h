/* The CPU's reduction kernels: one for each operator, element width and instruction set.
 *
 * A kernel reduces many rows at once, to a total for each. Rows lie either along memory (`rows`)
 * or side by side, as the columns of a matrix (`band`). A total is one or two lanes in the
 * kernel's own form, and becomes a result or a `struct partial`. */
#ifndef AKD_SIMD_REDUCE_H
#define AKD_SIMD_REDUCE_H

#include <stddef.h>

#include "common/partial.h"
#include "simd/isa.h"

enum {
    /* The most elements in one total. Integer lanes are exact up to this. */
    TOTAL_MAX_LENGTH = 1 << 21,
    /* A kernel may use this much past the last total in each array: one vector. */
    TOTALS_SLACK_BYTES = 64,
    TOTAL_MAX_LANE_BYTES = 8,
    WOVEN_STRANDS = 8,
    MOST_WOVEN_LINES = 4 * WOVEN_STRANDS,
};

/* Two arrays of the kernel's lanes. */
struct totals {
    char *first, *second;
};

/* Rows of adjacent elements. Row i is `length` of them from element i * step of `data` or, if
 * there are offsets, those from offsets[i] up to offsets[i + 1], with offsets[0] at `data`. */
struct row_batch {
    const char *data;
    const char *end; /* of the memory that may be read */
    const i64 *offsets;
    i64 step;
    size_t length, count;
};

/* `height` lines of `width` adjacent elements. Line i adds element first_position + i *
 * position_step to the total of every column. */
struct band {
    const char *data, *end;
    const char *next; /* the band that will follow, to prefetch */
    i64 stride_bytes;
    size_t height, width;
    size_t first_position, position_step;
    bool fresh; /* the totals start here */
};

struct reduce_kernel {
    size_t lane_bytes;
    void (*rows)(const struct reducer *reducer, const struct row_batch *rows, struct totals totals);
    /* Takes each column's elements strictly in turn. The height is not 0. */
    void (*band)(const struct reducer *reducer, const struct band *band, struct totals totals);
    /* For the float operators alone. Line i goes to strand i % WOVEN_STRANDS, and the strands fold
     * by halves to fresh totals: some of a leaf's lanes at once. */
    void (*weave)(const struct reducer *reducer, const struct band *band, struct totals totals);
    /* Combines each of `right` into its `left`, after adding `shift` to its position. Both may
     * lie in the same arrays. */
    void (*merge)(const struct reducer *reducer, struct totals left, struct totals right,
                  size_t count, size_t shift);
    /* What partial_finish() gives, for no `initial` and the usual type of result. False if there
     * may be a fault, which leaves it to partial_finish(). It does not read the rows' elements. */
    bool (*results)(const struct reducer *reducer, struct totals totals,
                    const struct row_batch *rows, void *results);
    struct partial (*partial)(const struct reducer *reducer, struct totals totals, size_t index,
                              size_t length);
};

const struct reduce_kernel *reduce_kernel_for(const struct reducer *reducer, enum isa isa);

/* The partial of one row of adjacent elements. `totals` has room for one. */
INLINE struct partial partial_of_elements(const struct reduce_kernel *kernel,
                                          const struct reducer *reducer, const void *elements,
                                          i64 length, struct totals totals) {
    const struct row_batch row = {elements,
                                  (const char *)elements + length * (reducer->input.bits / 8),
                                  .length = (size_t)length, .count = 1};
    kernel->rows(reducer, &row, totals);
    return kernel->partial(reducer, totals, 0, row.length);
}

/* Combines the partials of a row's chunks in a tree of adjacent pairs, and overwrites them. There
 * is at least one, and their positions all count from the same element. */
INLINE struct partial partial_of_chunks(const struct reducer *reducer, struct partial *chunks,
                                        i64 count) {
    for (i64 width = 1; width < count; width *= 2)
        for (i64 left = 0; left + width < count; left += 2 * width)
            chunks[left] = partial_combine(*reducer, chunks[left], chunks[left + width]);
    return chunks[0];
}

/* An address to prefetch, which need not be inside any object. */
INLINE const char *address_after(const void *from, i64 bytes) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its array */
    return (const char *)((uintptr_t)from + (uintptr_t)bytes);
}

/* In elements from `data`. */
INLINE i64 batch_row_start(const struct row_batch *rows, size_t row) {
    return rows->offsets ? rows->offsets[row] - rows->offsets[0] : (i64)row * rows->step;
}

INLINE size_t batch_row_length(const struct row_batch *rows, size_t row) {
    return rows->offsets ? (size_t)(rows->offsets[row + 1] - rows->offsets[row]) : rows->length;
}

#endif
