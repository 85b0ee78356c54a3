/* Sort, argsort, sort-by-key and top-k. */
#include "call.h"

JOB_FUNCTION(sort, 2)
JOB_FUNCTION(argsort, 3)
JOB_FUNCTION(sort_by_key, 4)
JOB_FUNCTION(topk, 8)

static PyObject *core_sort(struct python_call *call, PyObject *const *arguments,
                           akd_sort_args args) {
    enum {
        DESCENDING = OWN,
        NAN_FIRST
    };
    return call_end(call, call_begin_by(call, ANY_SEQUENCE, &args, &args.by) &&
                              read_flag(arguments[DESCENDING], "descending", &args.descending) &&
                              read_flag(arguments[NAN_FIRST], "nan_first", &args.nan_first) &&
                              keep_shape(call) &&
                              add_like_input(call, arguments[OUT], &args.output) &&
                              call_run(call, run_sort, &args));
}

static PyObject *core_argsort(struct python_call *call, PyObject *const *arguments,
                              akd_argsort_args args) {
    enum {
        DESCENDING = OWN,
        NAN_FIRST,
        INDEX_DTYPE
    };
    return call_end(call, call_begin_by(call, ANY_LAYOUT, &args, &args.by) &&
                              read_flag(arguments[DESCENDING], "descending", &args.descending) &&
                              read_flag(arguments[NAN_FIRST], "nan_first", &args.nan_first) &&
                              keep_shape(call) &&
                              add_indices(call, arguments[OUT], arguments[INDEX_DTYPE],
                                          &args.index_type, &args.indices) &&
                              call_run(call, run_argsort, &args));
}

/* The values are contiguous, and have the keys' shape followed by a value's own. */
static bool add_values(struct python_call *call, PyArrayObject *values, PyObject *out,
                       akd_sort_by_key_args *args) {
    args->values = PyArray_DATA(values);
    args->value_size = (size_t)PyArray_ITEMSIZE(values);
    for (int axis = PyArray_NDIM(call->input.array); axis < PyArray_NDIM(values); axis++) {
        call->shape.extents[call->shape.rank++] = PyArray_DIM(values, axis);
        args->value_size *= (size_t)PyArray_DIM(values, axis);
    }
    return add_output(call, out, (PyArray_Descr *)Py_NewRef((PyObject *)PyArray_DESCR(values)),
                      &args->sorted_values);
}

static PyObject *core_sort_by_key(struct python_call *call, PyObject *const *arguments,
                                  akd_sort_by_key_args args) {
    enum {
        VALUES_OUT = OWN,
        VALUES,
        DESCENDING,
        NAN_FIRST
    };
    return call_end(call, call_begin_by(call, KEEP_LAYOUT, &args, &args.by) &&
                              read_flag(arguments[DESCENDING], "descending", &args.descending) &&
                              read_flag(arguments[NAN_FIRST], "nan_first", &args.nan_first) &&
                              keep_shape(call) &&
                              add_like_input(call, arguments[OUT], &args.sorted_keys) &&
                              add_values(call, (PyArrayObject *)arguments[VALUES],
                                         arguments[VALUES_OUT], &args) &&
                              call_run(call, run_sort_by_key, &args));
}

static bool read_k(struct python_call *call, PyObject *object, int64_t *k) {
    Py_ssize_t number;
    if (!read_integer(object, "k", &number))
        return false;
    *k = number;
    /* A k that libakd will refuse must not first fail as an allocation. */
    const struct python_input *input = &call->input;
    npy_intp length =
        input->axis < 0 ? PyArray_SIZE(input->array) : PyArray_DIM(input->array, input->axis);
    bool refused = *k < 0 || (*k > length && !input->offsets);
    output_shape(input, refused ? 0 : *k, &call->shape);
    return true;
}

static bool read_opposite(PyObject *object, const char *name, bool *opposite) {
    bool flag, is_read = read_flag(object, name, &flag);
    *opposite = !flag;
    return is_read;
}

static PyObject *core_topk(struct python_call *call, PyObject *const *arguments,
                           akd_topk_args args) {
    enum {
        INDICES_OUT = OWN,
        K,
        LARGEST,
        NAN_FIRST,
        SORTED,
        REVERSE,
        IDS,
        INDEX_DTYPE
    };
    bool free_layout = arguments[IDS] == Py_None && arguments[INDICES_OUT] == Py_None;
    bool begun = call_begin_by(call, free_layout ? ANY_LAYOUT : KEEP_LAYOUT, &args, &args.by);
    if (begun && arguments[IDS] != Py_None)
        args.ids = PyArray_DATA((PyArrayObject *)arguments[IDS]);
    return call_end(call, begun && read_k(call, arguments[K], &args.k) &&
                              read_opposite(arguments[LARGEST], "largest", &args.smallest) &&
                              read_flag(arguments[NAN_FIRST], "nan_first", &args.nan_first) &&
                              read_opposite(arguments[SORTED], "sorted", &args.unsorted) &&
                              read_flag(arguments[REVERSE], "reverse", &args.reverse) &&
                              add_like_input(call, arguments[OUT], &args.values) &&
                              add_indices(call, arguments[INDICES_OUT], arguments[INDEX_DTYPE],
                                          &args.index_type, &args.indices) &&
                              call_run(call, run_topk, &args));
}

PyMethodDef ordering_functions[] = {FAST(sort), FAST(argsort), FAST(sort_by_key), FAST(topk), {0}};
