/* The checks of a caller's akd_array and akd_rows that libakd and libakd_mpi share. */
#ifndef AKD_ARRAY_CHECK_H
#define AKD_ARRAY_CHECK_H

#include "akd.h"
#include "failure.h"

/* Checks the rank and the shape, and that no length or stride is set which would not be read.
 * `name` is what messages call the array. */
akd_status array_check(const akd_array *array, const char *name, struct failure *failure);

static inline bool rows_are_set(const akd_rows *rows) {
    return rows->along_axis || rows->axis || rows->offsets || rows->count;
}

#endif
