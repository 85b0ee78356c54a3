/* Users' own code. Python has made each argument a pair: a contiguous array, and whether it is a
 * value. */
#include "call.h"

enum {
    MAX_ARGUMENTS = 64
};

RUN_FUNCTION(launch)
RUN_FUNCTION(reduce_with)
RUN_FUNCTION(scan_with)
RUN_FUNCTION(sort_with)

/* However small the job is, the code may take any time, so it never keeps the GIL. */
static PyObject *run(job_function *function, void *args, PyObject *device, PyObject *timeout) {
    akd_client *client = session_client();
    return client && client_run(client, function, args, false, device, timeout) ? Py_NewRef(Py_None)
                                                                                : NULL;
}

static int read_argument(PyObject *pair, void *argument) {
    PyArrayObject *array;
    int is_value;
    if (!PyArg_ParseTuple(pair, "O!p", &PyArray_Type, &array, &is_value))
        return false;
    *(akd_argument *)argument = (akd_argument){.data = PyArray_DATA(array),
                                               .type = type_of_dtype(PyArray_DESCR(array)),
                                               .struct_size = (size_t)PyArray_ITEMSIZE(array),
                                               .count = PyArray_SIZE(array),
                                               .is_value = is_value,
                                               .is_read_only = !PyArray_ISWRITEABLE(array)};
    return true;
}

#define CODE_FORMAT "(szs)"
#define CODE_FIELDS(code) &(code).source, &(code).file, &(code).name

static PyObject *core_launch(PyObject *Py_UNUSED(module), PyObject *tuple) {
    akd_launch_args args = {.size = sizeof args};
    PyObject *pairs, *device, *timeout;
    long long range[3];
    if (!PyArg_ParseTuple(tuple, CODE_FORMAT "i(LLL)(iii)O!OO", CODE_FIELDS(args.code), &args.rank,
                          &range[0], &range[1], &range[2], &args.block[0], &args.block[1],
                          &args.block[2], &PyTuple_Type, &pairs, &device, &timeout))
        return NULL;
    if (PyTuple_Size(pairs) > MAX_ARGUMENTS)
        return raise_error("LIMIT", "no kernel takes %zd arguments", PyTuple_Size(pairs));
    for (int axis = 0; axis < 3; axis++)
        args.range[axis] = range[axis];
    akd_argument arguments[MAX_ARGUMENTS];
    args.arguments = arguments;
    for (int at = 0; at < PyTuple_Size(pairs); at++, args.argument_count++)
        if (!read_argument(PyTuple_GetItem(pairs, at), &arguments[at]))
            return NULL;
    return run(run_launch, &args, device, timeout);
}

static PyObject *core_fold_with(PyObject *Py_UNUSED(module), PyObject *tuple) {
    akd_fold_args args = {.size = sizeof args};
    PyObject *initial, *device, *timeout;
    int scans, exclusive;
    if (!PyArg_ParseTuple(tuple, CODE_FORMAT "zO&O&OppOO", CODE_FIELDS(args.code), &args.conversion,
                          read_argument, &args.input, read_argument, &args.output, &initial, &scans,
                          &exclusive, &device, &timeout))
        return NULL;
    args.exclusive = exclusive;
    args.initial = PyArray_Check(initial) ? PyArray_DATA((PyArrayObject *)initial) : NULL;
    return run(scans ? run_scan_with : run_reduce_with, &args, device, timeout);
}

static PyObject *core_sort_with(PyObject *Py_UNUSED(module), PyObject *tuple) {
    akd_sort_with_args args = {.size = sizeof args};
    PyObject *device, *timeout;
    if (!PyArg_ParseTuple(tuple, CODE_FORMAT "O&O&OO", CODE_FIELDS(args.code), read_argument,
                          &args.input, read_argument, &args.output, &device, &timeout))
        return NULL;
    return run(run_sort_with, &args, device, timeout);
}

PyMethodDef user_functions[] = {{"launch", core_launch, METH_VARARGS, NULL},
                                {"fold_with", core_fold_with, METH_VARARGS, NULL},
                                {"sort_with", core_sort_with, METH_VARARGS, NULL},
                                {0}};
