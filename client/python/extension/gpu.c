/* Arrays that are in a GPU's memory. _gpu_calls.py says how a call on them goes.
 *
 * A header is a NumPy array whose address is a GPU's, so its elements must never be touched. */
#include "call.h"

static PyObject *calls_module, *array_class, *header_class, *call_class;

/* Never freed. The Python side holds its lock during each use. */
struct python_stream_client {
    akd_client *client;
    PyObject *call; /* the GpuCall that it is running */
};

bool gpu_init(void) {
    return (calls_module = PyImport_ImportModule("akd._gpu_calls")) &&
           (array_class = PyObject_GetAttrString(calls_module, "GpuArray")) &&
           (header_class = PyObject_GetAttrString(calls_module, "Header")) &&
           (call_class = PyObject_GetAttrString(calls_module, "GpuCall"));
}

bool is_gpu_header(PyObject *object) {
    return (PyObject *)Py_TYPE(object) == header_class;
}

bool is_gpu_call(PyObject *device) {
    return (PyObject *)Py_TYPE(device) == call_class;
}

/* The deepest is in an expression's list of tuples. */
static bool holds_gpu_array(PyObject *object, int depth) {
    bool is_tuple = PyTuple_CheckExact(object);
    if (!is_tuple && !PyList_CheckExact(object))
        return (PyObject *)Py_TYPE(object) == array_class;
    Py_ssize_t count = depth > 0 ? Py_SIZE(object) : 0;
    for (Py_ssize_t at = 0; at < count; at++)
        if (holds_gpu_array((is_tuple ? PyTuple_GetItem : PyList_GetItem)(object, at), depth - 1))
            return true;
    return false;
}

bool has_gpu_argument(PyObject *const *arguments, Py_ssize_t count) {
    for (Py_ssize_t at = INPUT; at < count; at = at == INPUT ? OWN : at + 1)
        if (holds_gpu_array(arguments[at], 2))
            return true;
    return false;
}

PyObject *run_on_gpu(const char *name, PyObject *const *arguments, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t at = 0; tuple && at < count; at++)
        PyTuple_SetItem(tuple, at, Py_NewRef(arguments[at]));
    return PyObject_CallMethod(calls_module, "run", "sN", name, tuple);
}

/* A converter for PyArg_ParseTuple, from an address or a stream's handle. */
static int as_pointer(PyObject *number, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

PyObject *core_gpu_header(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *dtype, *given_shape, *given_strides;
    void *address;
    int is_writeable;
    if (!PyArg_ParseTuple(arguments, "O&O!OOp", as_pointer, &address, &PyArrayDescr_Type, &dtype,
                          &given_shape, &given_strides, &is_writeable))
        return NULL;
    npy_intp shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
    bool is_strided = given_strides != Py_None;
    int rank = PyArray_IntpFromSequence(given_shape, shape, NPY_MAXDIMS);
    int steps = rank >= 0 && is_strided
                    ? PyArray_IntpFromSequence(given_strides, strides, NPY_MAXDIMS)
                    : rank;
    if (PyErr_Occurred())
        return NULL;
    if (rank > NPY_MAXDIMS || steps != rank)
        return raise_error("BAD_ARGUMENT", "its shape is %R, and its strides %R", given_shape,
                           given_strides);
    /* An empty array may have no address, and for NULL, NumPy would allocate. */
    static max_align_t nowhere;
    return PyArray_NewFromDescr((PyTypeObject *)header_class, (PyArray_Descr *)Py_NewRef(dtype),
                                rank, shape, is_strided ? strides : NULL,
                                address ? address : &nowhere,
                                is_writeable ? NPY_ARRAY_WRITEABLE : 0, NULL);
}

PyObject *core_find_card(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *driver;
    void *address;
    int card;
    return PyArg_ParseTuple(arguments, "sO&", &driver, as_pointer, &address) &&
                   RELEASED(akd_find_card(driver, address, &card))
               ? PyLong_FromLong(card)
               : NULL;
}

/* What the library raises is left for the caller. */
static void *allocate_scratch(size_t bytes, void *stream, void *context) {
    (void)stream;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *header = PyObject_CallMethod(((struct python_stream_client *)context)->call,
                                           "allocate", "K", (unsigned long long)bytes);
    void *memory = header ? PyArray_DATA((PyArrayObject *)header) : NULL;
    Py_XDECREF(header);
    PyGILState_Release(state);
    return memory;
}

/* It goes with the GpuCall. */
static void release_scratch(void *memory, void *stream, void *context) {
    (void)memory, (void)stream, (void)context;
}

PyObject *core_connect_stream(PyObject *module, PyObject *arguments) {
    (void)module;
    akd_stream_options options = {.size = sizeof options};
    int has_allocator;
    if (!PyArg_ParseTuple(arguments, "spO&", &options.device, &has_allocator, as_pointer,
                          &options.stream))
        return NULL;
    struct python_stream_client *own = PyMem_Calloc(1, sizeof *own);
    if (!own)
        return PyErr_NoMemory();
    options.allocate = has_allocator ? allocate_scratch : NULL;
    options.release = has_allocator ? release_scratch : NULL;
    options.allocator_context = own;
    if (RELEASED(akd_connect_stream(&options, &own->client)))
        return PyCapsule_New(own, "akd.stream_client", NULL);
    PyMem_Free(own);
    return NULL;
}

static struct python_stream_client *client_on(PyObject *capsule, void *stream) {
    struct python_stream_client *own = PyCapsule_GetPointer(capsule, "akd.stream_client");
    if (own)
        akd_set_stream(own->client, stream);
    return own;
}

PyObject *core_synchronize(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    void *stream;
    struct python_stream_client *own =
        PyArg_ParseTuple(arguments, "OO&", &capsule, as_pointer, &stream)
            ? client_on(capsule, stream)
            : NULL;
    return own && RELEASED(akd_synchronize(own->client)) ? Py_NewRef(Py_None) : NULL;
}

bool gpu_call_run(PyObject *call, job_function *function, void *args, PyObject *timeout) {
    PyObject *entered = PyObject_CallMethod(call, "__enter__", NULL), *capsule, *device;
    if (!entered)
        return false;
    void *stream;
    struct python_stream_client *own =
        PyArg_ParseTuple(entered, "OO&O", &capsule, as_pointer, &stream, &device)
            ? client_on(capsule, stream)
            : NULL;
    if (own)
        own->call = call;
    bool succeeded = own && client_run(own->client, function, args, false, device, timeout);
    Py_DECREF(entered);
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethod(call, "__exit__", NULL));
    PyErr_Restore(type, value, traceback);
    return succeeded;
}
