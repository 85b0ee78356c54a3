#include "array_check.h"

#include <inttypes.h>

#include "operations.h"

static akd_status check_unread(const akd_array *array, const char *name, struct failure *failure) {
    for (int axis = array->rank; axis < AKD_MAX_RANK; axis++)
        if (array->shape[axis] | array->strides[axis])
            return fail(failure, AKD_BAD_ARGUMENT, "%s's %s[%d] is set, but its rank is %d", name,
                        array->shape[axis] ? "shape" : "strides", axis, array->rank);
    if (array->strided || !type_is_known(array->type))
        return AKD_OK;
    /* Strides that say what C order does are harmless. */
    int64_t packed = type_size(array->type);
    for (int axis = array->rank; axis-- > 0; packed *= array->shape[axis])
        if (array->strides[axis] && array->strides[axis] != packed && array->shape[axis] > 1)
            return fail(failure, AKD_BAD_ARGUMENT, "%s's strides[%d] is set, but `strided` is not",
                        name, axis);
    return AKD_OK;
}

akd_status array_check(const akd_array *array, const char *name, struct failure *failure) {
    if (array->rank < 0 || array->rank > AKD_MAX_RANK)
        return fail(failure, AKD_BAD_ARGUMENT, "%s's rank is %d, but must be from 0 to %d", name,
                    array->rank, AKD_MAX_RANK);
    int64_t product = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t extent = array->shape[axis];
        if (extent < 0)
            return fail(failure, AKD_BAD_ARGUMENT, "%s's shape[%d] is %" PRId64, name, axis,
                        extent);
        if (__builtin_mul_overflow(product, extent ? extent : 1, &product) ||
            product > JOB_MAX_ELEMENTS)
            return fail(failure, AKD_LIMIT,
                        "%s's shape[%d] is %" PRId64 ", which passes the limit of 2^40 elements",
                        name, axis, extent);
    }
    return check_unread(array, name, failure);
}
