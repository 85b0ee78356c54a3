/* Users' own code. Python has made each argument a pair: a contiguous array, and whether it is a
 * value. */
#include "call.h"

enum {
    MAX_ARGUMENTS = 64
};

/* session_run fills in the fields, with which each of akd.h's structs here begins. */
struct user_job {
    struct argument_header fields;
    akd_status (*function)(akd_client *client, const struct user_job *job);
    union {
        akd_launch_args launch;
        akd_fold_args fold;
        akd_sort_with_args sort;
    } args;
};

static akd_status run_launch(akd_client *client, const struct user_job *job) {
    return akd_launch(client, &job->args.launch);
}

static akd_status run_reduce(akd_client *client, const struct user_job *job) {
    return akd_reduce_with(client, &job->args.fold);
}

static akd_status run_scan(akd_client *client, const struct user_job *job) {
    return akd_scan_with(client, &job->args.fold);
}

static akd_status run_sort(akd_client *client, const struct user_job *job) {
    return akd_sort_with(client, &job->args.sort);
}

static akd_status run_with_fields(akd_client *client, const void *given) {
    struct user_job job = *(const struct user_job *)given;
    memcpy(&job.args, &job.fields, offsetof(struct argument_header, input));
    return job.function(client, &job);
}

static PyObject *run(struct user_job *job, PyObject *device, PyObject *timeout) {
    /* However small it is, the code may take any time. */
    return session_run(run_with_fields, job, INT64_MAX, device, timeout) ? Py_NewRef(Py_None)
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

static PyObject *core_launch(PyObject *module, PyObject *tuple) {
    (void)module;
    struct user_job job = {.fields.size = sizeof job.args.launch, .function = run_launch};
    akd_launch_args *args = &job.args.launch;
    PyObject *pairs, *device, *timeout;
    long long range[3];
    if (!PyArg_ParseTuple(tuple, CODE_FORMAT "i(LLL)(iii)O!OO", CODE_FIELDS(args->code),
                          &args->rank, &range[0], &range[1], &range[2], &args->block[0],
                          &args->block[1], &args->block[2], &PyTuple_Type, &pairs, &device,
                          &timeout))
        return NULL;
    if (PyTuple_Size(pairs) > MAX_ARGUMENTS)
        return raise_error("LIMIT", "no kernel takes %zd arguments", PyTuple_Size(pairs));
    for (int axis = 0; axis < 3; axis++)
        args->range[axis] = range[axis];
    akd_argument arguments[MAX_ARGUMENTS];
    args->arguments = arguments;
    for (int at = 0; at < PyTuple_Size(pairs); at++, args->argument_count++)
        if (!read_argument(PyTuple_GetItem(pairs, at), &arguments[at]))
            return NULL;
    return run(&job, device, timeout);
}

static PyObject *core_fold_with(PyObject *module, PyObject *tuple) {
    (void)module;
    struct user_job job = {.fields.size = sizeof job.args.fold};
    akd_fold_args *args = &job.args.fold;
    PyObject *initial, *device, *timeout;
    int scans, exclusive;
    if (!PyArg_ParseTuple(tuple, CODE_FORMAT "zO&O&OppOO", CODE_FIELDS(args->code),
                          &args->conversion, read_argument, &args->input, read_argument,
                          &args->output, &initial, &scans, &exclusive, &device, &timeout))
        return NULL;
    job.function = scans ? run_scan : run_reduce;
    args->exclusive = exclusive;
    args->initial = PyArray_Check(initial) ? PyArray_DATA((PyArrayObject *)initial) : NULL;
    return run(&job, device, timeout);
}

static PyObject *core_sort_with(PyObject *module, PyObject *tuple) {
    (void)module;
    struct user_job job = {.fields.size = sizeof job.args.sort, .function = run_sort};
    akd_sort_with_args *args = &job.args.sort;
    PyObject *device, *timeout;
    if (!PyArg_ParseTuple(tuple, CODE_FORMAT "O&O&OO", CODE_FIELDS(args->code), read_argument,
                          &args->input, read_argument, &args->output, &device, &timeout))
        return NULL;
    return run(&job, device, timeout);
}

PyMethodDef user_functions[] = {{"launch", core_launch, METH_VARARGS, NULL},
                                {"fold_with", core_fold_with, METH_VARARGS, NULL},
                                {"sort_with", core_sort_with, METH_VARARGS, NULL},
                                {0}};
