#include "call.h"

bool call_begin_by(struct python_call *call, enum input_freedom freedom, void *args,
                   const void **by) {
    PyObject *const *arguments = call->arguments;
    call->gpu = NULL;
    call->output_count = call->held_count = 0;
    if (arguments[DEVICE] != Py_None && is_gpu_call(arguments[DEVICE]))
        call->gpu = arguments[DEVICE];
    bool succeeded =
        input_open(&call->input, arguments[INPUT], arguments[AXIS], arguments[OFFSETS],
                   arguments[OUT] == Py_None && !call->gpu ? freedom : KEEP_LAYOUT, args);
    *by = call->input.labels ? PyArray_DATA(call->input.labels) : NULL;
    return succeeded;
}

bool call_begin(struct python_call *call, enum input_freedom freedom, void *args) {
    const void *by;
    return call_begin_by(call, freedom, args, &by) &&
           (!call->input.labels || raise_error("BAD_ARGUMENT", "this function takes no `by`"));
}

static PyArrayObject *open_on_gpu(struct python_call *call, PyObject *out, PyArray_Descr *dtype) {
    return (PyArrayObject *)PyObject_CallMethod(
        call->gpu, "open_output", "ONN", out,
        PyArray_IntTupleFromIntp(call->shape.rank, call->shape.extents), dtype);
}

bool add_output(struct python_call *call, PyObject *out, PyArray_Descr *dtype, void **data) {
    PyArrayObject *output = call->gpu && dtype
                                ? open_on_gpu(call, out, dtype)
                                : output_open(&call->input, out, dtype, &call->shape);
    if (!output)
        return false;
    call->outs[call->output_count] = out;
    call->outputs[call->output_count++] = output;
    *data = PyArray_DATA(output);
    return true;
}

bool add_like_input(struct python_call *call, PyObject *out, void **data) {
    return add_output(call, out, dtype_of_type(call->input.type, &call->input), data);
}

bool add_indices(struct python_call *call, PyObject *out, PyObject *dtype, akd_type *type,
                 void **data) {
    PyArray_Descr *chosen =
        dtype == Py_None ? PyArray_DescrFromType(NPY_INT64) : (PyArray_Descr *)Py_NewRef(dtype);
    *type = type_of_dtype(chosen);
    return add_output(call, out, chosen, data);
}

bool call_run(const struct python_call *call, job_function *function, void *args) {
    if (call->gpu)
        return gpu_call_run(call->gpu, function, args, call->arguments[TIMEOUT]);
    int64_t results = call->output_count > 0 ? PyArray_SIZE(call->outputs[0]) : 1;
    return session_run(function, args, results, call->arguments[DEVICE], call->arguments[TIMEOUT]);
}

void call_release_inputs(struct python_call *call) {
    for (; call->held_count > 0; call->held_count--)
        Py_DECREF(call->held[call->held_count - 1]);
}

PyObject *call_end(struct python_call *call, bool succeeded) {
    PyObject *results[MAX_OUTPUTS] = {NULL};
    for (int at = 0; at < call->output_count; at++) {
        if (succeeded && call->gpu)
            results[at] = (PyObject *)call->outputs[at];
        else if (succeeded)
            succeeded = (results[at] = output_finish(call->outs[at], call->outputs[at])) != NULL;
        else
            Py_DECREF(call->outputs[at]);
    }
    input_close(&call->input);
    call_release_inputs(call);
    if (succeeded && call->output_count == 1)
        return results[0];
    PyObject *tuple =
        succeeded ? PyTuple_Pack(call->output_count, results[0], results[1], results[2], results[3])
                  : NULL;
    for (int at = 0; at < call->output_count; at++)
        Py_XDECREF(results[at]);
    return tuple;
}

bool shrink_vector(PyArrayObject *vector, npy_intp length) {
    PyObject *none = PyArray_Resize(vector, &(PyArray_Dims){&length, 1}, 0, NPY_CORDER);
    Py_XDECREF(none);
    return none != NULL;
}

bool read_flag(PyObject *object, const char *name, bool *flag) {
    if (object == Py_False || object == Py_True) {
        *flag = object == Py_True;
        return true;
    }
    PyObject *checked = PyObject_CallMethod(options_module, "as_flag", "Os", object, name);
    *flag = checked == Py_True;
    Py_XDECREF(checked);
    return checked != NULL;
}

bool keep_shape(struct python_call *call) {
    output_shape(&call->input, ROW_KEPT, &call->shape);
    return true;
}

bool read_packed(struct python_call *call, PyObject *object, const char *name, akd_type *type,
                 const void **data, int64_t *count) {
    PyArrayObject *array = packed_array(object);
    if (!array)
        return false;
    call->held[call->held_count++] = array;
    *type = type_of_dtype(PyArray_DESCR(array));
    *data = PyArray_DATA(array);
    *count = PyArray_SIZE(array);
    return *type != AKD_DEFAULT_TYPE ||
           raise_error("BAD_TYPE", "%s has the dtype %S, which akd does not have", name,
                       PyArray_DESCR(array));
}
