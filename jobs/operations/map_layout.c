#include "operations/map_layout.h"

#include <inttypes.h>
#include <string.h>

#include "operations.h"

/* No address space is wider, and the bytes of all the axes of all the arrays cannot overflow. */
#define MAX_REACH_ELEMENTS (INT64_C(1) << 52)

static bool continues(const struct map_layout *layout, int outer, int inner) {
    for (int array = 0; array < layout->array_count; array++) {
        int64_t next;
        if (__builtin_mul_overflow(layout->strides[array][inner], layout->shape[inner], &next) ||
            next != layout->strides[array][outer])
            return false;
    }
    return true;
}

void map_layout_simplify(struct map_layout *layout) {
    int rank = 0;
    bool is_empty = false, is_contiguous = true;
    for (int axis = 0; axis < layout->rank; axis++) {
        int64_t extent = layout->shape[axis];
        is_empty |= extent == 0;
        if (extent == 1)
            continue;
        if (rank > 0 && continues(layout, rank - 1, axis))
            layout->shape[rank - 1] *= extent;
        else
            layout->shape[rank++] = extent;
        for (int array = 0; array < layout->array_count; array++)
            layout->strides[array][rank - 1] = layout->strides[array][axis];
    }
    for (int array = 0; rank == 1 && array < layout->array_count; array++)
        is_contiguous &= layout->strides[array][0] == 1;
    layout->rank = is_empty || (rank == 1 && is_contiguous) ? 0 : rank;
}

void map_layout_pick(const struct map_layout *layout, int array, struct map_layout *own) {
    own->rank = layout->rank;
    own->array_count = 1;
    memcpy(own->shape, layout->shape, sizeof own->shape);
    memcpy(own->strides[0], layout->strides[array], sizeof own->strides[0]);
    map_layout_simplify(own);
}

static akd_status measure_span(const struct map_layout *layout, int array, struct job *job,
                               struct failure *failure) {
    int64_t lowest = 0, highest = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        int64_t stride = layout->strides[array][axis], reach;
        if (__builtin_mul_overflow(layout->shape[axis] - 1, stride, &reach) ||
            reach > MAX_REACH_ELEMENTS || reach < -MAX_REACH_ELEMENTS)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "in array %d, a stride of %" PRId64 " over %" PRId64
                        " elements leaves all memory",
                        array, stride, layout->shape[axis]);
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    struct operand *operand = &job->input[array];
    operand->lead = -lowest * operand->item_bytes;
    operand->bytes = (highest - lowest + 1) * operand->item_bytes;
    return AKD_OK;
}

akd_status map_layout_measure(const struct map_layout *layout, struct job *job,
                              struct failure *failure) {
    if (layout->rank == 0)
        return AKD_OK;
    int64_t elements = 1;
    bool is_sound = true;
    for (int axis = 0; axis < layout->rank; axis++)
        is_sound &= layout->shape[axis] > 1 &&
                    !__builtin_mul_overflow(elements, layout->shape[axis], &elements);
    if (!is_sound || elements != job_elements(job))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the arrays' shape must have the job's %" PRId64
                    " elements, and more than one along each axis",
                    job_elements(job));
    for (int array = 0; array < layout->array_count; array++)
        TRY(measure_span(layout, array, job, failure));
    return AKD_OK;
}
