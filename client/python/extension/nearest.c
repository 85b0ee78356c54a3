/* Nearest neighbours. Python has checked the shapes, and made the ids and the mask contiguous. */
#include "call.h"

JOB_FUNCTION(nearest, 7)

enum {
    MOST_FURTHER_MATRICES = 4 /* as in libakd */
};

struct further_matrices {
    int count;
    struct python_input inputs[MOST_FURTHER_MATRICES];
    akd_array arrays[MOST_FURTHER_MATRICES];
};

/* Those that it counts must be closed, even after a failure. */
static bool read_further(PyObject *tuple, struct further_matrices *further) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > MOST_FURTHER_MATRICES)
        return raise_error("LIMIT", "akd._core got %zd further matrices", count);
    while (further->count < count) {
        int at = further->count++;
        struct argument_header described = {0};
        if (!input_open(&further->inputs[at], PyTuple_GetItem(tuple, at), Py_None, Py_None,
                        KEEP_LAYOUT, &described))
            return false;
        further->arrays[at] = described.input;
    }
    return count >= 0;
}

static const void *data_or_null(PyObject *array) {
    return array == Py_None ? NULL : PyArray_DATA((PyArrayObject *)array);
}

/* The outputs have the queries' shape, with k in place of a vector. */
static bool read_queries(struct python_call *call, PyArrayObject *queries, akd_nearest_args *args) {
    call->shape.rank = PyArray_NDIM(queries);
    args->query_count = 1;
    for (int at = 0; at < call->shape.rank - 1; at++)
        args->query_count *= call->shape.extents[at] = PyArray_DIM(queries, at);
    call->shape.extents[call->shape.rank - 1] = args->k;
    return read_packed(call, (PyObject *)queries, "queries", &args->query_type, &args->queries,
                       &(int64_t){0});
}

static PyObject *core_nearest(struct python_call *call, PyObject *const *arguments,
                              akd_nearest_args args) {
    enum {
        INDICES_OUT = OWN,
        QUERIES,
        K,
        METRIC,
        IDS,
        MASK,
        MORE
    };
    if (!call_begin(call, KEEP_LAYOUT, &args))
        return call_end(call, false);
    args.k = PyLong_AsSsize_t(arguments[K]);
    args.metric = (akd_metric)PyLong_AsLong(arguments[METRIC]);
    args.ids = data_or_null(arguments[IDS]);
    args.mask = data_or_null(arguments[MASK]);
    struct further_matrices further;
    further.count = 0;
    bool is_ready =
        !PyErr_Occurred() && read_further(arguments[MORE], &further) &&
        read_queries(call, (PyArrayObject *)arguments[QUERIES], &args) &&
        add_output(call, arguments[OUT], PyArray_DescrFromType(NPY_FLOAT32),
                   (void **)&args.scores) &&
        add_indices(call, arguments[INDICES_OUT], Py_None, &(akd_type){0}, (void **)&args.indices);
    args.more = further.arrays;
    args.more_count = further.count;
    PyObject *result = call_end(call, is_ready && call_run(call, run_nearest, &args));
    for (int at = 0; at < further.count; at++)
        input_close(&further.inputs[at]);
    return result;
}

PyMethodDef nearest_functions[] = {FAST(nearest), {0}};
