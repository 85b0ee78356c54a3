/* The reductions and scans. */
#include <string.h>

#include "call.h"

JOB_FUNCTION(reduce, 5)
JOB_FUNCTION(scan, 6)

/* A new reference to the result's dtype. `wanted` is a numpy.dtype, or None. */
static PyArray_Descr *pick_result(const struct python_input *input, akd_type type,
                                  PyArray_Descr *elements, PyObject *wanted,
                                  akd_reduce_args *args) {
    if (wanted != Py_None) {
        args->result_type = type_of_dtype((PyArray_Descr *)wanted);
        if (args->result_type == AKD_DEFAULT_TYPE)
            return (PyArray_Descr *)raise_error("BAD_TYPE", "dtype is %S, which akd does not have",
                                                wanted);
        return (PyArray_Descr *)Py_NewRef(wanted);
    }
    akd_type usual = akd_result_type(args->reduction, type);
    if (usual == AKD_DEFAULT_TYPE)
        return (PyArray_Descr *)raise_error("BAD_TYPE", "%s does not take the dtype %S",
                                            akd_reduction_name(args->reduction), elements);
    bool is_arithmetic =
        args->reduction == AKD_SUM || args->reduction == AKD_PROD || args->reduction == AKD_MEAN;
    if (is_arithmetic && is_bfloat16_bits(elements))
        usual = args->result_type = AKD_F32;
    return dtype_of_type(usual, input);
}

static bool read_initial(PyArray_Descr *elements, PyObject *initial, PyArray_Descr *result,
                         uint64_t *bits, akd_reduce_args *args) {
    if (initial == Py_None)
        return true;
    bool as_result = args->reduction == AKD_SUM || args->reduction == AKD_PROD;
    PyObject *array = PyObject_CallMethod(options_module, "as_initial", "OO", initial,
                                          as_result ? result : elements);
    if (!array)
        return false;
    memcpy(bits, PyArray_DATA((PyArrayObject *)array),
           (size_t)PyArray_ITEMSIZE((PyArrayObject *)array));
    args->initial = bits;
    Py_DECREF(array);
    return true;
}

static enum input_freedom freedom_of(akd_reduction reduction, PyObject *input) {
    if (reduction == AKD_ARGMIN || reduction == AKD_ARGMAX)
        return ANY_LAYOUT;
    bool arithmetic = reduction == AKD_SUM || reduction == AKD_PROD || reduction == AKD_MEAN;
    bool exact =
        PyArray_Check(input) && type_of_dtype(PyArray_DESCR((PyArrayObject *)input)) <= AKD_I64;
    return !arithmetic || exact ? ANY_SEQUENCE : ANY_LAYOUT;
}

enum {
    REDUCTION = OWN,
    DTYPE,
    INITIAL,
    SKIP_NAN,
    WRAP,
    EXCLUSIVE
};

static bool read_wrap(PyObject *wrap, akd_reduce_args *args) {
    if (wrap == Py_False)
        return true;
    PyObject *checked = PyObject_CallMethod(options_module, "check_wrap", "sO",
                                            akd_reduction_name(args->reduction), wrap);
    args->wrap = checked == Py_True;
    Py_XDECREF(checked);
    return checked != NULL;
}

PyArray_Descr *read_reduction(const struct python_call *call, akd_type type, uint64_t *initial,
                              akd_reduce_args *args) {
    PyObject *const *arguments = call->arguments;
    args->reduction = (akd_reduction)PyLong_AsLong(arguments[REDUCTION]);
    PyArray_Descr *elements = dtype_of_type(type, &call->input), *result = NULL;
    if (elements && read_flag(arguments[SKIP_NAN], "skip_nan", &args->skip_nan) &&
        read_wrap(arguments[WRAP], args))
        result = pick_result(&call->input, type, elements, arguments[DTYPE], args);
    if (result && !read_initial(elements, arguments[INITIAL], result, initial, args))
        Py_CLEAR(result);
    Py_XDECREF((PyObject *)elements);
    return result;
}

static PyObject *core_scan(struct python_call *call, PyObject *const *arguments,
                           akd_scan_args args) {
    if (!call_begin_by(call, ANY_LAYOUT, &args, &args.by) ||
        !read_flag(arguments[EXCLUSIVE], "exclusive", &args.exclusive))
        return call_end(call, false);
    akd_reduce_args options = {0};
    uint64_t initial = 0;
    PyArray_Descr *result = read_reduction(call, call->input.type, &initial, &options);
    COPY_REDUCTION(args, options);
    return call_end(call, keep_shape(call) &&
                              add_output(call, arguments[OUT], result, &args.output) &&
                              call_run(call, run_scan, &args));
}

static PyObject *core_reduce(struct python_call *call, PyObject *const *arguments,
                             akd_reduce_args args) {
    uint64_t initial = 0, scalar = 0;
    args.reduction = (akd_reduction)PyLong_AsLong(arguments[REDUCTION]);
    enum input_freedom freedom =
        is_reduced_in_pieces(arguments) ? KEEP_BYTES : freedom_of(args.reduction, arguments[INPUT]);
    PyArray_Descr *result = call_begin_by(call, freedom, &args, &args.by)
                                ? read_reduction(call, call->input.type, &initial, &args)
                                : NULL;
    if (result && call->input.offsets && arguments[AXIS] != Py_None &&
        PyArray_NDIM(call->input.array) > 1) {
        Py_CLEAR(result);
        raise_error("BAD_ARGUMENT", "rows are given by an axis or by offsets, not both");
    }
    if (!result)
        return call_end(call, false);
    output_shape(&call->input, ROW_DROPPED, &call->shape);
    if (call->shape.rank > 0 || arguments[OUT] != Py_None || call->input.type == AKD_BF16 ||
        call->gpu) {
        PyObject *array = call_end(call, add_output(call, arguments[OUT], result, &args.output) &&
                                             call_run(call, run_reduce, &args));
        return array && arguments[OUT] == Py_None && !call->gpu
                   ? PyArray_Return((PyArrayObject *)array)
                   : array;
    }
    args.output = &scalar;
    bool succeeded =
        freedom == KEEP_BYTES ? reduce_in_pieces(call, &args) : call_run(call, run_reduce, &args);
    PyObject *value = succeeded ? PyArray_Scalar(&scalar, result, NULL) : NULL;
    Py_DECREF(result);
    input_close(&call->input);
    return value;
}

PyMethodDef reduce_functions[] = {FAST(reduce), FAST(scan), {0}};
