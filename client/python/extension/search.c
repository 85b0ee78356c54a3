/* Searchsorted, the takes and runs. */
#include "call.h"

JOB_FUNCTION(searchsorted, 3)
JOB_FUNCTION(take, 1)
JOB_FUNCTION(take_along, 1)
JOB_FUNCTION(runs, 3)

/* Puts the other array's shape in place of the input's row. */
static bool shape_around(struct python_call *call, PyArrayObject *other) {
    PyArrayObject *input = call->input.array;
    int axis = call->input.axis, rank = axis < 0 ? 0 : PyArray_NDIM(input);
    if (rank + PyArray_NDIM(other) > NPY_MAXDIMS + 1)
        return raise_error("BAD_ARGUMENT", "the result would have too many dimensions");
    struct result_shape *shape = &call->shape;
    shape->rank = 0;
    for (int at = 0; at < axis; at++)
        shape->extents[shape->rank++] = PyArray_DIM(input, at);
    for (int at = 0; at < PyArray_NDIM(other); at++)
        shape->extents[shape->rank++] = PyArray_DIM(other, at);
    for (int at = axis + 1; at < rank; at++)
        shape->extents[shape->rank++] = PyArray_DIM(input, at);
    return true;
}

static PyObject *core_searchsorted(struct python_call *call, PyObject *const *arguments,
                                   akd_searchsorted_args args) {
    enum {
        QUERIES = OWN,
        RIGHT,
        INDEX_DTYPE
    };
    return call_end(call, call_begin(call, KEEP_LAYOUT, &args) &&
                              read_packed(call, arguments[QUERIES], "v", &args.query_type,
                                          &args.queries, &args.query_count) &&
                              read_flag(arguments[RIGHT], "side", &args.right) &&
                              shape_around(call, (PyArrayObject *)arguments[QUERIES]) &&
                              add_indices(call, arguments[OUT], arguments[INDEX_DTYPE],
                                          &args.index_type, &args.indices) &&
                              call_run(call, run_searchsorted, &args));
}

/* Elements are taken in whatever byte order they have, so only those taken need swapping. */
static bool unswap_taken(const struct python_call *call) {
    if (PyArray_ISNOTSWAPPED(call->input.array))
        return true;
    PyObject *same = PyArray_Byteswap(call->outputs[0], true);
    Py_XDECREF(same);
    return same != NULL;
}

static PyObject *core_take(struct python_call *call, PyObject *const *arguments,
                           akd_take_args args) {
    return call_end(call, call_begin(call, KEEP_BYTES, &args) &&
                              read_packed(call, arguments[OWN], "indices", &args.index_type,
                                          &args.indices, &args.count) &&
                              shape_around(call, (PyArrayObject *)arguments[OWN]) &&
                              add_like_input(call, arguments[OUT], &args.output) &&
                              call_run(call, run_take, &args) && unswap_taken(call));
}

static PyObject *core_take_along(struct python_call *call, PyObject *const *arguments,
                                 akd_take_along_args args) {
    if (!call_begin(call, KEEP_BYTES, &args) ||
        !read_packed(call, arguments[OWN], "indices", &args.index_type, &args.indices, &args.count))
        return call_end(call, false);
    PyArrayObject *indices = (PyArrayObject *)arguments[OWN];
    if (call->input.axis >= 0 && call->input.axis < PyArray_NDIM(indices))
        args.count = PyArray_DIM(indices, call->input.axis);
    output_shape(&call->input, args.count, &call->shape);
    if (call->shape.rank != PyArray_NDIM(indices) ||
        !PyArray_CompareLists(PyArray_DIMS(indices), call->shape.extents, call->shape.rank))
        return call_end(call, raise_error("BAD_ARGUMENT", "indices must have the result's shape"));
    return call_end(call, add_like_input(call, arguments[OUT], &args.output) &&
                              call_run(call, run_take_along, &args) && unswap_taken(call));
}

/* Gives the keys and the offsets, and writes the count of runs into an array of one, if any. With a
 * capacity of None, they are new arrays that the runs just fill. */
static PyObject *core_runs(struct python_call *call, PyObject *const *arguments,
                           akd_runs_args args) {
    enum {
        OFFSETS_OUT = OWN,
        CAPACITY,
        COUNT
    };
    if (!call_begin(call, KEEP_LAYOUT, &args))
        return call_end(call, false);
    args.unpadded = arguments[CAPACITY] == Py_None;
    args.capacity =
        args.unpadded ? PyArray_SIZE(call->input.array) : PyLong_AsSsize_t(arguments[CAPACITY]);
    args.count =
        arguments[COUNT] == Py_None ? NULL : PyArray_DATA((PyArrayObject *)arguments[COUNT]);
    call->shape = (struct result_shape){1, {args.capacity}};
    bool ready = !PyErr_Occurred() && add_like_input(call, arguments[OUT], &args.keys);
    call->shape.extents[0]++;
    return call_end(call,
                    ready &&
                        add_indices(call, arguments[OFFSETS_OUT], Py_None, &(akd_type){0},
                                    (void **)&args.offsets) &&
                        call_run(call, run_runs, &args) &&
                        (!args.unpadded || (shrink_vector(call->outputs[0], *args.count) &&
                                            shrink_vector(call->outputs[1], *args.count + 1))));
}

PyMethodDef search_functions[] = {
    FAST(searchsorted), FAST(take), FAST(take_along), FAST(runs), {0}};
