/* The last two axes are copied a line at a time or, for a transposition or short lines, in tiles,
 * so that each cache line is used whole while it is at hand. */
#include "simd/gather/strided_copy.h"

#include <stdlib.h>
#include <string.h>

#include "simd/gather/gather.h"

enum {
    TILE = 32,
    /* A loop over fewer items costs more than it copies, so the other axis goes inside. */
    SHORT_LINE = 8
};

INLINE void copy_tiles(char *to, const char *from, struct copy_axis rows, struct copy_axis columns,
                       i64 size) {
    for (i64 top = 0; top < rows.length; top += TILE) {
        i64 bottom = top + TILE < rows.length ? top + TILE : rows.length;
        for (i64 left = 0; left < columns.length; left += TILE) {
            i64 right = left + TILE < columns.length ? left + TILE : columns.length;
            for (i64 row = top; row < bottom; row++) {
#pragma GCC unroll 8
                for (i64 column = left; column < right; column++)
                    memcpy(to + row * rows.to_stride + column * columns.to_stride,
                           from + row * rows.from_stride + column * columns.from_stride,
                           (size_t)size);
            }
        }
    }
}

static void copy_plane(char *to, const char *from, struct copy_axis rows, struct copy_axis columns,
                       i64 size) {
    if (columns.length < SHORT_LINE && rows.length >= TILE)
        return copy_plane(to, from, columns, rows, size);
    bool is_long = columns.to_stride == size && columns.length >= TILE;
    bool is_transposed = rows.length > 1 && llabs(rows.from_stride) < llabs(columns.from_stride);
    bool is_word = size == 1 || size == 2 || size == 4 || size == 8;
    if (is_long && (columns.from_stride == size || (is_word && !is_transposed))) {
        gather_function *gather = gather_for(isa_best());
        for (i64 row = 0; row < rows.length; row++)
            gather(to + row * rows.to_stride, from + row * rows.from_stride, columns.from_stride,
                   columns.length, size);
    } else if (size == 1) {
        copy_tiles(to, from, rows, columns, 1);
    } else if (size == 2) {
        copy_tiles(to, from, rows, columns, 2);
    } else if (size == 4) {
        copy_tiles(to, from, rows, columns, 4);
    } else if (size == 8) {
        copy_tiles(to, from, rows, columns, 8);
    } else {
        copy_tiles(to, from, rows, columns, size);
    }
}

static void copy_axes(char *to, const char *from, const struct copy_axis *axes, int rank,
                      i64 size) {
    if (rank == 2)
        return copy_plane(to, from, axes[0], axes[1], size);
    for (i64 at = 0; at < axes->length; at++)
        copy_axes(to + at * axes->to_stride, from + at * axes->from_stride, axes + 1, rank - 1,
                  size);
}

void strided_copy(void *to, const void *from, const struct copy_axis *axes, int rank, i64 size) {
    /* Axes of one item are left out, but for those that make up a rank of 2. */
    struct copy_axis kept[2 + STRIDED_MAX_RANK] = {{.length = 1}, {.length = 1}};
    int count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (axes[axis].length != 1)
            kept[2 + count++] = axes[axis];
    rank = count > 2 ? count : 2;
    copy_axes(to, from, kept + 2 + count - rank, rank, size);
}
