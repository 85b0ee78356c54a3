/* Shared, resident and named arrays. Python shapes the plain bytes that these give. */
#include "extension.h"

static void free_shared(PyObject *owner) {
    akd_free(session_client(), PyCapsule_GetPointer(owner, "akd.shared"));
}

/* An array of bytes that frees the memory in the end, or now if it cannot be made. */
static PyObject *own(const void *memory, npy_intp bytes, int flags) {
    PyObject *owner = PyCapsule_New((void *)memory, "akd.shared", free_shared);
    if (!owner) {
        akd_free(session_client(), memory);
        return NULL;
    }
    PyObject *array =
        PyArray_New(&PyArray_Type, 1, &bytes, NPY_UINT8, NULL, (void *)memory, 0, flags, NULL);
    if (!array)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0)
        Py_CLEAR(array);
    return array;
}

PyObject *core_allocate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *size;
    const char *device;
    if (!PyArg_ParseTuple(arguments, "Oz", &size, &device))
        return NULL;
    npy_intp bytes = PyNumber_AsSsize_t(size, NULL);
    akd_client *client = PyErr_Occurred() ? NULL : session_client();
    void *memory;
    if (!client || !RELEASED(device ? akd_share(client, device, NULL, (size_t)bytes, &memory)
                                    : akd_alloc(client, (size_t)bytes, &memory)))
        return NULL;
    return own(memory, bytes, NPY_ARRAY_WRITEABLE);
}

PyObject *core_fetch(PyObject *Py_UNUSED(module), PyObject *array) {
    if (!PyArray_Check(array))
        return raise_error("BAD_TYPE", "%R is not an array", array);
    const void *data = PyArray_DATA((PyArrayObject *)array);
    akd_client *client = session_client();
    return client && RELEASED(akd_fetch(client, data)) ? Py_NewRef(Py_None) : NULL;
}

PyObject *core_put(PyObject *Py_UNUSED(module), PyObject *arguments) {
    bool stored;
    akd_put_args args = {.size = sizeof args, .stored = &stored};
    PyObject *object;
    int if_absent;
    if (!PyArg_ParseTuple(arguments, "yOzsp", &args.name, &object, &args.device, &args.label,
                          &if_absent))
        return NULL;
    struct python_input input;
    struct argument_header fields = {0};
    bool opened = input_open(&input, object, Py_None, Py_None, KEEP_LAYOUT, &fields);
    args.input = fields.input;
    args.if_absent = if_absent;
    akd_client *client = opened ? session_client() : NULL;
    bool done = client && RELEASED(akd_put(client, &args));
    input_close(&input);
    return done ? PyBool_FromLong(stored) : NULL;
}

/* Steals `data`. */
static PyObject *describe_named(const akd_named_array *named, PyObject *data) {
    npy_intp shape[AKD_MAX_RANK];
    for (int axis = 0; axis < named->array.rank; axis++)
        shape[axis] = named->array.shape[axis];
    return Py_BuildValue("yzNNNN", named->name, akd_type_name(named->array.type),
                         PyArray_IntTupleFromIntp(named->array.rank, shape), text_of(named->label),
                         text_of(named->device), data);
}

PyObject *core_get(PyObject *Py_UNUSED(module), PyObject *name) {
    const char *text = PyBytes_AsString(name);
    akd_client *client = text ? session_client() : NULL;
    akd_named_array named = {.size = sizeof named};
    if (!client || !RELEASED(akd_get(client, text, &named)))
        return NULL;
    npy_intp bytes = (npy_intp)akd_type_size(named.array.type);
    for (int axis = 0; axis < named.array.rank; axis++)
        bytes *= named.array.shape[axis];
    return describe_named(&named, own(named.array.data, bytes, 0));
}

PyObject *core_drop(PyObject *Py_UNUSED(module), PyObject *name) {
    const char *text = PyBytes_AsString(name);
    akd_client *client = text ? session_client() : NULL;
    return client && RELEASED(akd_drop(client, text)) ? Py_NewRef(Py_None) : NULL;
}

static void list_array(const akd_named_array *named, void *context) {
    struct visited_list *listing = context;
    if (listing_resume(listing))
        listing_add(listing, describe_named(named, Py_NewRef(Py_None)));
}

PyObject *core_arrays(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    struct visited_list listing;
    akd_client *client = listing_begin(&listing);
    return client ? listing_end(&listing, akd_list(client, list_array, &listing)) : NULL;
}
