#include "arrays.h"

#include "array_check.h"
#include "operations.h"
#include "simd/gather/strided_copy.h"

akd_array akd_vector(akd_type type, const void *data, int64_t length) {
    return (akd_array){.data = data, .type = type, .rank = 1, .shape = {length}};
}

akd_array akd_matrix(akd_type type, const void *data, int64_t rows, int64_t columns) {
    return (akd_array){.data = data, .type = type, .rank = 2, .shape = {rows, columns}};
}

akd_rows akd_axis(int axis) {
    return (akd_rows){.along_axis = true, .axis = axis};
}

akd_rows akd_ragged(const int64_t *offsets, int64_t count) {
    /* Rows with no offsets must be refused even if their count is 0, which would read as no rows at
     * all. */
    return (akd_rows){.offsets = offsets, .count = offsets || count ? count : -1};
}

/* Several axes, seen as one. */
struct merged {
    int64_t extent, stride; /* the stride is in bytes */
    bool even;              /* whether one stride walks them all */
};

static struct merged merge_axes(const akd_array *array, int first, int end) {
    struct merged merged = {1, 0, true};
    for (int axis = end - 1; axis >= first; axis--) {
        int64_t next;
        if (merged.extent == 1 && array->shape[axis] != 1)
            merged.stride = array->strides[axis];
        else if (array->shape[axis] != 1)
            merged.even &= !__builtin_mul_overflow(merged.stride, merged.extent, &next) &&
                           next == array->strides[axis];
        merged.extent *= array->shape[axis];
    }
    return merged;
}

static akd_status find_axes(const akd_array *array, const akd_rows *rows, int *first, int *end,
                            struct failure *failure) {
    *first = 0;
    *end = array->rank;
    if (!rows->along_axis && rows->axis != 0)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "rows.axis is %d, but `along_axis` is not set: use akd_axis(%d)", rows->axis,
                    rows->axis);
    if (!rows->along_axis)
        return AKD_OK;
    if (rows->offsets || rows->count)
        return fail(failure, AKD_BAD_ARGUMENT, "rows are given by an axis or by offsets, not both");
    if (rows->axis < -array->rank || rows->axis >= array->rank)
        return fail(failure, AKD_BAD_ARGUMENT, "axis is %d, but the input has %d dimension%s",
                    rows->axis, array->rank, array->rank == 1 ? "" : "s");
    *first = rows->axis < 0 ? rows->axis + array->rank : rows->axis;
    *end = *first + 1;
    return AKD_OK;
}

akd_status array_to_job(const akd_array *array, const akd_rows *rows, struct job *job,
                        bool *scattered, struct failure *failure) {
    int first, end;
    TRY(array_check(array, "the input", failure));
    TRY(find_axes(array, rows, &first, &end, failure));
    struct merged outer = merge_axes(array, 0, first), row = merge_axes(array, first, end),
                  inner = merge_axes(array, end, array->rank);
    job->input->type = array->type;
    job->input->data = (void *)array->data;
    job->input->outer = outer.extent;
    job->input->length = row.extent;
    job->input->inner = inner.extent;
    job_pack_strides(job);
    if (rows->offsets || rows->count) {
        job->flags |= JOB_RAGGED;
        job->ragged_rows = rows->count;
        job->offsets.data = (void *)rows->offsets;
    }

    *scattered = false;
    if (!type_is_known(array->type) || job_elements(job) == 0 || !array->data)
        return AKD_OK;
    int64_t size = type_size(array->type), addresses = (intptr_t)array->data;
    if (array->strided) {
        addresses |= outer.stride | row.stride | inner.stride;
        *scattered = !(outer.even && row.even && inner.even);
    }
    *scattered |= (addresses & (size - 1)) != 0;
    if (array->strided && !*scattered) {
        int shift = __builtin_ctzll((uint64_t)size);
        job->input->outer_stride = outer.stride >> shift;
        job->input->stride = row.stride >> shift;
        job->input->inner_stride = inner.stride >> shift;
    }
    return AKD_OK;
}

akd_array array_of_job(const struct job *job) {
    int64_t size = type_size(job->input->type);
    return (akd_array){.data = job->input->data,
                       .type = job->input->type,
                       .rank = 3,
                       .shape = {job->input->outer, job->input->length, job->input->inner},
                       .strided = true,
                       .strides = {job->input->outer_stride * size, job->input->stride * size,
                                   job->input->inner_stride * size}};
}

_Static_assert(AKD_MAX_RANK <= STRIDED_MAX_RANK, "any array can be copied");

void array_gather(const akd_array *array, void *copy, struct job *job) {
    struct copy_axis axes[AKD_MAX_RANK];
    int64_t size = type_size(array->type), bytes = size;
    for (int axis = array->rank; axis-- > 0; bytes *= array->shape[axis])
        axes[axis] = (struct copy_axis){array->shape[axis], bytes, array->strides[axis]};
    strided_copy(copy, array->data, axes, array->strided ? array->rank : 0,
                 array->strided ? size : bytes);
    job_pack_strides(job);
    job->input->data = copy;
    job->input->bytes = bytes;
    job->input->lead = 0;
}
