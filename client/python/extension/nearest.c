/* Nearest neighbours. Python has checked the shapes, and made the ids contiguous. */
#include "call.h"

JOB_FUNCTION(nearest, 5)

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
        IDS
    };
    if (!call_begin(call, KEEP_LAYOUT, &args))
        return call_end(call, false);
    args.k = PyLong_AsSsize_t(arguments[K]);
    args.metric = (akd_metric)PyLong_AsLong(arguments[METRIC]);
    if (arguments[IDS] != Py_None)
        args.ids = PyArray_DATA((PyArrayObject *)arguments[IDS]);
    return call_end(call, !PyErr_Occurred() &&
                              read_queries(call, (PyArrayObject *)arguments[QUERIES], &args) &&
                              add_output(call, arguments[OUT], PyArray_DescrFromType(NPY_FLOAT32),
                                         (void **)&args.scores) &&
                              add_indices(call, arguments[INDICES_OUT], Py_None, &(akd_type){0},
                                          (void **)&args.indices) &&
                              call_run(call, run_nearest, &args));
}

PyMethodDef nearest_functions[] = {FAST(nearest), {0}};
