/* Sampling. Python gives each option as None, a number, or an array of the option's own type. */
#include "call.h"

JOB_FUNCTION(sample, 6)

static bool read_floats(struct python_call *call, PyObject *given, float *room,
                        akd_floats *option) {
    if (given == Py_None)
        return true;
    if (PyArray_Check(given))
        return read_packed(call, given, "an option", &(akd_type){0}, (const void **)&option->values,
                           &option->count);
    *room = (float)PyFloat_AsDouble(given);
    option->values = room;
    return !PyErr_Occurred();
}

static bool read_integers(struct python_call *call, PyObject *given, int64_t *room,
                          akd_integers *option) {
    if (given == Py_None)
        return true;
    if (PyArray_Check(given))
        return read_packed(call, given, "an option", &(akd_type){0}, (const void **)&option->values,
                           &option->count);
    *room = (int64_t)PyLong_AsUnsignedLongLongMask(given);
    option->values = room;
    return !PyErr_Occurred();
}

static PyObject *core_sample(struct python_call *call, PyObject *const *arguments,
                             akd_sample_args args) {
    float floats[3];
    int64_t integers[3];
    PyObject *const *own = arguments + OWN;
    if (!call_begin(call, KEEP_LAYOUT, &args))
        return call_end(call, false);
    output_shape(&call->input, ROW_DROPPED, &call->shape);
    return call_end(call, read_floats(call, own[0], &floats[0], &args.temperature) &&
                              read_floats(call, own[1], &floats[1], &args.top_p) &&
                              read_floats(call, own[2], &floats[2], &args.min_p) &&
                              read_integers(call, own[3], &integers[0], &args.top_k) &&
                              read_integers(call, own[4], &integers[1], &args.seed) &&
                              read_integers(call, own[5], &integers[2], &args.step) &&
                              add_indices(call, arguments[OUT], Py_None, &(akd_type){0},
                                          (void **)&args.tokens) &&
                              call_run(call, run_sample, &args));
}

PyMethodDef sample_functions[] = {FAST(sample), {0}};
