/* Quantiles, variances and histograms. */
#include "call.h"

JOB_FUNCTION(quantile, 3)
JOB_FUNCTION(variance, 3)
JOB_FUNCTION(histogram, 4)

/* The quantiles take the row's place in the shape. For a 0-d array of them, it is dropped. */
static PyObject *core_quantile(struct python_call *call, PyObject *const *arguments,
                               akd_quantile_args args) {
    enum {
        QUANTILES = OWN,
        METHOD,
        SKIP_NAN
    };
    if (!call_begin_by(call, ANY_SEQUENCE, &args, &args.by) ||
        !read_flag(arguments[SKIP_NAN], "skip_nan", &args.skip_nan) ||
        !read_packed(call, arguments[QUANTILES], "q", &(akd_type){0},
                     (const void **)&args.quantiles, &args.quantile_count))
        return call_end(call, false);
    args.method = (akd_quantile_method)PyLong_AsLong(arguments[METHOD]);
    akd_type type = akd_quantile_type(args.method, call->input.type);
    bool is_vector = PyArray_NDIM((PyArrayObject *)arguments[QUANTILES]) > 0;
    output_shape(&call->input, is_vector ? args.quantile_count : ROW_DROPPED, &call->shape);
    return call_end(
        call, add_output(call, arguments[OUT], dtype_of_type(type, &call->input), &args.output) &&
                  call_run(call, run_quantile, &args));
}

static PyObject *core_variance(struct python_call *call, PyObject *const *arguments,
                               akd_variance_args args) {
    enum {
        DDOF = OWN,
        ROOT,
        SKIP_NAN
    };
    if (!call_begin_by(call, ANY_LAYOUT, &args, &args.by) ||
        !read_flag(arguments[ROOT], "root", &args.root) ||
        !read_flag(arguments[SKIP_NAN], "skip_nan", &args.skip_nan))
        return call_end(call, false);
    akd_type type = akd_result_type(AKD_MEAN, call->input.type);
    args.ddof = PyFloat_AsDouble(arguments[DDOF]);
    if (type == AKD_DEFAULT_TYPE)
        raise_error("BAD_TYPE", "%s does not take the dtype %S", args.root ? "std" : "var",
                    PyArray_DESCR(call->input.array));
    output_shape(&call->input, ROW_DROPPED, &call->shape);
    return call_end(call, !PyErr_Occurred() &&
                              add_output(call, arguments[OUT], dtype_of_type(type, &call->input),
                                         &args.output) &&
                              call_run(call, run_variance, &args));
}

/* Gives the counts and, unless the edges are given, the edges too. The edges or the range are None,
 * or float64 of the right length. */
static PyObject *core_histogram(struct python_call *call, PyObject *const *arguments,
                                akd_histogram_args args) {
    enum {
        EDGES_OUT = OWN,
        BIN_COUNT,
        EDGES,
        RANGE
    };
    const bool has_edges = arguments[EDGES] != Py_None;
    PyObject *bounds = arguments[has_edges ? EDGES : RANGE];
    if (!call_begin(call, ANY_SEQUENCE, &args) ||
        (bounds != Py_None &&
         !read_packed(call, bounds, "bins", &(akd_type){0},
                      (const void **)(has_edges ? &args.edges : &args.range), &(int64_t){0})))
        return call_end(call, false);
    args.bin_count = PyLong_AsSsize_t(arguments[BIN_COUNT]);
    call->shape = (struct result_shape){1, {args.bin_count}};
    bool ready = !PyErr_Occurred() &&
                 add_output(call, arguments[OUT], plain_dtype(AKD_I64), (void **)&args.counts);
    call->shape.extents[0]++;
    return call_end(call,
                    ready &&
                        (has_edges || add_output(call, arguments[EDGES_OUT], plain_dtype(AKD_F64),
                                                 (void **)&args.found_edges)) &&
                        call_run(call, run_histogram, &args));
}

PyMethodDef statistics_functions[] = {FAST(quantile), FAST(variance), FAST(histogram), {0}};
