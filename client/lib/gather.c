/* A contiguous copy of a strided array. The last two axes are copied in tiles, so that a transpose
 * uses each cache line that it reads. */
#include <stdlib.h>
#include <string.h>

#include "arrays.h"
#include "simd/gather/gather.h"

enum {
    TILE = 32
};

struct plane {
    int64_t rows, columns;
    int64_t row_stride, column_stride; /* in bytes */
};

static bool is_transposed(struct plane plane) {
    return plane.rows > 1 && llabs(plane.row_stride) < llabs(plane.column_stride);
}

INLINE void copy_tiles(char *to, const char *from, struct plane plane, int64_t size) {
    for (int64_t top = 0; top < plane.rows; top += TILE) {
        int64_t bottom = top + TILE < plane.rows ? top + TILE : plane.rows;
        for (int64_t left = 0; left < plane.columns; left += TILE) {
            int64_t right = left + TILE < plane.columns ? left + TILE : plane.columns;
            for (int64_t row = top; row < bottom; row++)
                for (int64_t column = left; column < right; column++)
                    memcpy(to + (row * plane.columns + column) * size,
                           from + row * plane.row_stride + column * plane.column_stride,
                           (size_t)size);
        }
    }
}

static void copy_plane(char *to, const char *from, struct plane plane, int64_t size) {
    if (plane.column_stride == size && plane.columns >= TILE) {
        for (int64_t row = 0; row < plane.rows; row++)
            memcpy(to + row * plane.columns * size, from + row * plane.row_stride,
                   (size_t)(plane.columns * size));
    } else if (!is_transposed(plane) && plane.columns >= TILE) {
        gather_function *gather = gather_for(isa_best());
        for (int64_t row = 0; row < plane.rows; row++)
            gather(to + row * plane.columns * size, from + row * plane.row_stride,
                   plane.column_stride, plane.columns, size);
    } else if (size == 1) {
        copy_tiles(to, from, plane, 1);
    } else if (size == 2) {
        copy_tiles(to, from, plane, 2);
    } else if (size == 4) {
        copy_tiles(to, from, plane, 4);
    } else {
        copy_tiles(to, from, plane, 8);
    }
}

/* Returns the end of the copy. */
static char *copy_axes(char *to, const char *from, const akd_array *array, int axis) {
    int64_t size = type_size(array->type);
    if (axis + 2 < array->rank) {
        for (int64_t index = 0; index < array->shape[axis]; index++)
            to = copy_axes(to, from + index * array->strides[axis], array, axis + 1);
        return to;
    }
    struct plane plane = {array->shape[axis], array->shape[axis + 1], array->strides[axis],
                          array->strides[axis + 1]};
    copy_plane(to, from, plane, size);
    return to + plane.rows * plane.columns * size;
}

/* With no axis of one element, except to make up a rank of 2. */
static akd_array squeeze(const akd_array *array) {
    akd_array squeezed = {.type = array->type};
    int kept = 0;
    for (int axis = 0; axis < array->rank; axis++)
        kept += array->shape[axis] != 1;
    while (squeezed.rank + kept < 2)
        squeezed.shape[squeezed.rank++] = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] != 1) {
            squeezed.shape[squeezed.rank] = array->shape[axis];
            squeezed.strides[squeezed.rank++] = array->strides[axis];
        }
    }
    return squeezed;
}

void array_gather(const akd_array *array, void *copy, struct job *job) {
    int64_t bytes = job_elements(job) * type_size(job->input->type);
    if (array->strided) {
        akd_array squeezed = squeeze(array);
        copy_axes(copy, array->data, &squeezed, 0);
    } else {
        memcpy(copy, array->data, (size_t)bytes);
    }
    job_pack_strides(job);
    job->input->data = copy;
    job->input->bytes = bytes;
    job->input->lead = 0;
}
