/* Lexsort. Python gives a tuple of keys, the first of them as the input, and one direction or a
 * tuple of them.
 *
 * libakd's takes only flat keys, so rows along one of several axes become ragged rows: that axis
 * is made the last, and each row's start is then taken from its indices. `out` is None for those.
 */
#include "call.h"

JOB_FUNCTION(lexsort, 4)

enum {
    KEYS = OWN,
    DESCENDING,
    NAN_FIRST,
    INDEX_DTYPE
};

static bool check_shapes(PyObject *keys, PyArrayObject *first) {
    for (Py_ssize_t at = 1; at < PyTuple_Size(keys); at++) {
        PyArrayObject *key = (PyArrayObject *)PyTuple_GetItem(keys, at);
        if (PyArray_SAMESHAPE(key, first))
            continue;
        PyObject *shapes =
            Py_BuildValue("NN", PyArray_IntTupleFromIntp(PyArray_NDIM(first), PyArray_DIMS(first)),
                          PyArray_IntTupleFromIntp(PyArray_NDIM(key), PyArray_DIMS(key)));
        if (shapes)
            raise_error("BAD_ARGUMENT", "lexsort needs keys of one shape, but has %R", shapes);
        Py_XDECREF(shapes);
        return false;
    }
    return true;
}

/* A new reference to a view that has `axis` and the last exchanged. For -1, the array itself. */
static PyObject *swapped(PyObject *array, int axis) {
    if (axis < 0 || axis == PyArray_NDIM((PyArrayObject *)array) - 1)
        return Py_NewRef(array);
    return PyArray_SwapAxes((PyArrayObject *)array, axis, -1);
}

static bool read_key(struct python_call *call, int axis, Py_ssize_t number, akd_type *type,
                     const void **data, bool *descending) {
    PyObject *directions = call->arguments[DESCENDING];
    PyObject *key = swapped(PyTuple_GetItem(call->arguments[KEYS], number), axis);
    bool is_read = key && read_packed(call, key, "a key", type, data, &(int64_t){0});
    Py_XDECREF(key);
    return is_read &&
           read_flag(PyTuple_Check(directions) ? PyTuple_GetItem(directions, number) : directions,
                     "descending", descending);
}

/* Each job after the first continues from the order so far. */
static bool run_jobs(struct python_call *call, int axis, akd_lexsort_args *args) {
    Py_ssize_t count = PyTuple_Size(call->arguments[KEYS]), next = 1;
    void *indices = args->indices, *order = NULL;
    args->input = akd_vector(0, NULL, PyArray_SIZE(call->input.array));
    bool succeeded =
        read_key(call, axis, 0, &args->input.type, &args->input.data, &args->reverse_input);
    if (succeeded && count > 1 + AKD_LEXSORT_KEYS && !call->gpu &&
        !(order = PyMem_Malloc((size_t)args->input.shape[0] * sizeof(int64_t))))
        succeeded = raise_error("NO_MEMORY", "there is no memory for the order so far");
    do {
        for (int at = 0; succeeded && at < AKD_LEXSORT_KEYS && next < count; at++)
            succeeded = read_key(call, axis, next++, &args->keys[at].type, &args->keys[at].data,
                                 &args->reverse_keys[at]);
        args->indices = next < count && order ? order : indices;
        succeeded = succeeded && call_run(call, run_lexsort, args);
        call_release_inputs(call);
        args->input = akd_vector(args->index_type, args->indices, args->input.shape[0]);
        args->input_is_order = true;
        memset(args->keys, 0, sizeof args->keys);
        memset(args->reverse_keys, 0, sizeof args->reverse_keys);
    } while (succeeded && next < count);
    PyMem_Free(order);
    return succeeded;
}

static void count_from_each_row(const akd_lexsort_args *args) {
    const int64_t *offsets = args->rows.offsets;
    bool is_wide = akd_type_size(args->index_type) == sizeof(uint64_t);
    for (int64_t row = 1; row < args->rows.count; row++) {
        int64_t start = offsets[row], end = offsets[row + 1];
        for (int64_t at = start; is_wide && at < end; at++)
            ((uint64_t *)args->indices)[at] -= (uint64_t)start;
        for (int64_t at = start; !is_wide && at < end; at++)
            ((uint32_t *)args->indices)[at] -= (uint32_t)start;
    }
}

static akd_status run_remainder(akd_client *client, const void *args) {
    return akd_map(client, args);
}

static bool count_from_each_row_on_gpu(const struct python_call *call, const akd_lexsort_args *args,
                                       int64_t length) {
    int64_t count = PyArray_SIZE(call->input.array);
    akd_variable variables[] = {{"x", args->index_type, args->indices, count, AKD_ARRAY},
                                {"n", AKD_I64, &length, 0, AKD_SCALAR}};
    akd_map_args map = {.size = sizeof map,
                        .expression = {"i64(x) % n", count, variables, 2},
                        .result_type = args->index_type,
                        .output = args->indices};
    return call_run(call, run_remainder, &map);
}

static bool run_along_last_axis(struct python_call *call, int axis, akd_lexsort_args *args) {
    npy_intp length = call->shape.extents[call->shape.rank - 1];
    npy_intp rows = length ? PyArray_SIZE(call->input.array) / length : 0;
    int64_t *offsets = PyMem_Malloc((size_t)(rows + 1) * sizeof *offsets);
    if (!offsets)
        return raise_error("NO_MEMORY", "there is no memory for the offsets of %zd rows", rows);
    for (npy_intp row = 0; row <= rows; row++)
        offsets[row] = row * length;
    args->rows = akd_ragged(offsets, rows);
    bool succeeded = run_jobs(call, axis, args);
    if (succeeded && call->gpu)
        succeeded = count_from_each_row_on_gpu(call, args, length);
    else if (succeeded)
        count_from_each_row(args);
    PyMem_Free(offsets);
    return succeeded;
}

static PyObject *core_lexsort(struct python_call *call, PyObject *const *arguments,
                              akd_lexsort_args args) {
    if (!call_begin(call, KEEP_BYTES, &args) || !check_shapes(arguments[KEYS], call->input.array))
        return call_end(call, false);
    keep_shape(call);
    int axis = call->shape.rank > 1 ? call->input.axis : -1;
    if (axis >= 0) {
        call->shape.extents[axis] = call->shape.extents[call->shape.rank - 1];
        call->shape.extents[call->shape.rank - 1] = PyArray_DIM(call->input.array, axis);
    } else if (!call->input.offsets) {
        args.rows = (akd_rows){0};
    }
    bool ready =
        read_flag(arguments[NAN_FIRST], "nan_first", &args.nan_first) &&
        add_indices(call, arguments[OUT], arguments[INDEX_DTYPE], &args.index_type, &args.indices);
    PyObject *order = call_end(call, ready && (axis < 0 ? run_jobs(call, axis, &args)
                                                        : run_along_last_axis(call, axis, &args)));
    PyObject *result = order ? swapped(order, axis) : NULL;
    Py_XDECREF(order);
    return result;
}

PyMethodDef lexsort_functions[] = {FAST(lexsort), {0}};
